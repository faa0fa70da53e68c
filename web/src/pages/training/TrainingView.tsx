import { api, type Schema, withId } from "../../api/client";
import { type Run, useLab, whileRunning } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { asText, figure } from "../../ui/format";
import { Facts, Problem, Section, Waiting, Warnings } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { Findings, useReview } from "../agent/Findings";
import { DiffLink } from "../diff/DiffPage";
import { JobControls } from "../jobs/Controls";
import { Log } from "../jobs/Log";
import { fieldsOf } from "../runs/RecordView";
import { RunHeading } from "../runs/RunHeading";
import { WriteUp } from "../runs/WriteUp";
import { Curves } from "./Curves";

export function TrainingView({ run }: { run: Run }) {
  const { data: report, error } = api.useQuery(
    "get",
    "/api/training/{id}",
    withId(run.run_id),
    whileRunning(run),
  );
  const review = useReview(run).data;
  const findings = review && !review.stale ? review.findings : [];
  const parent = useLab().byId.get(run.parent_id ?? "");
  const [series] = useParam("series");
  if (!report) return <Waiting error={error} />;
  const isJudged = report.series.some((each) => each.name === series && each.direction);
  return (
    <div className="page">
      <RunHeading run={run}>
        <JobControls run={run} report={report} />
        <DiffLink run={run} />
        <WriteUp run={run} />
      </RunHeading>
      <Problem
        error={report.error || (run.state === "failed" && report.reading.outcome?.line)}
        verbatim
      />
      <Warnings of={report.reading.notes} />
      {report.series.length > 0 && <Curves run={run} report={report} findings={findings} />}
      {report.launch && run.status !== "done" && <Log run={run} />}
      <Findings run={run} metric={isJudged ? series : undefined} />
      {parent?.kind === "training" && <Differences run={run} parent={parent} />}
      <div className="halves">
        <Section title={t("Series")}>
          <Table
            rows={report.series.slice(0, 40)}
            columns={[
              [t("Name"), (row) => row.name],
              [t("Best"), (row) => figure(row.best_value), "number"],
              [report.reading.step_name, (row) => figure(row.best_step), "number"],
              [t("Last"), (row) => figure(row.last_value), "number"],
            ]}
          />
        </Section>
        <Section title={t("Parameters")}>
          {Object.keys(report.params).length ? (
            <Facts of={fieldsOf(report.params)} />
          ) : (
            <p className="quiet">{t("The log records none.")}</p>
          )}
        </Section>
      </div>
      {report.launch && run.status === "done" && <Log run={run} />}
      <details>
        <summary>{t("Where it came from")}</summary>
        <Facts
          of={fieldsOf({
            files: report.reading.files,
            command: report.launch?.command.join(" "),
            ...report.provenance,
          })}
        />
      </details>
    </div>
  );
}

function Differences({ run, parent }: { run: Run; parent: Run }) {
  const { data } = api.useQuery("get", "/api/training/{id}/diff", {
    params: { path: { id: run.run_id }, query: { before: parent.run_id } },
  });
  if (!data) return null;
  const ends = (field: "best_value" | "last_value") => (row: Schema["MetricChange"]) =>
    `${figure(row.before?.[field])} → ${figure(row.after?.[field])}`;
  return (
    <Section title={t("Against its parent")}>
      <div className="halves">
        <Table
          rows={data.params}
          columns={[
            [t("Parameter"), (row) => row.name],
            [t("Change"), (row) => `${asText(row.before)} → ${asText(row.after)}`, "number"],
          ]}
        />
        <Table
          rows={data.metrics.slice(0, 4)}
          columns={[
            [t("Metric"), (row) => row.metric],
            [t("Best"), ends("best_value"), "number"],
            [t("Last"), ends("last_value"), "number"],
          ]}
        />
      </div>
      <Warnings of={data.warnings.map((message) => ({ message }))} />
    </Section>
  );
}
