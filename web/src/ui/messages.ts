import { t } from "../i18n";

/** What the page calls the options that it has a control for. */
const controls = (): Record<string, string> => ({
  budget: t("Budget"),
  concurrency: t("Calls at once"),
  context: t("Context"),
  count: t("Problems"),
  folder: t("Folder on the host"),
  goal: t("Goal"),
  gpus: "GPU",
  input: t("Input column"),
  judge: t("Judge model"),
  limit: t("Items"),
  m: t("Model"),
  "max-cost": t("Most to spend, $"),
  "max-tokens": t("Token cap"),
  metric: t("Metric"),
  models: t("Models"),
  port: t("Port"),
  prompt: t("Prompt, built from columns"),
  "quality-floor": t("Quality floor, 0 to 1"),
  rubric: t("Rubric"),
  runtime: t("Runtime"),
  sample: t("A random sample of prompts"),
  samples: t("Samples"),
  shots: t("Solved examples"),
  system: t("System prompt"),
  target: t("Target column"),
  temperature: t("Temperature"),
  timeout: t("Seconds to wait"),
  tools: t("Tool calls"),
  "until-decided": t("Stop as soon as the answer is known"),
  verifier: t("Verifier"),
});

/** What does a command's job in the page. */
const commands = (): Record<string, string> => ({
  "cohort save": t("Save as cohort"),
  compare: t("Compare"),
  confirm: t("Confirm"),
  continue: t("Run again"),
  "deploy install": t("Install"),
  "deploy logs": t("Log"),
  "deploy measure": t("Measure"),
  "deploy remove": t("Remove"),
  "deploy start": t("Start"),
  "deploy stop": t("Stop"),
  failures: t("Failures"),
  lineage: t("Trace"),
  logs: t("Output"),
  rescore: t("Rescore"),
  research: t("Start research"),
  resume: t("Resume"),
  review: t("Review this run"),
  runs: t("Runs"),
  show: t("Slices"),
});

/** Advice that no renaming would make true in the page, and a validator's own wording. */
const rewrites = (): [RegExp, string][] => [
  [
    /Add --allow-code if you accept that\./,
    t("The page never runs such code. Copy the command from Compare, and run it in a terminal."),
  ],
  [/in the environment, or in a \.env file in this folder/, "in Settings"],
  [/gets one only through --api-key-env/, "gets one once it is saved as an endpoint in Settings"],
  [/pass a key with --api-key-env/, "save the address and its key as an endpoint in Settings"],
  [/add --runtime codex or --runtime claude/, "choose codex or claude below"],
  [/`contlab doctor` says how/, "the list above the message box says how"],
  [/add --runtime codex, claude or a model/, "set “Runtime” to codex, claude or a model"],
  [/with --limit (\d+)/, "with “Items” at $1"],
  [/To gate on that, or to list its items, add --metric .*/, "Click a metric to list its items."],
  [/Leave the flag out/, "Leave it empty"],
  [/with -m, or give --variants/, "under “Models”"],
  [/\b(Input|String|List|Value) should (be|have) /g, "it must $2 "],
  [/\bbe a valid integer[^.]*/g, "be a whole number"],
  [/\bbe a valid (\w+)[^.]*/g, "be a $1"],
  [/greater than or equal to/g, "at least"],
  [/less than or equal to/g, "at most"],
  [/ after validation/g, ""],
  [/\bField required/g, "it is needed"],
  [/\bValue error, /g, ""],
  [/\bExtra inputs are not permitted/g, "the server does not know it"],
];

const COMMAND = /`contlab ([^`]+)`/g;
const FIELD = /(?<=^|\. )([a-z_]+)(?:\.\S+)?(?=: (?:it|the server) )/g;
const FLAG = /(?<=^|[\s(`])(?:--([a-z][a-z-]*)|-(m))(?![\w-])/g;

/** Why a result is as it is. Only an error's reason is ours; a verdict's may quote the reply. */
export const reasonFor = (status: string, reason: string) =>
  status === "error" ? inPageTerms(reason) : reason;

/** The server words its messages for the command line. This names the page's controls instead. */
export function inPageTerms(message: string) {
  const [named, elsewhere] = [controls(), new Set<string>()];
  const quoted = (name: string) => `“${named[name] ?? name.replaceAll("-", " ")}”`;
  const text = rewrites()
    .reduce((made, [from, to]) => made.replace(from, to), message)
    .replace(COMMAND, (_, line: string) => {
      const known = Object.entries(commands()).find(([words]) =>
        `${line} `.startsWith(`${words} `),
      );
      const verifier = line.match(/--verifier (\w+)$/)?.[1];
      if (verifier) return `“${t("Rescore with {verifier}", { verifier })}”`;
      return known ? `“${known[1]}”` : `\`contlab ${line.replace(/ -.*/, "")}\``;
    })
    .replace(FIELD, (_, name: string) => quoted(name.replaceAll("_", "-")))
    .replace(FLAG, (_, long?: string, short?: string) => {
      const name = long ?? short ?? "";
      if (!(name in named)) elsewhere.add(quoted(name));
      return quoted(name);
    });
  const names = [...elsewhere].join(", ");
  return names ? `${text} ${t("Only a terminal can set {names}.", { names })}` : text;
}
