import { X } from "lucide-react";
import { Link } from "wouter";
import { api, client, type Schema } from "../../api/client";
import { type Run, refreshViews, useLab } from "../../api/live";
import { t } from "../../i18n";
import { runPath } from "../../ui/address";
import { Problem, Section, Sentence, singleClick } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { useStored } from "../../ui/stored";
import { changesOf } from "../agent/Evidence";
import { askedBefore } from "../agent/FollowUps";
import type { Report } from "../analyze/Figures";
import { Resume } from "../analyze/Resume";
import { Again, useReport } from "../jobs/Controls";
import { jobPath } from "../jobs/JobsPage";
import { RunLine } from "../jobs/RunLine";
import { Approvals, useWaiting } from "../research/Approval";
import { ResumeNight } from "../research/NightView";
import { failedJobs } from "./failures";

const MOST_OF_A_KIND = 8;
const MOST_REMEMBERED = 500;
const ACTION = "/api/checkpoints/{id}/actions/{action_id}";

type Why = Schema["UnfinishedRun"]["why"];

/** A run that is put aside comes back if it changes. */
const stamp = (run: Run) => `${run.run_id} ${run.updated}`;

export function Decisions() {
  const { runs, byId } = useLab();
  const waiting = useWaiting();
  const { data, error } = api.useQuery("get", "/api/decisions");
  const [aside, setAside] = useStored<string[]>("put aside", []);
  const isOpen = (run: Run) => !aside.includes(stamp(run));
  const putAside = (run: Run) => (
    <Dismiss onClick={() => setAside([...aside, stamp(run)].slice(-MOST_REMEMBERED))} />
  );
  const failed = failedJobs(runs).filter(isOpen).slice(0, MOST_OF_A_KIND);
  const unfinished = (data?.unfinished ?? [])
    .flatMap(({ run_id, why }) => {
      const run = byId.get(run_id);
      return run && isOpen(run) ? [{ run, why }] : [];
    })
    .slice(0, MOST_OF_A_KIND);
  const followUps = data?.follow_ups ?? [];
  const listed = failed.length + unfinished.length + followUps.length;
  return (
    <Section title={t("Needs a decision")}>
      <Problem error={!data && error} />
      <Approvals of={waiting} />
      {data && waiting?.length === 0 && !listed && (
        <p className="quiet">{t("Nothing waits for you.")}</p>
      )}
      <ul className="run-lines" hidden={!listed}>
        {failed.map((run) => (
          <RunLine key={run.run_id} run={run} href={jobPath(run)}>
            <Relaunch run={run} />
            {putAside(run)}
          </RunLine>
        ))}
        {unfinished.map(({ run, why }) => (
          <RunLine key={run.run_id} run={run} {...wordsFor(run, why)}>
            <GoOn run={run} why={why} />
            {putAside(run)}
          </RunLine>
        ))}
        {followUps.map((each) => (
          <FollowUp key={each.action.id} of={each} />
        ))}
      </ul>
    </Section>
  );
}

function Dismiss({ onClick }: { onClick: () => void }) {
  return (
    <button
      type="button"
      className="plain"
      aria-label={t("Dismiss")}
      onClick={singleClick(onClick)}
    >
      <X />
    </button>
  );
}

function Relaunch({ run }: { run: Run }) {
  const report = useReport(run).data;
  return report && <Again run={run} report={report} />;
}

function wordsFor(run: Run, why: Why) {
  const all: Record<Why, { chip?: string; says: string }> = {
    ballot: { chip: t("open vote"), says: run.headline || t("Nobody has voted yet.") },
    capped: {
      chip: t("capped"),
      says: t("It reached its spending cap, so some items were not asked."),
    },
    interrupted: { says: t("It stopped before its end. What it did is kept.") },
    errors:
      run.status === "failed"
        ? { says: run.headline }
        : {
            chip: t("incomplete"),
            says: t("Some items ended in an error, and can be asked again."),
          },
  };
  return all[why];
}

function GoOn({ run, why }: { run: Run; why: Why }) {
  if (why === "ballot")
    return (
      <a className="button" href={`/ballot/${run.run_id}`}>
        {t("Open the ballot")}
      </a>
    );
  if (run.kind === "research") return <ResumeNight run={run} />;
  if (run.kind === "compare" || run.kind === "rescore") {
    // All that it reads of a report, which is slow to compute for a large run.
    const known = { run_id: run.run_id, models: [{ not_asked: Number(why === "capped") }] };
    return <Resume report={known as Report} />;
  }
  return (
    <Link className="button" href={runPath(run)}>
      {t("Open to resume")}
    </Link>
  );
}

function FollowUp({ of: { checkpoint_id, action, others } }: { of: Schema["PendingFollowUp"] }) {
  const run = useLab().byId.get(action.run_id);
  const dismiss = api.useMutation("post", `${ACTION}/dismiss`, { onSettled: refreshViews });
  if (!run) return null;
  const which = { params: { path: { id: checkpoint_id, action_id: action.id } } };
  const change = changesOf(action) || action.kind;
  const more = others ? ` ${t("(and {count} more)", { count: others })}` : "";
  return (
    <RunLine run={run} chip={t("follow-up")} says={change + more}>
      <Problem error={dismiss.error} />
      <Spend
        label={t("Approve and run")}
        start={() => client.POST(`${ACTION}/run`, which)}
        onStarted={refreshViews}
        question={
          <>
            <b className="mono">{change}</b>
            <p>
              <Sentence text={action.rationale} />
            </p>
            {askedBefore(run) || <p>{t("This starts one new run.")}</p>}
          </>
        }
      />
      <Dismiss onClick={() => dismiss.mutate(which)} />
    </RunLine>
  );
}
