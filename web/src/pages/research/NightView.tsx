import { Link } from "wouter";
import { api, client, withId } from "../../api/client";
import { isActive, type Run, whileRunning } from "../../api/live";
import { t } from "../../i18n";
import { runPath, useParam } from "../../ui/address";
import { useForm } from "../../ui/form";
import { Patch } from "../../ui/Patch";
import { Facts, Problem, Section, Sentence, Toggle, Waiting } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { Stop } from "../jobs/Controls";
import { RunHeading } from "../runs/RunHeading";
import { WriteUp } from "../runs/WriteUp";
import { Approvals } from "./Approval";
import { Confirmed } from "./Confirmed";
import { Figures, headFigures } from "./Figures";
import { Ledger } from "./Ledger";
import { Progress } from "./Progress";
import { amounts, charges } from "./words";

const useNight = (run: Run) =>
  api.useQuery("get", "/api/research/{id}", withId(run.run_id), whileRunning(run));

export function NightView({ run }: { run: Run }) {
  const { data: night, error } = useNight(run);
  const [axis, setAxis] = useParam("by");
  if (!night) return <Waiting error={error} />;
  const isLive = isActive(run);
  const { waiting, progress, metric } = night;
  const untried = night.ideas.filter((idea) => ["rejected", "unusable"].includes(idea.state));
  const next = night.ideas.find((idea) => idea.state === "approved");
  const doing =
    night.state === "confirming"
      ? t("Testing what was kept on fresh seeds.")
      : next
        ? t("Trying: {idea}", { idea: next.message })
        : night.start_run_id
          ? t("Looking for the next idea.")
          : t("Measuring the start.");
  const inHours = (night.spent.seconds ?? 0) > 7200;
  const timeLabel = inHours ? t("Hours at work") : t("Minutes at work");
  return (
    <div className="page">
      <RunHeading run={run}>
        {isLive ? <Stop run={run} /> : run.status !== "done" && <ResumeNight run={run} primary />}
        <Link className="button" href={runPath({ run_id: night.line_id, kind: "line" })}>
          {t("All changes tried")}
        </Link>
        <WriteUp run={run} />
      </RunHeading>
      {waiting && <Approvals of={[{ ...night, idea: waiting, is_live: isLive }]} />}
      {night.stopped === "error" && <Problem error={night.reason} />}
      {isLive && !waiting && <p className="verdict text">{doing}</p>}
      {night.summary && <Confirmed of={night} name={night.name} />}
      <Section
        title={t("Progress")}
        tools={
          progress.length > 0 && (
            <Toggle
              label={t("Against time")}
              checked={!!axis}
              onChange={(on) => setAxis(on ? "time" : "")}
            />
          )
        }
      >
        {!isLive && night.stopped !== "error" && night.reason && (
          <p>
            <span className="quiet">{t("Why it stopped:")}</span> <Sentence text={night.reason} />
          </p>
        )}
        <Figures
          of={[
            ...headFigures(night.first, night.best, night.noise),
            [
              t("Spent"),
              amounts(night.spent),
              t("Budget: {amounts}", { amounts: amounts(night.budget) }),
            ],
          ]}
        />
        {progress.length > 0 && metric && (
          <Progress
            steps={progress.map((point) => ({
              ...point,
              x: axis ? (point.seconds ?? 0) / (inHours ? 3600 : 60) : point.number,
            }))}
            start={{ x: axis ? 0 : (progress[0]?.number ?? 1) - 1, best: night.first }}
            noise={night.noise}
            metric={metric}
            direction={night.direction}
            xLabel={axis ? timeLabel : t("Idea")}
          />
        )}
      </Section>
      <Ledger
        entries={night.tried}
        metric={metric}
        startId={night.start_run_id}
        changes={night.changes}
      />
      {untried.length > 0 && (
        <details>
          <summary>{t("Proposals that never ran: {count}", { count: untried.length })}</summary>
          <div className="stack">
            {untried.map((idea) => (
              <article key={idea.number} className="card stack">
                <p className="text" dir="auto">
                  <span className="chip warn">
                    {idea.state === "rejected" ? t("rejected") : t("unusable")}
                  </span>{" "}
                  {idea.message}
                </p>
                <p className="quiet text">{idea.note}</p>
                {idea.diff && <Patch text={idea.diff} />}
              </article>
            ))}
          </div>
        </details>
      )}
      <Facts
        of={[
          [t("Experiment"), night.experiment],
          [t("Runtime"), night.runtime],
          [t("Goal"), night.goal],
        ]}
      />
    </div>
  );
}

export function ResumeNight({ run, primary }: { run: Run; primary?: boolean }) {
  const form = useForm(`resume ${run.run_id}`);
  const body = { budget: form.text("budget") };
  return (
    <Spend
      primary={primary}
      label={t("Resume")}
      start={() => client.POST("/api/research/{id}/resume", { ...withId(run.run_id), body })}
      question={
        <>
          <Remainder run={run} />
          {form.input("budget", t("A new budget, which counts what was spent"), t("As before"))}
        </>
      }
    />
  );
}

function Remainder({ run }: { run: Run }) {
  const { data: night, error } = useNight(run);
  if (!night) return <Problem error={error} />;
  return (
    <>
      <p>
        {t("The research goes on until its budget is spent.")} {charges(night.runtime)}
      </p>
      <Facts
        of={[
          [t("Budget"), amounts(night.budget)],
          [t("Spent"), amounts(night.spent)],
        ]}
      />
    </>
  );
}
