import { useQuery } from "@tanstack/react-query";
import { client, queries, type Schema, withId } from "./client";

export type Run = Schema["FeedRun"];
export type Job = Schema["JobStatus"];
type Lab = {
  revision: number;
  workspace: string;
  jobs: Job[];
  byId: Map<string, Run>;
  runs: Run[];
};

const KEY = ["live"];
const EMPTY: Lab = { revision: 0, workspace: "", jobs: [], byId: new Map(), runs: [] };

/** In a large lab, the run in the address comes first, and the list once its view is drawn. */
export const isWhole = (lab: Lab | undefined) => !!lab?.revision;

/** For what is beside the view, and would slow it down. It waits for two seconds at most. */
export async function viewsLoaded() {
  for (let left = 40; left && queries.isFetching({ queryKey: ["get"] }); left--)
    await new Promise((resolve) => setTimeout(resolve, 50));
}

async function poll(): Promise<Lab> {
  const known = queries.getQueryData<Lab>(KEY) ?? EMPTY;
  if (known !== EMPTY && !isWhole(known)) await viewsLoaded();
  const first = known === EMPTY ? location.pathname.split("/").at(-1) : undefined;
  const query = { since: known.revision, first };
  const { data } = await client.GET("/api/live", { params: { query } });
  if (!data) return known;
  const { changes, jobs, workspace } = data;
  const ended = (all: Job[]) => all.filter((job) => job.state !== "running").length;
  const changed = known === EMPTY || changes.revision !== known.revision;
  const isNews = isWhole(known)
    ? changed
    : changes.runs.some((run) => (known.byId.get(run.run_id) ?? run).updated !== run.updated);
  if (known !== EMPTY && (isNews || ended(jobs) !== ended(known.jobs))) refreshViews();
  if (!changed)
    return JSON.stringify(jobs) === JSON.stringify(known.jobs) ? known : { ...known, jobs };
  const byId = new Map(changes.complete ? [] : known.byId);
  // An upload has a folder of its own, which says nothing that its name does not.
  for (const run of changes.runs)
    byId.set(run.run_id, { ...run, name: run.name.replace(/uploads\/[^/]+\//, "") });
  for (const id of changes.removed) byId.delete(id);
  const runs = [...byId.values()].filter((run) => run.kind !== "review");
  runs.sort((a, b) => (a.run_id < b.run_id ? 1 : -1));
  return { revision: changes.revision, workspace, jobs, byId, runs };
}

const options = { queryKey: KEY, queryFn: poll, structuralSharing: false };

/** The one poller. Whatever process changes a run, the views of it are fetched again. */
export const usePolling = () =>
  useQuery({
    ...options,
    refetchInterval: ({ state }) => (state.data && !isWhole(state.data) ? 200 : 1000),
  });
export const useLab = () => useQuery({ ...options, enabled: false }).data ?? EMPTY;
/** Never throws: the poller shows a server that is lost. */
export const refreshLab = () => queries.prefetchQuery(options);
export const refreshViews = () => queries.invalidateQueries({ queryKey: ["get"] });
/** An imported run follows its log while it is open. The poller then brings the change. */
export function useFollowedLog(run: Run | undefined) {
  useQuery({
    queryKey: ["follow", run?.run_id],
    enabled: run?.kind === "training" || run?.kind === "sweep",
    refetchInterval: 3000,
    queryFn: async () =>
      (await client.POST("/api/runs/{id}/refresh", withId(run?.run_id ?? ""))).data,
  });
}

export const isActive = (run: Run) => run.status === "running" || run.status === "queued";
export const whileRunning = (run: Run) => ({
  refetchInterval: isActive(run) ? 1500 : (false as const),
});
