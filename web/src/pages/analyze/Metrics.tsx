import { t } from "../../i18n";
import { count, level, signed, signedSpan, span } from "../../ui/format";
import { Section } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { type Report, shortened, testColumns } from "./Figures";

const SCORE = "mean_score";

/** The figures beside the verdict. They may be on any scale, so none is drawn as a bar. */
export function Metrics({ report }: { report: Report }) {
  const short = shortened(report);
  const means = report.models.flatMap(({ model, metrics, macro }) => [
    ...Object.entries(metrics).map(([name, each]) => ({ name, model, ...each })),
    ...(macro?.f1
      ? [{ name: "macro_f1", model, ...macro.f1, mean: macro.f1.value, errors: 0 }]
      : []),
  ]);
  const rows = [...Map.groupBy(means, (row) => row.name).values()].flat();
  const pairs = Object.entries(report.metric_pairs)
    .filter(([name]) => rows.some((row) => row.name === name))
    .flatMap(([name, tested]) =>
      tested.filter((pair) => pair.n).map((pair) => ({ name, ...pair })),
    );
  if (!rows.length) return null;
  return (
    <Section title={t("Metrics")}>
      <Table
        rows={rows}
        columns={[
          ["", (row, at) => (rows[at - 1]?.name === row.name ? "" : row.name)],
          report.models.length > 1 && [t("Model"), (row) => short(row.model)],
          ["n", (row) => count(row.n), "number"],
          [t("Value"), (row) => <b>{level(row.mean, SCORE)}</b>, "number"],
          [t("95% interval"), (row) => span(row.interval, SCORE), "number"],
          [t("Errors"), (row) => (row.errors ? count(row.errors) : ""), "number"],
        ]}
      />
      {pairs.length > 0 && (
        <Table
          rows={pairs}
          columns={[
            ["", (row, at) => (pairs[at - 1]?.name === row.name ? "" : row.name)],
            [t("Pair"), (row) => `${short(row.a)} − ${short(row.b)}`],
            [t("Gap"), (row) => <b>{signed(row.difference, SCORE)}</b>, "number"],
            [t("95% interval"), (row) => signedSpan(row.interval, SCORE), "number"],
            ...testColumns(),
          ]}
        />
      )}
    </Section>
  );
}
