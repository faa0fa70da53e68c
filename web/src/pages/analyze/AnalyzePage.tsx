import "./analyze.css";
import { keepPreviousData } from "@tanstack/react-query";
import { Download, RotateCw } from "lucide-react";
import { Link } from "wouter";
import { api, withId } from "../../api/client";
import { type Run, useLab, whileRunning } from "../../api/live";
import { t } from "../../i18n";
import { useJob } from "../../shell/useJob";
import { useParam } from "../../ui/address";
import { count } from "../../ui/format";
import { Heading, Options, Problem, Section, Sentence, Waiting, Warnings } from "../../ui/parts";
import { Findings, useReview } from "../agent/Findings";
import { useChoices } from "../compare/pickers";
import { RunHeading } from "../runs/RunHeading";
import { RunList } from "../runs/RunList";
import { Answers, Judging } from "../votes/Answers";
import { Failures } from "./Failures";
import { Measures, Pairs, Rates, type Report, Slices, shortened } from "./Figures";
import { Metrics } from "./Metrics";

const ANALYZED = ["compare", "rescore", "cohort", "vote"];
const MOST_SLICES = 60;

export function AnalyzeStart() {
  const runs = useLab().runs.filter((run) => ANALYZED.includes(run.kind));
  return (
    <div className="page">
      <Heading
        title={t("Analyze")}
        about={t("See why they failed, and whether a difference is real")}
      >
        <Link href="/compare" className="button">
          {t("New comparison")}
        </Link>
      </Heading>
      {runs.length ? (
        <RunList runs={runs} />
      ) : (
        <p className="quiet">{t("There is no comparison yet.")}</p>
      )}
    </div>
  );
}

export function EvaluationView({ run }: { run: Run }) {
  const { data: report, error } = api.useQuery(
    "get",
    "/api/evaluations/{id}/report",
    withId(run.run_id),
    whileRunning(run),
  );
  const reviewed = !!useReview(run).data;
  if (!report) return <Waiting error={error} />;
  const short = shortened(report);
  return (
    <div className="page">
      <RunHeading run={run}>{run.status !== "running" && <Actions report={report} />}</RunHeading>
      {run.status !== "running" && (
        <div className="stack">
          <p className={report.winner ? "verdict won" : "verdict"}>
            <Sentence text={short(report.verdict)} />
          </p>
          {!!report.stopping?.calls_saved && (
            <p className="good">
              {t("Stopping early saved {count} calls.", {
                count: count(report.stopping.calls_saved),
              })}
            </p>
          )}
          {report.protocol && (
            <p className="quiet">
              <b>{report.protocol.name}</b> · {report.protocol.summary} {report.protocol.source}
            </p>
          )}
          {report.imported_from && (
            <p className="quiet">{t("Imported from {tool}.", { tool: report.imported_from })}</p>
          )}
          <Warnings of={report.warnings.map(({ message }) => ({ message: short(message) }))} />
        </div>
      )}
      <Rates report={report} />
      <Pairs report={report} />
      <Metrics report={report} />
      <Measures report={report} />
      {run.status !== "running" && <Failures report={report} />}
      <Slicer report={report} />
      {run.status !== "running" && <Judging report={report} />}
      <Answers report={report} />
      {reviewed && <Findings run={run} />}
    </div>
  );
}

function Actions({ report }: { report: Report }) {
  const { follow } = useJob("first");
  const resume = api.useMutation("post", "/api/evaluations/{id}/resume", follow);
  const rescore = api.useMutation("post", "/api/evaluations/{id}/rescore", follow);
  const verifiers = useChoices()?.verifiers;
  const unfinished =
    report.models.some((model) => model.errors + model.pending + model.unmeasured) ||
    !!report.stopping?.calls_saved;
  const id = withId(report.run_id);
  const fitting = report.rescore_with;
  return (
    <>
      {unfinished && !report.imported_from && (
        <button
          type="button"
          className="primary"
          onClick={() => resume.mutate({ ...id, body: {} })}
        >
          <RotateCw />
          {t("Resume")}
        </button>
      )}
      {fitting && (
        <button
          type="button"
          className="primary"
          onClick={() => rescore.mutate({ ...id, body: { verifier: fitting } })}
        >
          {t("Rescore with {verifier}", { verifier: fitting })}
        </button>
      )}
      {report.suite === "text" && (
        <select
          aria-label={t("Rescore")}
          value=""
          onChange={(event) => rescore.mutate({ ...id, body: { verifier: event.target.value } })}
        >
          <option value="">{t("Rescore with…")}</option>
          <Options of={verifiers} />
        </select>
      )}
      <a className="button" download href={`/api/evaluations/${report.run_id}/export?format=html`}>
        <Download />
        {t("Report")}
      </a>
      <a className="button" download href={`/api/evaluations/${report.run_id}/export?format=csv`}>
        CSV
      </a>
      <Problem error={resume.error ?? rescore.error} />
    </>
  );
}

function Slicer({ report }: { report: Report }) {
  const tags = api.useQuery("get", "/api/evaluations/{id}/tags", withId(report.run_id)).data ?? {};
  const useful = Object.entries(tags)
    .filter(([, values]) => values > 1 && values <= MOST_SLICES)
    .map(([name]) => name);
  const [chosen, setBy] = useParam("by");
  const by = chosen || report.breakdowns[0]?.by || "";
  const { data, error } = api.useQuery(
    "get",
    "/api/evaluations/{id}/report",
    { params: { path: { id: report.run_id }, query: { by } } },
    { enabled: !!by, placeholderData: keepPreviousData },
  );
  if (!useful.length || !report.metric) return null;
  const tools = useful.map((tag) => (
    <button
      key={tag}
      type="button"
      className="chip"
      aria-pressed={tag === by}
      onClick={() => setBy(tag)}
    >
      {tag}
    </button>
  ));
  return (
    <Section title={t("Slices")} tools={tools}>
      <Problem error={error} />
      {data && by ? (
        <Slices report={data} />
      ) : (
        <p className="quiet">{t("Choose a tag to split the results by.")}</p>
      )}
    </Section>
  );
}
