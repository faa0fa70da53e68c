import { useMutation, useQuery } from "@tanstack/react-query";
import { queries, type Schema, streamed } from "../../api/client";
import { type Run, refreshLab, refreshViews } from "../../api/live";
import { t } from "../../i18n";

export type RuntimeEvent = Schema["RuntimeEvent"];
type Ask = { checkpoint?: string; message?: string; runtime?: string; metric?: string };
type Streamed =
  | ({ type: "runtime_event" } & RuntimeEvent)
  | { type: "result" }
  | { type: "error"; detail: string };

/** The events of the turn that this tab is taking on a run, or null between turns. */
export const useLiveEvents = (run: Run) =>
  useQuery<RuntimeEvent[] | null>({
    queryKey: ["turn", run.run_id],
    queryFn: () => null,
    enabled: false,
  }).data ?? null;

/** `take` does nothing during a turn, and resolves to whether it was answered. */
export function useTurn(run: Run) {
  const key = ["turn", run.run_id];
  const show = (events: RuntimeEvent[] | null) => queries.setQueryData(key, events);
  const { mutateAsync, error } = useMutation({
    mutationFn: async ({ checkpoint, ...body }: Ask) => {
      const path = checkpoint
        ? `/api/checkpoints/${checkpoint}/resume/stream`
        : `/api/runs/${run.run_id}/review/stream`;
      const events: RuntimeEvent[] = [];
      for await (const record of streamed<Streamed>(path, body)) {
        if (record.type === "result") return;
        if (record.type === "error") throw new Error(record.detail);
        events.push(record);
        show([...events]);
      }
      throw new Error(t("No answer came. Send it again."));
    },
  });
  const take = async (ask: Ask) => {
    if (queries.getQueryData(key)) return false;
    show([]);
    const answered = await mutateAsync(ask).then(
      () => true,
      () => false,
    );
    await refreshLab();
    await refreshViews();
    show(null);
    return answered;
  };
  return { take, error, busy: !!useLiveEvents(run) };
}
