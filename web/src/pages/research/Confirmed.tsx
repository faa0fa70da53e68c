import { Download } from "lucide-react";
import { t } from "../../i18n";
import { download } from "../../ui/download";
import { figure } from "../../ui/format";
import { Patch } from "../../ui/Patch";
import { Facts, Section, Sentence, Warnings } from "../../ui/parts";
import { Interval, Table } from "../../ui/Table";
import { Figures } from "./Figures";
import { Verdict } from "./Ledger";
import { type Confirmation, gain, gainSpan } from "./words";

/** What fresh seeds and the holdout said of the changes that were kept. */
export function Confirmed({ of: found, name }: { of: Confirmation; name: string }) {
  const ends = found.changes.flatMap((change) => change.interval ?? []);
  const reach = Math.max(...ends.map(Math.abs)) || 1;
  const between = (interval?: number[] | null) =>
    interval ? t("95% interval: {span}", { span: gainSpan(interval) }) : t("No interval");
  const save = found.patch && (
    <button type="button" onClick={() => download(`${name}.diff`, new Blob([found.patch]))}>
      <Download />
      {t("Download the patch")}
    </button>
  );
  return (
    <Section title={t("Confirmation")} tools={save}>
      <p className={found.confirmed ? "verdict won" : "verdict"}>
        <Sentence text={found.summary} />
      </p>
      {found.gain != null && (
        <Figures
          of={[
            [
              found.confirmed ? t("Confirmed gain") : t("Gain, not confirmed"),
              gain(found.gain),
              between(found.interval),
            ],
            found.holdout_gain == null
              ? [t("Gain on held-out data"), "–", t("Not measured")]
              : [
                  t("Gain on held-out data"),
                  gain(found.holdout_gain),
                  between(found.holdout_interval),
                ],
            [
              found.metric ?? "",
              `${figure(found.start)} → ${figure(found.value)}`,
              t("Mean over fresh seeds: {count}", { count: found.seeds.length }),
            ],
          ]}
        />
      )}
      <Warnings of={found.warnings} />
      <Table
        rows={found.changes}
        columns={[
          ["#", (change) => change.number],
          [t("Verdict"), (change) => <Verdict of={change.verdict} />],
          [
            t("Change"),
            (change) => (
              <>
                <p className="text" dir="auto">
                  {change.message}
                </p>
                <small className="quiet">{change.reason}</small>
              </>
            ),
          ],
          [t("Gain"), (change) => gain(change.effect), "number"],
          [t("Interval"), (change) => gainSpan(change.interval), "number"],
          [
            "",
            ({ effect, interval }) =>
              interval &&
              effect != null && (
                <Interval value={effect} interval={interval} range={[-reach, reach]} />
              ),
          ],
        ]}
      />
      {found.patch && (
        <details>
          <summary>{t("The patch, against the start")}</summary>
          <div className="stack">
            <Patch text={found.patch} />
            <Facts
              of={[
                [t("The exact file"), found.patch_file],
                [t("Git branch"), found.branch],
              ]}
            />
          </div>
        </details>
      )}
    </Section>
  );
}
