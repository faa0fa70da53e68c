import { expect, test } from "vitest";
import { axisOf } from "./axes";
import { holds, named, parse } from "./conditions";
import cases from "./conditions.cases.json";
import { setting, type Value } from "./rows";

function kept(conditions: string[], values: Value[]) {
  const tests = conditions.map((text) => {
    const condition = parse(text);
    if (!condition) throw new Error(text);
    return holds(condition);
  });
  return values.filter((value) => tests.every((passes) => passes(value)));
}

// The tests of `contlab table --where` read the same cases, so the two cannot drift apart.
test.each<[string, number[]]>(Object.entries(cases.kept))("%s", (text, places) => {
  const values = cases.values.map(setting);
  expect(kept([text], values)).toEqual(places.map((at) => values[at]));
});

test("what is no condition, or names two things, is refused", () => {
  expect(["lr", "lr=", "=1", "lr<low"].flatMap((text) => parse(text) ?? [])).toEqual([]);
  const known = ["optim.lr", "a.size", "b.size"].map((name) => ({ name }));
  expect([named("LR", known)?.name, named("size", known)]).toEqual(["optim.lr", undefined]);
});

const many = (of: (at: number) => Value) => Array.from({ length: 31 }, (_, at) => of(at));

test.each<[string, Value[]]>([
  ["words", ["sgd", "adam", "[1,2]", 3, undefined]],
  ["a log scale", many((at) => 10 ** (-at / 5))],
  ["a narrow range", many((at) => 0.99 + at * 1e-6)],
  ["negative numbers, and a gap", [...many((at) => at - 20), undefined]],
])("a brush keeps the lines that pass through it: %s", (_, values) => {
  const { place, between } = axisOf("x", values, false);
  for (const [low, high] of [
    [0.35, 0.78],
    [0.55, 1.02],
    [-0.02, 0.05],
  ] as const)
    expect(kept(between(low, high), values)).toEqual(
      values.filter((value) => place(value) >= low && place(value) <= high),
    );
});
