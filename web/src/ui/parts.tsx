import { Check, CircleAlert, Copy, TriangleAlert, X } from "lucide-react";
import { Dialog } from "radix-ui";
import { type MouseEvent, type ReactNode, useState } from "react";
import { t } from "../i18n";
import { shellWords } from "./format";
import { inPageTerms } from "./messages";

type Children = { children?: ReactNode };

/** The second click of a double click is no decision. */
export const singleClick = (act: () => void) => (event: MouseEvent) => {
  if (event.detail < 2) act();
};

export function Heading({
  title,
  about,
  children,
}: Children & { title: string; about?: ReactNode }) {
  return (
    <header className="row">
      <div className="grow" style={{ flexBasis: 400 }}>
        <h1>{title}</h1>
        <div className="row quiet">{about}</div>
      </div>
      {children && <div className="row">{children}</div>}
    </header>
  );
}

export function Section({
  title,
  tools,
  children,
}: Children & { title: string; tools?: ReactNode }) {
  return (
    <section className="stack" aria-label={title}>
      <div className="row">
        <h2 className="grow" style={{ minWidth: "max-content" }}>
          {title}
        </h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

export function Field({ label, hint, children }: Children & { label: string; hint?: ReactNode }) {
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label className="field">
        <span>{label}</span>
        {children}
      </label>
      {hint && <small className="quiet">{hint}</small>}
    </div>
  );
}

export function Toggle(props: {
  label: string;
  checked: boolean;
  onChange: (on: boolean) => void;
}) {
  return (
    <label className="row" style={{ flexWrap: "nowrap" }}>
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      {props.label}
    </label>
  );
}

export function Options({ of }: { of: readonly string[] | undefined }) {
  return of?.map((value) => <option key={value}>{value}</option>);
}

/** The one way to show an error. `verbatim` is for the words of the user's own program. */
export function Problem({ error, verbatim }: { error: unknown; verbatim?: boolean }) {
  if (!error) return null;
  const text = error instanceof Error ? error.message : String(error);
  return (
    <p className="notice bad" role="alert">
      <CircleAlert />
      {verbatim ? text : <Sentence text={text} />}
    </p>
  );
}

export function Waiting({ error }: { error: unknown }) {
  return (
    <div className="page">
      {error ? <Problem error={error} /> : <p className="quiet">{t("Loading…")}</p>}
    </div>
  );
}

/** A message of the server's, which puts code between backticks. */
export function Sentence({ text }: { text: string }) {
  const parts = inPageTerms(text).split(/`([^`]+)`/);
  return <span>{parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</span>;
}

export function Warnings({ of }: { of: { message: string }[] }) {
  return of.map(({ message }) => (
    <p className="notice" key={message}>
      <TriangleAlert className="warn" />
      <Sentence text={message} />
    </p>
  ));
}

export function Facts({ of }: { of: [string, ReactNode][] }) {
  const given = of.filter(([, value]) => value != null && value !== "");
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name} style={{ display: "contents" }}>
          <dt>{name}</dt>
          <dd dir="auto">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function CopyButton({ text, label }: { text: string; label?: string }) {
  const [copied, setCopied] = useState<string>();
  return (
    <button
      type="button"
      className={label ? "" : "plain"}
      aria-label={label ?? t("Copy")}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
    >
      {copied === text ? <Check /> : <Copy />}
      {label}
    </button>
  );
}

export function Command({ words }: { words: string[] }) {
  const line = shellWords(["contlab", ...words]);
  return (
    <div className="well command">
      <code className="grow text">{line}</code>
      <CopyButton text={line} />
    </div>
  );
}

export function Overlay({
  title,
  onClose,
  narrow,
  children,
}: Children & { title: string; onClose: () => void; narrow?: boolean }) {
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Overlay className="veil" />
        <Dialog.Content
          className={narrow ? "dialog narrow stack" : "dialog stack"}
          aria-describedby={undefined}
          // A question must outlast the second click of the double click that opened it.
          onPointerDownOutside={(event) => narrow && event.preventDefault()}
        >
          <div className="row">
            <Dialog.Title className="grow">{title}</Dialog.Title>
            <Dialog.Close className="plain" aria-label={t("Close")}>
              <X />
            </Dialog.Close>
          </div>
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

const TONES: Record<string, string> = {
  done: "good",
  running: "busy",
  queued: "busy",
  failed: "bad",
  rejected: "bad",
  pruned: "quiet",
};

export function stateName(state: string) {
  const names: Record<string, string> = {
    queued: t("queued"),
    running: t("running"),
    done: t("done"),
    failed: t("failed"),
    cancelled: t("cancelled"),
    pruned: t("stopped early"),
    stopped: t("stopped"),
    interrupted: t("interrupted"),
    rejected: t("rejected"),
    pending: t("pending"),
    dismissed: t("dismissed"),
  };
  return names[state] ?? state;
}

export function kindName(kind: string) {
  const names: Record<string, string> = {
    training: t("training"),
    sweep: t("sweep"),
    line: t("code changes"),
    research: t("research"),
    compare: t("comparison"),
    rescore: t("rescore"),
    cohort: t("cohort"),
    study: t("study"),
    vote: t("vote"),
    evolve: t("prompt search"),
    deploy: t("deployment"),
  };
  return names[kind] ?? kind;
}

export const runName = (run: { name: string; kind: string }) => run.name || kindName(run.kind);

export function Dot({ state }: { state: string }) {
  return (
    <span className={`dot ${TONES[state] ?? "warn"}`} role="img" aria-label={stateName(state)} />
  );
}

export function State({ of }: { of: string }) {
  return <span className={`chip ${TONES[of] ?? "warn"}`}>{stateName(of)}</span>;
}
