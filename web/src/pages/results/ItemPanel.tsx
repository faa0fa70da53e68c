import { api, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { asText, count, figure } from "../../ui/format";
import { reasonFor } from "../../ui/messages";
import { Facts, Overlay, Problem } from "../../ui/parts";
import { type Report, shortened } from "../analyze/Figures";
import { useChoices } from "../compare/pickers";
import { reading } from "./amounts";

type Case = Schema["Case"];
type Props = {
  report: Report;
  position: number;
  among: number[];
  onMove: (position?: number) => void;
};

export function Outcome({ of }: { of: Pick<Case, "status" | "passed" | "score" | "kind"> }) {
  if (of.kind === "not_asked") return <span className="chip quiet">{t("not asked")}</span>;
  if (of.status === "error") return <span className="chip warn">{t("error, not counted")}</span>;
  if (of.status === "unscored") return <span className="chip quiet">{t("unscored")}</span>;
  if (of.passed == null) return <span className="chip">{figure(of.score)}</span>;
  return (
    <span className={of.passed ? "chip good" : "chip bad"}>
      {of.passed ? t("passed") : (of.kind ?? t("failed"))}
    </span>
  );
}

/** One item in full, with what every model made of it. */
export function ItemPanel({ report, position, among, onMove }: Props) {
  const { data: cases, error } = api.useQuery("get", "/api/evaluations/{id}/answers", {
    params: { path: { id: report.run_id }, query: { item: position } },
  });
  const [first, at] = [cases?.[0], among.indexOf(position)];
  const askedAlike = cases?.every((each) => each.asked === first?.asked);
  return (
    <Overlay title={t("Item {id}", { id: first?.item_id ?? "" })} onClose={() => onMove()}>
      {at >= 0 && (
        <div className="row">
          <button type="button" disabled={!at} onClick={() => onMove(among[at - 1])}>
            {t("Previous")}
          </button>
          <span className="quiet">
            {count(at + 1)}/{count(among.length)}
          </span>
          <button
            type="button"
            disabled={at + 1 >= among.length}
            onClick={() => onMove(among[at + 1])}
          >
            {t("Next")}
          </button>
        </div>
      )}
      <Problem error={error} />
      {cases?.length === 0 && <p className="quiet">{t("No model has been asked this item.")}</p>}
      {first && (
        <Facts
          of={[
            [t("Asked"), askedAlike ? first.asked : ""],
            [t("Expected"), first.expected],
            ...Object.entries(first.tags),
          ]}
        />
      )}
      <div className="halves item-answers">
        {cases?.map((each) => (
          <Answer key={`${each.model} ${each.sample}`} {...{ report, askedAlike }} of={each} />
        ))}
      </div>
    </Overlay>
  );
}

function Answer({ report, of, askedAlike }: { report: Report; of: Case; askedAlike?: boolean }) {
  const showsImages = useChoices()?.images;
  const name = shortened(report)(of.model) + (report.samples > 1 ? ` #${of.sample + 1}` : "");
  const told = of.trajectory.length > 0 || of.transcript.length > 0;
  return (
    <article className="card stack" aria-label={name}>
      <div className="row">
        <b className="grow clip">{name}</b>
        <Outcome of={of} />
      </div>
      {!askedAlike && !told && <p className="well text quiet">{of.asked}</p>}
      {of.image && showsImages && (
        <img src={`/api/runs/${report.run_id}/images/${of.image}`} alt={of.asked} />
      )}
      {of.image && !showsImages && (
        <a href="/settings#CONTLAB_IMAGES">{t("Turn images on in Settings to see these.")}</a>
      )}
      {of.trajectory.length ? <Trajectory of={of} /> : <Conversation of={of} />}
      {!told && of.status !== "error" && (
        <p className="text" dir="auto">
          {of.got}
        </p>
      )}
      <Facts
        of={[
          [t("Why"), reasonFor(of.status, of.reason)],
          [t("End state"), of.end_state && asText(of.end_state)],
          ...Object.entries(of.metrics).map(([metric, value]): [string, string] => [
            metric,
            `${reading(value)} ${of.metric_reasons[metric] ?? ""}`,
          ]),
        ]}
      />
      {of.contexts && <Passages of={of.contexts} />}
    </article>
  );
}

function Trajectory({ of }: { of: Case }) {
  return (
    <ol className="steps" aria-label={t("Trajectory")}>
      {of.trajectory.map((step, at) => (
        <li key={at} className="stack">
          {step.text && (
            <p className="text" dir="auto">
              {step.text}
            </p>
          )}
          {step.calls?.map((call, place) => (
            <pre key={place} className="well">
              <b>{call.tool}</b>({call.arguments ? asText(call.arguments) : "?"}){"\n"}
              <span className={call.status === "ok" ? "quiet" : "bad"}>
                → {call.result || t("(nothing)")}
              </span>
            </pre>
          ))}
        </li>
      ))}
    </ol>
  );
}

function Conversation({ of }: { of: Case }) {
  if (!of.transcript.length) return null;
  return (
    <ol className="steps" aria-label={t("The conversation")}>
      {of.transcript.map((turn, at) => (
        <li key={at} className="stack">
          <p className="text quiet" dir="auto">
            {turn.asked}
          </p>
          <p className="well text" dir="auto">
            {turn.got}{" "}
            {turn.passed != null && <Outcome of={{ ...of, ...turn, status: "scored" }} />}
          </p>
        </li>
      ))}
    </ol>
  );
}

function Passages({ of }: { of: NonNullable<Case["contexts"]> }) {
  return (
    <>
      <h3>{t("Passages")}</h3>
      {!of.length && <p className="quiet">{t("(none)")}</p>}
      <ol className="steps" aria-label={t("Passages")}>
        {of.map((passage, at) => (
          <li key={at} className="text" dir="auto">
            {typeof passage !== "string" && passage.text ? (
              <>
                {passage.id != null && <code className="quiet">{asText(passage.id)} </code>}
                {asText(passage.text)}
              </>
            ) : (
              asText(passage)
            )}
          </li>
        ))}
      </ol>
    </>
  );
}
