import { CircleHelp, Info, Sparkles, TriangleAlert } from "lucide-react";
import { api, type Schema, withId } from "../../api/client";
import type { Run } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { figure } from "../../ui/format";
import { Overlay, Problem, Section, singleClick, Warnings } from "../../ui/parts";
import { useStored } from "../../ui/stored";
import { Decisions, SourceLink, Sources, TraceOf } from "./Evidence";
import { GraphOf } from "./Graph";
import { useTurn } from "./useTurn";

export const useReview = (run: Run) =>
  api.useQuery("get", "/api/runs/{id}/review", withId(run.run_id));

const CAUSES = ["crashed", "out_of_memory", "timed_out"];

/** `run_failed` gives the cause itself. */
const withoutRepeats = (findings: Schema["Finding"][]) =>
  findings.some(({ code }) => code === "run_failed")
    ? findings.filter(({ code }) => !CAUSES.includes(code))
    : findings;

/** `metric` is one that the user has chosen in place of the run's own. */
export function Findings({ run, metric }: { run: Run; metric?: string }) {
  const { data: review, isPending } = useReview(run);
  const [view, setView] = useParam("view");
  const [, openAgent] = useStored("agent", true);
  const [chosen] = useStored<string | null>("runtime", null);
  const usual = api.useQuery("get", "/api/agent/status").data?.default_runtime;
  const runtime = chosen || usual;
  const turn = useTurn(run);
  const offer = (label: string) => (
    <>
      <div className="row">
        <button
          type="button"
          className="primary"
          disabled={isPending || !runtime || turn.busy}
          onClick={singleClick(() => {
            openAgent(true);
            turn.take({ runtime, metric });
          })}
        >
          <Sparkles />
          {label}
        </button>
        <span className="quiet">
          {!review && t("Says what happened, on what evidence, and what to try next.")}{" "}
          {runtime && runtime !== "rules" && t("It asks {runtime}, which may charge.", { runtime })}
        </span>
      </div>
      <Problem error={turn.error} />
    </>
  );
  if (!review) return <Section title={t("Findings")}>{offer(t("Review this run"))}</Section>;
  const isPartial = review.early || !!review.stale;
  const overlays = {
    trace: [t("Trace"), <TraceOf key="" id={review.checkpoint_id} />],
    policy: [t("Policy"), <Decisions key="" of={review.decisions} />],
    graph: [t("Graph"), <GraphOf key="" run={run} />],
    sources: [t("Sources"), <Sources key="" of={review.sources} />],
  } as const;
  const open = Object.entries(overlays).find(([name]) => name === view)?.[1];
  const tools = Object.entries(overlays).map(([name, [title]]) => (
    <button key={name} type="button" className="plain" onClick={() => setView(name)}>
      {title}
    </button>
  ));
  return (
    <Section title={t("Findings")} tools={tools}>
      {isPartial && (
        <Warnings
          of={[{ message: review.stale ?? t("This review was made while the run was going.") }]}
        />
      )}
      {metric && metric !== review.primary?.metric
        ? offer(t("Review by {metric}", { metric }))
        : isPartial && offer(t("Review again"))}
      {withoutRepeats(review.findings).map((finding) => (
        <Finding key={finding.code} of={finding} cited={review.sources} />
      ))}
      {!review.findings.length && (
        <p>
          {isPartial
            ? t("No finding up to that point.")
            : t("No finding: nothing here calls for alarm.")}
        </p>
      )}
      {review.not_assessable.map(({ code, log }) => (
        <p key={code} className="notice quiet">
          <CircleHelp />
          {t("{code} cannot be assessed.", { code })} {log}
        </p>
      ))}
      {open && (
        <Overlay title={open[0]} onClose={() => setView("")}>
          {open[1]}
        </Overlay>
      )}
    </Section>
  );
}

function Finding({ of: finding, cited }: { of: Schema["Finding"]; cited: Schema["Source"][] }) {
  const sources = cited.filter((source) => finding.sources.includes(source.id));
  return (
    <article className="card stack">
      <div className="row">
        {finding.severity === "alarm" ? (
          <TriangleAlert className="warn" />
        ) : (
          <Info className="quiet" />
        )}
        <b>{finding.code}</b>
        <span className="chip quiet">
          {finding.basis === "observed" ? t("observed") : t("hypothesis")}
        </span>
      </div>
      <p>{finding.summary}</p>
      <div className="row quiet" style={{ columnGap: 16 }}>
        {finding.evidence.map(({ series, step, value }, at) => (
          <code key={at}>
            {series}
            {step == null ? "" : `[${figure(step)}]`} = {figure(value ?? Number.NaN)}
          </code>
        ))}
      </div>
      {sources.length > 0 && (
        <small className="row quiet" style={{ columnGap: 12 }}>
          {t("Sources")}
          {sources.map((source) => (
            <SourceLink key={source.id} of={source} />
          ))}
        </small>
      )}
    </article>
  );
}
