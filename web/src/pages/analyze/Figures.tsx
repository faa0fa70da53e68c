import type { Schema } from "../../api/client";
import { t } from "../../i18n";
import { seriesToken } from "../../theme/colours";
import {
  count,
  dollars,
  level,
  type Metric,
  pValue,
  seconds,
  signed,
  signedSpan,
  span,
} from "../../ui/format";
import { Section } from "../../ui/parts";
import { type Column, Interval, Table } from "../../ui/Table";

export type Report = Schema["Report"];
type Model = Schema["ModelReport"];
type Pair = Schema["Pair"];

export const shortened = (report: Pick<Report, "short_names">) => (text: string) =>
  Object.entries(report.short_names)
    .sort(([a], [b]) => b.length - a.length)
    .reduce((made, [long, short]) => made.replaceAll(long, () => short), text);

const tokenOf = (report: Report, model: string) =>
  seriesToken(report.models.findIndex((each) => each.model === model));
const headline = (model: Model) => model.accuracy ?? model.mean_score;
const ifAny = (number: number) => (number ? count(number) : "");

function rateColumns(report: Report): Column<Model>[] {
  const { metric } = report;
  const name: Column<Model> = [
    t("Model"),
    (row) => <span title={row.model}>{shortened(report)(row.model)}</span>,
  ];
  const apart: Column<Model>[] = [
    [t("Unscored"), (row) => ifAny(row.unscored), "number"],
    [t("Errors"), (row) => ifAny(row.errors - row.not_asked), "number"],
    [t("Not asked"), (row) => ifAny(row.not_asked), "number"],
    [t("Truncated"), (row) => ifAny(row.truncated), "number"],
    [t("Pending"), (row) => ifAny(row.pending), "number"],
  ];
  if (!metric) return [name, ...apart];
  return [
    name,
    metric === "accuracy"
      ? [t("Passed"), (row) => `${count(row.passed)}/${count(row.n)}`, "number"]
      : ["n", (row) => count(row.n), "number"],
    [
      metric === "accuracy" ? t("Accuracy") : t("Mean score"),
      (row) => <b>{level(headline(row), metric)}</b>,
      "number",
    ],
    [
      "",
      (row) =>
        row.interval && (
          <Interval
            value={headline(row) ?? 0}
            interval={row.interval}
            token={tokenOf(report, row.model)}
          />
        ),
      "plot",
    ],
    [t("95% interval"), (row) => span(row.interval, metric), "number"],
    ...apart,
  ];
}

export function Rates({ report }: { report: Report }) {
  const tries = (row: Model, field: "pass_at_k" | "pass_hat_k") =>
    row.tries.length ? level(row.tries.at(-1)?.[field].value) : "";
  const asked = report.models.some((row) => row.latency_p50 != null || row.cost != null);
  return (
    <Section title={t("Rates")}>
      <Table
        rows={report.models}
        columns={[
          ...rateColumns(report),
          ["pass@k", (row) => tries(row, "pass_at_k"), "number"],
          ["pass^k", (row) => tries(row, "pass_hat_k"), "number"],
          asked && [t("Median latency"), (row) => seconds(row.latency_p50), "number"],
          asked && [
            t("Cost"),
            (row) => (row.cost == null ? t("unknown") : dollars(row.cost)),
            "number",
          ],
        ]}
      />
    </Section>
  );
}

export const testColumns = (): Column<Pair>[] => [
  [t("Adjusted p"), (row) => pValue(row.p_holm), "number"],
  [
    "",
    (row) => (
      <span className={row.significant ? "chip good" : "chip quiet"}>
        {row.significant ? t("real") : t("could be chance")}
      </span>
    ),
  ],
];

function pairColumns(pairs: Pair[], metric: Metric): Column<Pair>[] {
  const widest = Math.max(0.01, ...pairs.flatMap((pair) => pair.interval.map(Math.abs)));
  return [
    [t("Won:lost"), (row) => `${count(row.a_only)}:${count(row.b_only)}`, "number"],
    [
      metric === "mean_score" ? t("Gap") : t("Points"),
      (row) => <b>{signed(row.difference, metric)}</b>,
      "number",
    ],
    [
      "",
      (row) => (
        <Interval
          value={row.difference}
          interval={row.interval}
          range={[-widest, widest]}
          token={row.significant ? "good" : "edge"}
        />
      ),
      "plot",
    ],
    [t("95% interval"), (row) => signedSpan(row.interval, metric), "number"],
    ...testColumns(),
  ];
}

export function Pairs({ report }: { report: Report }) {
  const pairs = report.pairs.filter((pair) => pair.n);
  const short = shortened(report);
  if (!pairs.length) return null;
  const method = report.stopping
    ? t("These tests allow for stopping early")
    : t("Paired on shared items, and adjusted for the number of pairs (Holm)");
  return (
    <Section title={t("Differences")} tools={<small className="quiet">{method}</small>}>
      <Table
        rows={pairs}
        columns={[
          [t("Pair"), (row) => `${short(row.a)} − ${short(row.b)}`],
          report.warnings.some(({ code }) => code === "unequal_denominators") && [
            t("On shared items"),
            (row) => row.rates?.map((rate) => level(rate, report.metric)).join(" − "),
            "number",
          ],
          ...pairColumns(pairs, report.metric),
        ]}
      />
    </Section>
  );
}

export function Measures({ report }: { report: Report }) {
  const groups = {
    dimensions: t("Measures"),
    capabilities: t("By capability"),
    depths: t("By turn"),
  };
  return Object.entries(groups).map(([field, title]) => {
    const rates = report.models.flatMap((model) =>
      Object.entries(model[field as keyof typeof groups]).map(([name, rate]) => ({
        name,
        model: model.model,
        ...rate,
      })),
    );
    const rows = [...Map.groupBy(rates, (row) => row.name).values()].flat();
    const scale = (row: (typeof rows)[number]) => (row.passed == null ? "mean_score" : "accuracy");
    return (
      rows.length > 0 && (
        <Section key={field} title={title}>
          <Table
            rows={rows}
            columns={[
              ["", (row, at) => (rows[at - 1]?.name === row.name ? "" : row.name)],
              report.models.length > 1 && [t("Model"), (row) => shortened(report)(row.model)],
              [
                "n",
                (row) =>
                  row.passed == null ? count(row.n) : `${count(row.passed)}/${count(row.n)}`,
                "number",
              ],
              [t("Value"), (row) => level(row.value, scale(row)), "number"],
              [
                "",
                (row) => (
                  <Interval
                    value={row.value}
                    interval={row.interval}
                    token={tokenOf(report, row.model)}
                  />
                ),
                "plot",
              ],
              [t("95% interval"), (row) => span(row.interval, scale(row)), "number"],
            ]}
          />
        </Section>
      )
    );
  });
}

export function Slices({ report }: { report: Report }) {
  const labels = report.slices.flatMap((slice) =>
    slice.models.map((_, at) => (at ? "" : (slice.value ?? t("(none)")))),
  );
  return (
    <Table
      rows={report.slices.flatMap((slice) => slice.models)}
      columns={[[report.by ?? "", (_, at) => labels[at]], ...rateColumns(report)]}
    />
  );
}
