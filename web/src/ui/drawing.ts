import uPlot from "uplot";
import { colourOf, SERIES, seriesToken } from "../theme/colours";
import { figure } from "./format";
import { logRange, logTicks, type Range } from "./scales";

export type Curve = {
  label: string;
  steps: number[];
  values: (number | null)[];
  /** Its place in the palette, so that it keeps its colour while others come and go. */
  colour?: number;
  dashed?: boolean;
  /** Drawn against the right axis. */
  right?: boolean;
  best?: { step: number; value: number; label?: string };
};

export type Look = {
  title: string;
  curves: Curve[];
  xLabel: string;
  yLabel: string;
  rightLabel?: string;
  marks?: { step: number; label: string }[];
  log?: boolean;
  smoothing?: number;
  range?: Range;
};

/** The theme, and how many times larger than on the screen. */
export type Pen = { scheme: string; scale: number };

export const font = (size: number, weight = 400) =>
  `${weight} ${size}px "Inter Variable", sans-serif`;

/** Once the colours run out, they come round again in another dash. */
export function strokeOf(curve: Curve, at: number) {
  const place = curve.colour ?? at;
  const dashes = [[], [8, 3], [2, 3], [8, 3, 2, 3]];
  const dash = curve.dashed ? [5, 4] : (dashes[Math.floor(place / SERIES) % dashes.length] ?? []);
  return { token: seriesToken(place), dash };
}

export const dataOf = (look: Look) =>
  uPlot.join(look.curves.map((curve) => [curve.steps, plotted(curve.values, look)]));

function plotted(values: (number | null)[], { log, smoothing = 0 }: Look) {
  let mean: number | undefined;
  return values.map((value) => {
    if (value === null || (log && value <= 0)) return null;
    mean = smoothing * (mean ?? value) + (1 - smoothing) * value;
    return mean;
  });
}

export function optionsOf(look: Look, pen: Pen): Omit<uPlot.Options, "width" | "height"> {
  const { scheme, scale } = pen;
  const axis = (label: string, size: number, grid = true): uPlot.Axis => ({
    label,
    labelFont: font(12 * scale, 500),
    labelSize: 18 * scale,
    size: size * scale,
    gap: 5 * scale,
    stroke: colourOf("quiet", scheme),
    font: font(11 * scale),
    grid: { show: grid, stroke: colourOf("line", scheme), width: scale },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => figure(Number(tick.toPrecision(12)), 6)),
  });
  const logAxis: uPlot.Axis = {
    splits: (_, __, least, most) => logTicks(least, most),
    filter: (_, ticks) => ticks,
  };
  const upright = { space: 36 * scale, ...(look.log && logAxis) };
  const room = { pad: 0.1, soft: 0, mode: 3 } as const;
  const y: uPlot.Scale = look.log
    ? { distr: 3, range: (_, a, b) => logRange(a, b) }
    : { range: { min: room, max: room } };
  const hasRight = look.curves.some((curve) => curve.right);
  const areWhole = look.curves.every((curve) => curve.steps.every(Number.isInteger));
  const wholeSteps = Array.from({ length: 15 }, (_, p) => [1, 2, 5].map((d) => d * 10 ** p)).flat();
  const value = (_: uPlot, at: number | null) => (at == null ? "" : figure(at));
  return {
    padding: [14 * scale, hasRight ? 0 : 26 * scale, 0, 0],
    scales: { x: { time: false, range: look.range }, y, right: { ...y } },
    axes: [
      { ...axis(look.xLabel, 22), space: 70 * scale, ...(areWhole && { incrs: wholeSteps }) },
      { ...axis(look.yLabel, 52), ...upright },
      ...(hasRight
        ? [{ ...axis(look.rightLabel ?? "", 52, false), ...upright, scale: "right", side: 1 }]
        : []),
    ],
    series: [
      { label: look.xLabel, value },
      ...look.curves.map((curve, at) => {
        const { token, dash } = strokeOf(curve, at);
        return {
          label: curve.label,
          value,
          scale: curve.right ? "right" : "y",
          width: (look.curves.length > SERIES ? 1.25 : 1.75) * scale,
          dash: dash.map((length) => length * scale * devicePixelRatio),
          stroke: colourOf(token, scheme),
          points: { size: 4 * scale, show: curve.steps.length < 3 },
        };
      }),
    ],
    hooks: { draw: [(plot) => annotate(plot, look, pen)] },
  };
}

/** The marks at steps, and a ring on each curve's best point. */
function annotate(plot: uPlot, look: Look, { scheme, scale }: Pen) {
  const { ctx, bbox } = plot;
  const unit = devicePixelRatio * scale;
  const isShown = (x: number) => x >= bbox.left - 1 && x <= bbox.left + bbox.width + 1;
  const write = (text: string, x: number, y: number, colour: string) => {
    const side = x > bbox.left + bbox.width / 2 ? -1 : 1;
    const halo = { strokeStyle: colourOf("page", scheme), lineWidth: 4 * unit, lineJoin: "round" };
    Object.assign(ctx, halo, { fillStyle: colour, textAlign: side < 0 ? "right" : "left" });
    ctx.setLineDash([]);
    ctx.strokeText(text, x + 8 * unit * side, y);
    ctx.fillText(text, x + 8 * unit * side, y);
  };
  ctx.save();
  Object.assign(ctx, { textBaseline: "middle", font: font(11 * unit, 500) });
  const warn = colourOf("warn", scheme);
  look.marks?.forEach(({ step, label }, at) => {
    const x = plot.valToPos(step, "x", true);
    if (!isShown(x)) return;
    Object.assign(ctx, { strokeStyle: warn, lineWidth: unit });
    ctx.setLineDash([3 * unit, 3 * unit]);
    ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    write(label, x, bbox.top + bbox.height / 4 + 15 * (at % 8) * unit, warn);
  });
  look.curves.forEach((curve, at) => {
    if (!curve.best || !plot.series[at + 1]?.show) return;
    const x = plot.valToPos(curve.best.step, "x", true);
    const y = plot.valToPos(curve.best.value, curve.right ? "right" : "y", true);
    if (!isShown(x) || !(y >= bbox.top - 1 && y <= bbox.top + bbox.height + 1)) return;
    const colour = colourOf(strokeOf(curve, at).token, scheme);
    Object.assign(ctx, { strokeStyle: colour, fillStyle: colourOf("page", scheme) });
    ctx.lineWidth = 2 * unit;
    ctx.setLineDash([]);
    ctx.beginPath();
    ctx.arc(x, y, 4 * unit, 0, 2 * Math.PI);
    ctx.fill();
    ctx.stroke();
    // The best is an extreme, so its outer side is clear of the curve.
    const { value } = curve.best;
    const isHigh = curve.values.every((each) => each === null || each <= value);
    if (curve.best.label) write(curve.best.label, x, y + (isHigh ? -12 : 13) * unit, colour);
  });
  ctx.restore();
}
