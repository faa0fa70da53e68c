import type { Schema } from "../../api/client";
import { t } from "../../i18n";
import { dollars, figure } from "../../ui/format";

export type Entry = Schema["Entry"];
export type Confirmation = Schema["Confirmation"];
export type Standing = Confirmation["changes"][number]["verdict"];

/** A keep rests on few runs, so it is provisional until `confirm` has given it a standing. */
export function verdictOf(verdict: Entry["verdict"] | Standing): [name: string, tone: string] {
  const all: Record<typeof verdict, [string, string]> = {
    kept: [t("kept for now"), "busy"],
    dropped: [t("dropped"), "quiet"],
    failed: [t("failed"), "bad"],
    refused: [t("refused"), "warn"],
    confirmed: [t("confirmed"), "good"],
    unproven: [t("unproven"), "warn"],
    removed: [t("removed"), "quiet"],
  };
  return all[verdict];
}

export const gain = (value: number | null | undefined) =>
  value == null ? "" : (value < 0 ? "−" : value > 0 ? "+" : "") + figure(Math.abs(value));

export const gainSpan = (interval: number[] | null | undefined) =>
  interval?.map(gain).join(" … ") ?? "";

function duration(seconds: number) {
  if (seconds >= 3600) return t("{count} h", { count: figure(seconds / 3600, 2) });
  if (seconds >= 60) return t("{count} min", { count: figure(seconds / 60, 2) });
  return t("{count} s", { count: Math.round(seconds) });
}

export const amounts = ({ runs, seconds, cost }: Schema["Budget"]) =>
  [
    runs != null && t("{count} runs", { count: runs }),
    seconds != null && duration(seconds),
    cost && dollars(cost),
  ]
    .filter(Boolean)
    .join(", ");

export const charges = (runtime: string) =>
  runtime === "rules"
    ? t("It calls no model.")
    : t("It asks {runtime}, which may charge.", { runtime });
