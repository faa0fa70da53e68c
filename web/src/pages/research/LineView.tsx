import { api, client, withId } from "../../api/client";
import { type Run, useLab } from "../../api/live";
import { t } from "../../i18n";
import { useForm } from "../../ui/form";
import { count } from "../../ui/format";
import { Heading, runName, Section, Waiting, Warnings } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { RunLine } from "../jobs/RunLine";
import { Approvals, useWaiting } from "./Approval";
import { Confirmed } from "./Confirmed";
import { Figures, headFigures } from "./Figures";
import { Ledger } from "./Ledger";
import { Progress } from "./Progress";

export function LineView({ run }: { run: Run }) {
  // A ruling changes no run, and a terminal may make one at any time.
  const { data: book, error } = api.useQuery("get", "/api/lines/{id}", withId(run.run_id), {
    refetchInterval: 3000,
  });
  const nights = useLab().runs.filter(
    (each) => each.kind === "research" && each.parent_id === run.run_id,
  );
  const waiting = useWaiting()?.filter((each) => nights.some((n) => n.run_id === each.run_id));
  if (!book) return <Waiting error={error} />;
  const { entries, confirmation, metric } = book;
  const changes = confirmation?.changes ?? [];
  const kept = entries.filter((entry) => entry.verdict === "kept");
  const untested = kept.filter((entry) => !changes.some((each) => each.number === entry.number));
  const about = (
    <>
      <span>{t("Every idea that was tried on {file}", { file: book.experiment })}</span>
      <code>{run.run_id}</code>
    </>
  );
  return (
    <div className="page">
      <Heading title={runName(run)} about={about}>
        {kept.length > 0 && <Confirm run={run} kept={kept.length} isDue={untested.length > 0} />}
      </Heading>
      <Approvals of={waiting} />
      {book.pending.map((idea, at) => (
        <p key={at} className="verdict text">
          {t("Trying: {idea}", { idea })}
        </p>
      ))}
      {untested.length > 0 && (
        <p className="verdict">
          {t("Kept for now, and not yet tested on fresh seeds: {numbers}. Any may be luck.", {
            numbers: untested.map((entry) => `#${entry.number}`).join(", "),
          })}
        </p>
      )}
      {confirmation && <Confirmed of={confirmation} name={book.name} />}
      <Section title={t("Progress")}>
        <Figures
          of={[
            ...headFigures(book.start, book.best, book.noise),
            [t("Runs spent"), count(book.runs), t("Ideas: {count}", { count: entries.length })],
          ]}
        />
        <Warnings
          of={book.warnings.filter(
            ({ code }) => !confirmation?.warnings.some((each) => each.code === code),
          )}
        />
        {entries.length > 0 && metric && (
          <Progress
            steps={entries.map(({ number, verdict, message, value, best }) => ({
              ...{ number, verdict, message, value, best },
              x: number,
            }))}
            start={{ x: 0, best: book.start }}
            noise={book.noise}
            metric={metric}
            direction={book.direction}
            xLabel={t("Idea")}
          />
        )}
      </Section>
      <Ledger entries={entries} metric={metric} startId={book.start_run_id} changes={changes} />
      {nights.length > 0 && (
        <Section title={t("Research runs")}>
          <ul className="run-lines">
            {nights.map((night) => (
              <RunLine key={night.run_id} run={night} />
            ))}
          </ul>
        </Section>
      )}
    </div>
  );
}

function Confirm({ run, kept, isDue }: { run: Run; kept: number; isDue: boolean }) {
  const form = useForm(`confirm ${run.run_id}`);
  const usual = 6 + 4 * kept;
  const body = { budget: form.number("budget") ?? usual };
  return (
    <Spend
      primary={isDue}
      label={t("Confirm")}
      start={() => client.POST("/api/lines/{id}/confirm", { ...withId(run.run_id), body })}
      question={
        <>
          <p>
            {t(
              "This spends up to {count} runs to test the kept changes on fresh seeds, and on held-out data if there is any. It calls no model.",
              { count: body.budget },
            )}
          </p>
          {form.amount("budget", t("Budget, in runs"), String(usual))}
        </>
      }
    />
  );
}
