import "./research.css";
import { t } from "../../i18n";
import { figure } from "../../ui/format";

export type Figure = [name: string, value: string, note?: string];

export function Figures({ of }: { of: (Figure | false)[] }) {
  return (
    <dl className="figures">
      {of
        .filter((each) => each !== false)
        .map(([name, value, note]) => (
          <div key={name} className="well">
            <dt>{name}</dt>
            <dd>{value}</dd>
            {note && <dd>{note}</dd>}
          </div>
        ))}
    </dl>
  );
}

type Maybe = number | null;

export const headFigures = (start: Maybe, head: Maybe, noise: Maybe): Figure[] => [
  [t("At the start"), figure(start)],
  [t("With the kept changes"), figure(head), t("Picked as the best, so partly luck")],
  noise == null
    ? [t("Noise"), "–", t("Not known yet")]
    : [t("Noise"), `± ${figure(noise, 2)}`, t("Standard deviation, seed to seed")],
];
