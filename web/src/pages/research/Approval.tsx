import "./research.css";
import { useQuery } from "@tanstack/react-query";
import { Check, X } from "lucide-react";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { api, client, queries, type Schema } from "../../api/client";
import { refreshViews } from "../../api/live";
import { t } from "../../i18n";
import { runPath } from "../../ui/address";
import { asText } from "../../ui/format";
import { Patch } from "../../ui/Patch";
import { Facts, Problem, singleClick } from "../../ui/parts";
import { useStored } from "../../ui/stored";

// The next change appears where the last one was, and must not take a click meant for that one.
const UNREAD_MILLISECONDS = 1200;
const KEY = ["waiting ideas"];

/** A night proposes without changing any run, so this asks by the clock. */
export const useWaiting = () =>
  useQuery({
    queryKey: KEY,
    refetchInterval: 1500,
    queryFn: async () => (await client.GET("/api/ideas/waiting")).data ?? [],
  }).data;

export function Approvals({ of }: { of: Schema["Waiting"][] | undefined }) {
  return of?.map((each) => <Approval key={`${each.run_id} ${each.idea.number}`} of={each} />);
}

function Approval({ of: { run_id: id, name, idea, is_live } }: { of: Schema["Waiting"] }) {
  const { number } = idea;
  const [note, setNote] = useStored(`note ${id} ${number}`, "");
  const [isNew, setNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(setNew, UNREAD_MILLISECONDS, false);
    return () => clearTimeout(timer);
  }, []);
  const decide = api.useMutation("post", "/api/research/{id}/ideas/{number}", {
    onSuccess: () => queries.invalidateQueries({ queryKey: KEY }).then(refreshViews),
  });
  const choice = (approve: boolean) => ({
    disabled: isNew || decide.isPending || decide.isSuccess,
    onClick: singleClick(() =>
      decide.mutate({
        params: { path: { id, number } },
        body: { approve, note: approve ? "" : note },
      }),
    ),
  });
  const title = t("Proposal {number} waits for you", { number });
  return (
    <article className="card stack approval" aria-label={title}>
      <div className="row">
        <b>{title}</b>
        <span className="chip quiet">
          {idea.source === "agent" ? t("by the agent") : t("by the search")}
        </span>
        <span className="grow" />
        <Link href={runPath({ run_id: id, kind: "research" })}>{name}</Link>
      </div>
      <p className="text" dir="auto">
        {idea.message}
      </p>
      {idea.rationale && <p className="quiet text">{idea.rationale}</p>}
      {Object.keys(idea.params).length > 0 && (
        <Facts
          of={Object.entries(idea.params).map(([name, value]) => [
            name,
            `${asText(idea.before[name])} → ${value}`,
          ])}
        />
      )}
      {idea.diff && <Patch text={idea.diff} />}
      <div className="row">
        <button type="button" className="primary" {...choice(true)}>
          <Check />
          {t("Approve and run")}
        </button>
        <button type="button" {...choice(false)}>
          <X />
          {t("Reject")}
        </button>
        <input
          className="grow"
          value={note}
          maxLength={2000}
          onChange={(event) => setNote(event.target.value)}
          aria-label={t("Why you reject it. The agent is told.")}
          placeholder={t("Why you reject it. The agent is told.")}
        />
      </div>
      <small className="quiet">
        {t("It runs on a copy, and takes a few runs of the budget.")}{" "}
        {!is_live && t("The research is not running: resume it once you have decided.")}
      </small>
      <Problem error={decide.error} />
    </article>
  );
}
