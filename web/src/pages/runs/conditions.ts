import { setting, type Value } from "./rows";

export type Condition = { name: string; relation: string; wanted: string };

const FORM = /^([^<>=!]+)(<=|>=|!=|==|=|<|>)(.*)$/s;
const ORDERINGS: Record<string, (value: number, bound: number) => boolean> = {
  "<": (value, bound) => value < bound && !isClose(value, bound),
  "<=": (value, bound) => value < bound || isClose(value, bound),
  ">": (value, bound) => value > bound && !isClose(value, bound),
  ">=": (value, bound) => value > bound || isClose(value, bound),
};

/** As far as a 32-bit float keeps. Whole numbers, such as seeds, are exact. */
const isClose = (a: number, b: number) =>
  a === b || (!Number.isInteger(a) && Math.abs(a - b) <= 1e-7 * Math.abs(a));

/** As `contlab table --where` takes it. A brush filters at each move, with no time to ask. */
export function parse(text: string): Condition | undefined {
  const [name, relation, wanted] = (text.match(FORM) ?? []).slice(1).map((part) => part.trim());
  if (!name || !relation || !wanted) return undefined;
  const lacksNumber = relation in ORDERINGS && typeof setting(wanted) !== "number";
  return lacksNumber ? undefined : { name, relation, wanted };
}

export function holds({ relation, wanted }: Condition): (value: Value) => boolean {
  const ordering = ORDERINGS[relation];
  if (ordering) return (value) => typeof value === "number" && ordering(value, Number(wanted));
  const plain = (text: string) => text.toLowerCase().replaceAll(" ", "");
  const [listed, parts] = [`,${plain(wanted)},`, plain(wanted).split(",").map(setting)];
  // A value may have commas of its own, as [0.9, 0.99] does.
  const isListed = (value: Value) =>
    typeof value === "number"
      ? parts.some((part) => typeof part === "number" && isClose(value, part))
      : (value ? [plain(value)] : ["none", "null"]).some((text) => listed.includes(`,${text},`));
  return (value) => isListed(value) !== (relation === "!=");
}

/** In any letter case, and without its section where that is clear: `lr` for `optim.lr`. */
export function named<Known extends { name: string }>(name: string, known: Known[]) {
  const lower = name.toLowerCase();
  const fitting = [
    known.filter((each) => each.name === name).slice(0, 1),
    known.filter((each) => each.name.toLowerCase() === lower),
    known.filter((each) => each.name.toLowerCase().endsWith(`.${lower}`)),
  ].find((found) => found.length);
  return fitting?.length === 1 ? fitting[0] : undefined;
}
