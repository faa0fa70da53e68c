import "./research.css";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useLab } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { figure, seconds, when } from "../../ui/format";
import { Patch } from "../../ui/Patch";
import { Facts, Section, Sentence, Toggle, Warnings } from "../../ui/parts";
import { RunLink } from "../runs/RunHeading";
import { RunsChart } from "../training/RunsChart";
import { type Confirmation, type Entry, gain, type Standing, verdictOf } from "./words";

type Props = {
  /** Oldest first. */
  entries: Entry[];
  metric: string | null | undefined;
  /** The run that the first idea was measured against. */
  startId: string | null;
  changes: Confirmation["changes"];
};

export function Verdict({ of }: { of: Entry["verdict"] | Standing }) {
  const [name, tone] = verdictOf(of);
  return <span className={`chip ${tone}`}>{name}</span>;
}

export function Ledger({ entries, metric, startId, changes }: Props) {
  const [open, setOpen] = useParam("idea");
  const [only, setOnly] = useParam("only");
  const kept = entries.filter((entry) => entry.verdict === "kept");
  const standings = new Map(changes.map((change) => [change.number, change.verdict]));
  const headOf = (entry: Entry) =>
    kept.findLast((each) => each.number < entry.number)?.run_id ?? startId;
  const filter = (
    <Toggle
      label={t("Only what was kept")}
      checked={!!only}
      onChange={(on) => setOnly(on ? "kept" : "")}
    />
  );
  return (
    <Section title={t("Changes tried")} tools={kept.length > 0 && filter}>
      {!entries.length && <p className="quiet">{t("No change has been judged yet.")}</p>}
      <ol className="ledger" hidden={!entries.length}>
        <li className="idea quiet" aria-hidden>
          <span style={{ gridColumn: "span 4" }} />
          <small>{metric}</small>
          <small>{t("Gain when first tried")}</small>
        </li>
        {(only && kept.length ? kept : entries).toReversed().map((entry) => {
          const isOpen = open === String(entry.number);
          return (
            <li key={entry.number}>
              <button
                type="button"
                className="idea"
                aria-expanded={isOpen}
                onClick={() => setOpen(isOpen ? "" : String(entry.number))}
              >
                {isOpen ? <ChevronDown /> : <ChevronRight />}
                <span className="quiet">{entry.number}</span>
                <Verdict of={standings.get(entry.number) ?? entry.verdict} />
                <span className="text" dir="auto">
                  {entry.message}
                </span>
                <span>{figure(entry.value)}</span>
                <span className="quiet">{gain(entry.gain)}</span>
              </button>
              {isOpen && <Opened entry={entry} metric={metric} headId={headOf(entry)} />}
            </li>
          );
        })}
      </ol>
    </Section>
  );
}

type OpenedProps = { entry: Entry; metric: Props["metric"]; headId: string | null };

function Opened({ entry, metric, headId }: OpenedProps) {
  const { byId } = useLab();
  const own = byId.get(entry.run_id ?? "");
  const head = byId.get(headId ?? "");
  return (
    <div className="stack opened">
      <p className="text">
        {entry.verdict === "failed" ? (
          entry.reason.replace(entry.output, "").trim()
        ) : (
          <Sentence text={entry.reason} />
        )}
      </p>
      <Warnings of={entry.warnings} />
      {entry.findings.map((finding) => (
        <p key={finding.code}>
          <b>{finding.code}</b>{" "}
          <span className="chip quiet">
            {finding.basis === "observed" ? t("observed") : t("hypothesis")}
          </span>{" "}
          {finding.summary}
        </p>
      ))}
      {entry.output && <pre className="well">{entry.output}</pre>}
      <div className="halves">
        <div className="stack">
          {entry.diff && <Patch text={entry.diff} />}
          <Facts
            of={[
              [t("Run"), entry.run_id && <RunLink key="" id={entry.run_id} />],
              [
                t("Without it, on the same seeds"),
                entry.against != null ? figure(entry.against) : "",
              ],
              [t("Runs spent"), entry.runs],
              [t("One run took"), entry.seconds != null ? seconds(entry.seconds) : ""],
              [t("Tried"), when(entry.created)],
            ]}
          />
        </div>
        {own?.primary && metric && (
          <RunsChart
            runs={head?.primary && head !== own ? [own, head] : [own]}
            metric={metric}
            styleOf={(run) =>
              run === own
                ? { label: t("this idea") }
                : { label: t("best code so far"), dashed: true }
            }
          />
        )}
      </div>
    </div>
  );
}
