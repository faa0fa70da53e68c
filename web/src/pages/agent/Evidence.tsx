import { type ReactNode, useState } from "react";
import { api, type Schema, withId } from "../../api/client";
import { t } from "../../i18n";
import { asText } from "../../ui/format";
import { Problem } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { Readable, Structured } from "./Structured";
import type { RuntimeEvent } from "./useTurn";

export const changesOf = (action: Schema["Action"]) =>
  Object.entries(action.params)
    .map(([name, value]) => `${name} = ${asText(value)}`)
    .join(", ");

export function Events({ of: events }: { of: RuntimeEvent[] }) {
  const phases: Record<string, string> = {
    observe: t("Measure the run"),
    retrieve: t("Look up sources"),
    runtime: t("Ask the runtime"),
    repair: t("Repair"),
    audit: t("Audit"),
    policy: t("Policy"),
    checkpoint: t("Checkpoint"),
  };
  const kinds = {
    prompt: t("What it was told"),
    thread: t("Thread"),
    tool_call: t("Called"),
    tool_result: t("Result of"),
    answer: t("Its answer"),
    usage: t("Tokens"),
  };
  return (
    <ol className="events">
      {events.map(({ kind, name, text, data }, at) =>
        kind === "phase" ? (
          <li key={at}>{phases[name] ?? name}</li>
        ) : (
          <li key={at} className="inner">
            <Folded
              summary={
                <>
                  {kinds[kind]} <code>{name}</code>
                </>
              }
            >
              {text ? <Readable text={text} /> : <Structured of={data.arguments ?? data} />}
            </Folded>
          </li>
        ),
      )}
    </ol>
  );
}

/** A brief is long, so it is laid out only once it is opened. */
function Folded({ summary, children }: { summary: ReactNode; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div className="well stack">{children}</div>}
    </details>
  );
}

export function TraceOf({ id }: { id: string }) {
  const { data, error } = api.useQuery("get", "/api/checkpoints/{id}/trace", withId(id));
  return data ? <Events of={data.events} /> : <Problem error={error} />;
}

export function Decisions({ of }: { of: Schema["Decision"][] }) {
  if (!of.length) return <p className="quiet">{t("Nothing was proposed.")}</p>;
  return (
    <Table
      rows={of}
      columns={[
        [
          t("Action"),
          ({ action }) => <code>{changesOf(action) || action.intervention || action.kind}</code>,
        ],
        [
          t("Decision"),
          (row) => (
            <span className={row.allowed ? "chip good" : "chip bad"}>
              {row.allowed ? t("allowed") : t("refused")}
            </span>
          ),
        ],
        [t("Reason"), (row) => row.reason],
        [t("Rules"), (row) => <small className="quiet">{row.rules.join(", ")}</small>],
      ]}
    />
  );
}

export function SourceLink({ of: { url, title, claim } }: { of: Schema["Source"] }) {
  return /^https?:\/\//.test(url) ? (
    <a href={url} target="_blank" rel="noreferrer" title={claim}>
      {title}
    </a>
  ) : (
    <span title={claim}>{title}</span>
  );
}

export function Sources({ of }: { of: Schema["Source"][] }) {
  if (!of.length) return <p className="quiet">{t("Nothing was cited.")}</p>;
  return of.map((source) => (
    <div key={source.id} className="card">
      <SourceLink of={source} />
      <p>{source.claim}</p>
    </div>
  ));
}
