import "./agent.css";
import { SendHorizontal } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, type Schema, withId } from "../../api/client";
import { type Run, useLab, viewsLoaded } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { shortId } from "../../ui/format";
import { Problem, Sentence, singleClick } from "../../ui/parts";
import { useStored } from "../../ui/stored";
import { Events } from "./Evidence";
import { useReview } from "./Findings";
import { FollowUps } from "./FollowUps";
import { Inspector } from "./Inspector";
import { Turn } from "./Turn";
import { useLiveEvents, useTurn } from "./useTurn";

export function AgentPanel({ run }: { run: Run }) {
  const [tab, setTab] = useParam("panel");
  const [enabled, enable] = useState(false);
  useEffect(() => {
    viewsLoaded().then(() => enable(true));
  }, []);
  const { data: lineage, error } = api.useQuery(
    "get",
    "/api/runs/{id}/lineage",
    withId(run.run_id),
    { enabled },
  );
  return (
    <aside className="side agent" aria-label={t("Agent")}>
      <div className="row">
        <h2 className="grow">{t("Agent")}</h2>
        <button type="button" className="chip" aria-pressed={!tab} onClick={() => setTab("")}>
          {t("Chat")}
        </button>
        <button
          type="button"
          className="chip"
          aria-pressed={!!tab}
          onClick={() => setTab("lineage")}
        >
          {t("Lineage")}
        </button>
      </div>
      <Problem error={error} />
      {lineage &&
        (tab ? (
          <Inspector lineage={lineage} />
        ) : (
          <Chat run={run} history={lineage.history.filter((each) => each.run_id === run.run_id)} />
        ))}
    </aside>
  );
}

function Chat({ run, history }: { run: Run; history: Schema["HistoryEntry"][] }) {
  const review = useReview(run).data;
  const live = useLiveEvents(run);
  const [from, setFrom] = useState<string>();
  const end = useRef<HTMLDivElement>(null);
  const shown = history.filter((entry) => !(live && entry.type === "running"));
  const growth = shown.length + (live?.length ?? 0);
  useEffect(() => {
    if (growth > 1) end.current?.scrollIntoView({ block: "center" });
  }, [growth]);
  return (
    <>
      <div className="grow scroll stack timeline">
        {!shown.length && !live && (
          <p className="quiet">{t("Ask about this run, or send nothing for a first review.")}</p>
        )}
        {shown.map((entry) => (
          <Turn
            key={entry.checkpoint_id + entry.action?.id}
            run={run}
            entry={entry}
            onBranch={entry.checkpoint_id === review?.checkpoint_id ? undefined : setFrom}
          />
        ))}
        {live && (
          <div className="card" aria-live="polite">
            <Events of={live} />
          </div>
        )}
        <div ref={end} />
        {review && <FollowUps run={run} review={review} />}
      </div>
      {from && (
        <div className="row quiet">
          <small className="grow">{t("Branching from {id}", { id: shortId(from) })}</small>
          <button type="button" className="plain" onClick={() => setFrom(undefined)}>
            {t("Cancel")}
          </button>
        </div>
      )}
      <Composer
        run={run}
        checkpoint={from ?? review?.checkpoint_id}
        onSent={() => setFrom(undefined)}
      />
    </>
  );
}

type ComposerProps = { run: Run; checkpoint?: string; onSent: () => void };

function Composer({ run, checkpoint, onSent }: ComposerProps) {
  const status = api.useQuery("get", "/api/agent/status").data;
  const [message, setMessage] = useStored(`message ${run.run_id}`, "");
  const [chosen, setChosen] = useStored<string | null>("runtime", null);
  const turn = useTurn(run);
  const runtime = chosen ?? status?.default_runtime ?? "";
  const isModel = !!status && !status.runtimes.some((each) => each.name === runtime);
  const send = async () => {
    if (!runtime) return;
    if (!(await turn.take({ checkpoint, message, runtime }))) return;
    setMessage("");
    onSent();
  };
  return (
    <div className="stack composer">
      {status && (
        <details>
          <summary>
            <small>
              {t("Ready: {names} · checkpoints: {checkpoints} · follow-ups: {followUps}", {
                names: status.runtimes
                  .filter((each) => each.ready)
                  .map((each) => each.name)
                  .join(", "),
                checkpoints: status.history.checkpoints,
                followUps: status.history.follow_ups,
              })}
            </small>
          </summary>
          {status.runtimes.map(({ name, detail }) => (
            <p key={name}>
              <small>
                <b>{name}</b> <Sentence text={detail} />
              </small>
            </p>
          ))}
          <small className="quiet">{status.action_kinds.join(", ")}</small>
        </details>
      )}
      <textarea
        rows={2}
        value={message}
        aria-label={t("Message")}
        placeholder={t("Ask why, or say what to try")}
        onChange={(event) => setMessage(event.target.value)}
        readOnly={turn.busy}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          if (message.trim()) send();
        }}
      />
      {isModel && (
        <input
          aria-label={t("Model")}
          placeholder="ollama/NAME"
          value={runtime}
          onChange={(event) => setChosen(event.target.value)}
        />
      )}
      <div className="row">
        <select
          className="grow"
          aria-label={t("Runtime")}
          value={isModel ? "" : runtime}
          onChange={(event) => setChosen(event.target.value)}
        >
          {status?.runtimes.map(({ name, ready }) => (
            <option key={name} disabled={!ready}>
              {name}
            </option>
          ))}
          <option value="">{t("Another model…")}</option>
        </select>
        <StopTurn run={run} />
        <button
          type="button"
          className="primary"
          disabled={turn.busy || !runtime}
          onClick={singleClick(send)}
        >
          <SendHorizontal />
          {t("Send")}
        </button>
      </div>
      <Problem error={turn.error} />
    </div>
  );
}

function StopTurn({ run }: { run: Run }) {
  const { jobs, byId } = useLab();
  const cancel = api.useMutation("post", "/api/jobs/{id}/cancel");
  const isTurn = (id: string) =>
    byId.get(id)?.kind === "review" && byId.get(id)?.parent_id === run.run_id;
  const job = jobs.find((each) => each.state === "running" && each.run_ids.some(isTurn));
  if (!job) return null;
  return (
    <button type="button" onClick={singleClick(() => cancel.mutate(withId(job.job_id)))}>
      {t("Stop")}
    </button>
  );
}
