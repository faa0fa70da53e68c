import type { ReactNode } from "react";
import { Link } from "wouter";
import { api, client } from "../../api/client";
import { isActive, useLab } from "../../api/live";
import { t } from "../../i18n";
import { runPath } from "../../ui/address";
import { useForm } from "../../ui/form";
import { shortId, when } from "../../ui/format";
import { Command, Facts, Field, Heading, Problem, runName, Section, Toggle } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { Stop } from "../jobs/Controls";
import { type Experiment, useExperiments } from "../jobs/experiments";
import { RunLine } from "../jobs/RunLine";
import { Approvals, useWaiting } from "./Approval";
import { charges } from "./words";

const MOST_NIGHTS = 30;

export function ResearchPage() {
  const { runs } = useLab();
  const { chosen, picker, without } = useExperiments();
  const nights = runs.filter((run) => run.kind === "research").slice(0, MOST_NIGHTS);
  const lines = runs.filter((run) => run.kind === "line");
  return (
    <div className="page">
      <Heading
        title={t("Research")}
        about={t(
          "An agent proposes changes. Each is run on a copy, and kept only if it helps. Your folder is never touched.",
        )}
      />
      <Approvals of={useWaiting()} />
      {chosen ? <Start key={chosen.path} of={chosen} picker={picker} /> : without}
      {!lines.length && (
        <div className="stack">
          <p className="quiet">
            {t("Nothing has been tried yet. Ideas that you try in a terminal appear here too.")}
          </p>
          <Command words={["try", chosen?.path ?? "experiment.yaml", "-m", "Add momentum"]} />
        </div>
      )}
      {nights.length > 0 && (
        <Section title={t("Research runs")}>
          <ul className="run-lines">
            {nights.map((run) => (
              <RunLine key={run.run_id} run={run} says={isActive(run) ? "" : undefined}>
                {isActive(run) && <Stop run={run} />}
              </RunLine>
            ))}
          </ul>
        </Section>
      )}
      {lines.length > 0 && (
        <Section title={t("Experiments with changes")}>
          <p className="quiet">
            {t("Each lists every change tried on an experiment, by an agent or from a terminal.")}
          </p>
          <ul className="run-lines">
            {lines.map((run) => (
              <li key={run.run_id}>
                <Link href={runPath(run)} className="clip">
                  {runName(run)} <small className="quiet mono">{shortId(run.run_id)}</small>
                </Link>
                <span className="grow" />
                <time className="quiet">{when(run.created)}</time>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </div>
  );
}

function Start({ of: experiment, picker }: { of: Experiment; picker: ReactNode }) {
  const { path, editable, line_id, problem } = experiment;
  const status = api.useQuery("get", "/api/agent/status").data;
  const form = useForm(`research ${path}`);
  const last = useLab().runs.find((run) => run.kind === "research" && run.parent_id === line_id);
  const body = {
    experiment: path,
    budget: form.text("budget") ?? "40",
    runtime: form.text("runtime")?.trim() || (status?.default_runtime ?? "rules"),
    goal: form.text("goal"),
    yes: !!form.text("yes"),
  };
  const question = (
    <>
      <p>
        {t("This runs the experiment again and again, until the budget is spent.")}{" "}
        {charges(body.runtime)}
      </p>
      <Facts
        of={[
          [t("Experiment"), path],
          [
            t("Budget"),
            /^\d+$/.test(body.budget) ? t("{count} runs", { count: body.budget }) : body.budget,
          ],
          [
            t("Approval"),
            body.yes ? t("None: changes run without your review") : t("Each change waits for you"),
          ],
        ]}
      />
      {last && last.status !== "done" && (
        <p className="warn">
          {t(
            "This goes on with the unfinished research, and the budget counts what that has spent.",
          )}
        </p>
      )}
      <p className="quiet">
        {t(
          "It goes on when you close this tab. If the server stops, resume it here: nothing is lost.",
        )}
      </p>
    </>
  );
  return (
    <section className="card stack launch" aria-label={t("Start research")}>
      <div className="fields">
        {picker}
        <Field label={t("Budget")} hint={t("Runs (40), time (8h) or cost (5usd)")}>
          <input {...form.bind("budget")} placeholder="40" />
        </Field>
        <Field label={t("Runtime")} hint={t("rules, codex, claude or a model")}>
          <input {...form.bind("runtime")} list="runtimes" placeholder={status?.default_runtime} />
        </Field>
        <datalist id="runtimes">
          {status?.runtimes.map(({ name, ready }) => ready && <option key={name} value={name} />)}
        </datalist>
      </div>
      <Problem error={problem} />
      {form.input("goal", t("Goal"), t("What the agent should aim for, or leave alone"))}
      <p className="quiet">
        {body.runtime === "rules" || !editable.length
          ? t(
              "Only parameters with bounds are searched. To change code, it takes an agent and editable files.",
            )
          : t("The agent may edit {files}.", { files: editable.join(", ") })}
      </p>
      <div className="row" style={{ columnGap: 16 }}>
        <Spend
          primary
          label={t("Start research")}
          opens="first"
          disabled={!!problem || !status || (last && isActive(last))}
          question={question}
          start={() => client.POST("/api/research", { body })}
        />
        <Toggle
          label={t("Run each change without my approval")}
          checked={body.yes}
          onChange={(on) => form.set("yes", on ? "yes" : "")}
        />
        {last && isActive(last) && (
          <Link href={runPath(last)}>{t("Research is running on it.")}</Link>
        )}
      </div>
      {line_id && (
        <details>
          <summary>
            {t("It builds on the changes kept so far, and not on later edits to your folder")}
          </summary>
          <div className="stack">
            <p>{t("To start over from the folder as it is now, use a terminal:")}</p>
            <Command
              words={[
                "research",
                path,
                "--budget",
                body.budget,
                "--runtime",
                body.runtime,
                "--restart",
              ]}
            />
          </div>
        </details>
      )}
    </section>
  );
}
