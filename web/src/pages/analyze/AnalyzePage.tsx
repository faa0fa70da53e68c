import "./analyze.css";
import { keepPreviousData } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, client, withId } from "../../api/client";
import { type Run, useLab, whileRunning } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { count } from "../../ui/format";
import { Heading, Options, Problem, Section, Sentence, Waiting, Warnings } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { useView, ViewTabs } from "../../ui/ViewTabs";
import { Findings, useReview } from "../agent/Findings";
import { useChoices } from "../compare/pickers";
import { DiffLink } from "../diff/DiffPage";
import { Confusion } from "../results/Confusion";
import { History } from "../results/History";
import { Patterns } from "../results/Patterns";
import { ResultsGrid } from "../results/ResultsGrid";
import { Tradeoffs } from "../results/Tradeoffs";
import { RunHeading } from "../runs/RunHeading";
import { RunList } from "../runs/RunList";
import { Judging } from "../votes/Judging";
import { Failures, useFailures } from "./Failures";
import { Measures, Pairs, Rates, type Report, Slices, shortened } from "./Figures";
import { Metrics } from "./Metrics";
import { Resume } from "./Resume";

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
  const view = useView();
  const isSummary = view !== "results" && view !== "history";
  const failures = useFailures(run.run_id, isSummary && run.status !== "running");
  if (!report) return <Waiting error={error} />;
  const other = { results: <ResultsGrid report={report} />, history: <History report={report} /> }[
    view
  ];
  return (
    <div className="page">
      <RunHeading run={run}>
        {run.status !== "running" && <Actions run={run} report={report} />}
      </RunHeading>
      <ViewTabs of={{ summary: t("Summary"), results: t("Results"), history: t("History") }} />
      {other ?? <Summary run={run} report={report} failures={failures} />}
    </div>
  );
}

type SummaryProps = { run: Run; report: Report; failures: ReturnType<typeof useFailures> };

function Summary({ run, report, failures }: SummaryProps) {
  const reviewed = !!useReview(run).data;
  const short = shortened(report);
  return (
    <>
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
      <Tradeoffs report={report} />
      <Confusion report={report} />
      <Measures report={report} />
      {run.status !== "running" && <Patterns report={report} />}
      {run.status !== "running" && <Failures report={report} {...failures} />}
      <Slicer report={report} />
      {run.status !== "running" && <Judging report={report} />}
      {reviewed && <Findings run={run} />}
    </>
  );
}

function Actions({ run, report }: { run: Run; report: Report }) {
  const verifiers = useChoices()?.verifiers;
  const [chosen, setChosen] = useState("");
  const unfinished =
    report.models.some((model) => model.errors + model.pending + model.unmeasured) ||
    !!report.stopping?.calls_saved;
  const verifier = chosen || report.rescore_with;
  const rescore = { ...withId(report.run_id), body: { verifier } };
  return (
    <>
      {unfinished && !report.imported_from && <Resume report={report} />}
      {verifier && (
        <Spend
          primary
          label={t("Rescore with {verifier}", { verifier })}
          opens="first"
          start={() => client.POST("/api/evaluations/{id}/rescore", rescore)}
        />
      )}
      {report.suite === "text" && (
        <select
          aria-label={t("Rescore")}
          value={chosen}
          onChange={(event) => setChosen(event.target.value)}
        >
          <option value="">{t("Rescore with…")}</option>
          <Options of={verifiers} />
        </select>
      )}
      <DiffLink run={run} />
      <a className="button" download href={`/api/evaluations/${report.run_id}/export?format=html`}>
        <Download />
        {t("Report")}
      </a>
      <a className="button" download href={`/api/evaluations/${report.run_id}/export?format=csv`}>
        CSV
      </a>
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
