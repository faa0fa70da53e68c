import { useCallback } from "react";
import { t } from "../../i18n";
import { figure } from "../../ui/format";
import { Plot, type Plotting } from "../../ui/Plot";
import { type Entry, verdictOf } from "./words";

export type Step = Pick<Entry, "number" | "verdict" | "message" | "value" | "best"> & { x: number };
type Look = {
  steps: Step[];
  start: { x: number; best: number | null };
  noise: number | null;
  metric: string;
  direction: string | null | undefined;
  xLabel: string;
};

const PAINT: Record<string, string> = { kept: "var(--accent)", dropped: "var(--quiet)" };

/** Each idea's value, and the head's with the noise around it. */
export function Progress(look: Look) {
  const content = JSON.stringify(look);
  const draw = useCallback((Plot: Plotting) => drawn(Plot, JSON.parse(content)), [content]);
  const { metric, direction } = look;
  const title =
    direction === "max"
      ? t("{metric} of each idea, where higher is better", { metric })
      : t("{metric} of each idea, where lower is better", { metric });
  return <Plot title={title} draw={draw} />;
}

/** One idea that blew up would flatten the rest, so the scale reaches only so far past the head. */
function rangeOf(heads: number[], values: number[], noise: number): [number, number] {
  const near = heads.length ? heads : values;
  const [least, most] = [Math.min(...near) - noise, Math.max(...near) + noise];
  const reach = 2 * (most - least) || Infinity;
  const shown = [least, most, ...values.filter((v) => v > least - reach && v < most + reach)];
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  const margin = (high - low || Math.abs(high) || 1) / 10;
  return [low - margin, high + margin];
}

function drawn(Plot: Plotting, { steps, start, metric, direction, xLabel, ...look }: Look) {
  const noise = look.noise ?? 0;
  const heads = [start, ...steps].flatMap(({ x, best }) => (best == null ? [] : [{ x, best }]));
  const values = steps.flatMap((step) => step.value ?? []);
  const [low, high] = rangeOf(
    heads.map((head) => head.best),
    values,
    noise,
  );
  const worst = direction === "max" ? low : high;
  const y = (step: Step) => Math.min(high, Math.max(low, step.value ?? worst));
  const isOff = (step: Step) => step.value != null && y(step) !== step.value;
  const title = (step: Step) =>
    `${step.number}. ${step.message}\n${verdictOf(step.verdict)[0]}: ${figure(step.value)}`;
  const paint = (step: Step) => PAINT[step.verdict] ?? "var(--bad)";
  const entries: [text: string, fill: string, isUsed: boolean][] = [
    [`▬ ${noise ? t("best code so far ± noise") : t("best code so far")}`, "var(--accent)", true],
    [`● ${t("kept at the time")}`, "var(--accent)", steps.some((step) => step.verdict === "kept")],
    [`○ ${t("dropped")}`, "var(--quiet)", steps.some((step) => step.verdict === "dropped")],
    [`× ${t("no value")}`, "var(--bad)", values.length < steps.length],
    [`△ ${t("off the scale")}`, "var(--quiet)", steps.some(isOff)],
  ];
  const key = entries.filter(([, , isUsed]) => isUsed);
  const areWhole = steps.every((step) => Number.isInteger(step.x));
  return {
    height: 300,
    marginTop: 50,
    marginLeft: 56,
    marginBottom: 36,
    x: {
      label: xLabel,
      inset: 10,
      ...(areWhole &&
        steps.length < 16 && { interval: 1, type: "linear" as const, tickFormat: "d" }),
    },
    y: { label: metric, labelArrow: false, domain: [low, high], grid: true, ticks: 6 },
    marks: [
      Plot.areaY(heads, {
        x: "x",
        y1: (head) => head.best - noise,
        y2: (head) => head.best + noise,
        curve: "step-after",
        fill: "var(--accent)",
        fillOpacity: 0.14,
      }),
      Plot.lineY(heads, { x: "x", y: "best", curve: "step-after", stroke: "var(--accent)" }),
      Plot.ruleY(steps.some((step) => y(step) === worst) ? [worst] : [], {
        strokeDasharray: "2 4",
        strokeOpacity: 0.5,
      }),
      Plot.dot(steps, {
        x: "x",
        y,
        r: 4,
        symbol: (step: Step) =>
          step.value == null ? "times" : isOff(step) ? "triangle" : "circle",
        stroke: paint,
        fill: (step) => (step.verdict === "kept" ? paint(step) : "var(--page)"),
        title,
        tip: true,
      }),
      ...key.map(([text, fill], at) =>
        Plot.text([text], {
          frameAnchor: "top-right",
          textAnchor: "start",
          dx: -key.slice(at).reduce((width, [each]) => width + Math.max(112, 7 * each.length), 0),
          dy: -42,
          fill,
        }),
      ),
    ],
  };
}
