import { Info } from "lucide-react";
import type { Run } from "../../api/live";
import { t } from "../../i18n";
import { count } from "../../ui/format";
import { Sentence } from "../../ui/parts";
import { useAddress } from "./address";
import { asSetting } from "./columns";
import { families } from "./families";
import { isFinished, type Row, setting, type Table } from "./rows";
import { figureName } from "./words";

const MOST_NAMED = 4;
const MOST_SHARES = 8;
const MOST_METRICS = 8;

type Props = { standing: Table; shown: Row[]; all: Run[]; inSweep: boolean };

/** Which configuration leads, whether by more than luck, and what that leaves out. */
export function Leader({ standing, shown, all, inSweep }: Props) {
  const { groups, leader, params, keep, metric, direction } = standing;
  const familyOf = families(all).of;
  const heads = new Set(
    shown.filter(isFinished).map(({ run }) => familyOf.get(run.run_id)?.head ?? run),
  );
  const isRefereed = [...heads].some((head) => !["sweep", "training"].includes(head.kind));
  const notes = [
    ...(heads.size > 1 && !inSweep
      ? [t("These runs are not of one sweep or lineage, so they may not share their data.")]
      : []),
    ...(isRefereed
      ? [t("Some runs tried changes to the code. The Research page says which of those count.")]
      : []),
    ...standing.notes,
  ];
  const [first] = groups;
  const settings = params
    .filter((name) => first && name in first.params)
    .map((name) => `${name} ${asSetting(setting(first?.params[name])) || "–"}`);
  const words = {
    figure: figureName(keep, metric ?? ""),
    better: direction === "min" ? t("lower is better") : t("higher is better"),
    name:
      settings.length && (first?.n ?? 0) > 1
        ? settings.slice(0, MOST_NAMED).join(", ") + (settings.length > MOST_NAMED ? ", …" : "")
        : (first?.name ?? ""),
  };
  return (
    <>
      {leader && (
        <div className={leader.ahead ? "verdict won" : "verdict"}>
          <p>{t("First by {figure} ({better}): {name}", words)}</p>
          <p className="leader-test">{leader.summary}</p>
        </div>
      )}
      {notes.length > 0 && (
        <p className="notice quiet">
          <Info />
          <Sentence text={notes.join(" ")} />
        </p>
      )}
    </>
  );
}

/** In place of a ranking. Each metric leads to the runs that it judges. */
export function Unranked({ shown }: { shown: Row[] }) {
  const { set } = useAddress();
  const metrics = Map.groupBy(
    shown.flatMap(({ run }) => run.primary?.metric ?? []),
    (metric) => metric,
  );
  if (metrics.size < 2) return null;
  return (
    <div className="row quiet">
      <Info />
      {t("Judged by different metrics. Rank those of:")}
      {[...metrics]
        .sort(([, a], [, b]) => b.length - a.length)
        .slice(0, MOST_METRICS)
        .map(([metric, runs]) => (
          <button
            key={metric}
            type="button"
            className="chip"
            onClick={() => set({ judged: metric })}
          >
            {metric} <span className="quiet">{count(runs.length)}</span>
          </button>
        ))}
    </div>
  );
}

export function Importance({ standing }: { standing: Table }) {
  const shares = Object.entries(standing.importance).sort(([, a], [, b]) => b - a);
  const isClear = standing.importance_is_clear;
  return (
    <div className="stack">
      <h3>{isClear || !shares.length ? t("Importance") : t("Importance, uncertain")}</h3>
      <ul className={isClear ? "shares" : "shares unclear"} aria-label={t("Importance")}>
        {shares.slice(0, MOST_SHARES).map(([name, share]) => (
          <li key={name}>
            <span className="clip" title={name}>
              {name}
            </span>
            <span className="bar">
              <i style={{ width: `${100 * share}%` }} />
            </span>
            <span>{Math.round(100 * share)}%</span>
          </li>
        ))}
      </ul>
      <p className="quiet">
        {standing.importance_note || t("No parameter differs among the finished runs shown.")}
      </p>
    </div>
  );
}
