import { api, withId } from "../../api/client";
import type { Run } from "../../api/live";
import { t } from "../../i18n";
import { Diagram } from "../../ui/Diagram";
import { shortId } from "../../ui/format";
import { Problem } from "../../ui/parts";

const TOKENS: Record<string, string> = { run: "accent", finding: "warn", intervention: "good" };

export function GraphOf({ run }: { run: Run }) {
  const { data: edges, error } = api.useQuery("get", "/api/runs/{id}/graph", withId(run.run_id));
  if (!edges?.length)
    return edges ? (
      <p className="quiet">{t("Nothing is linked to this run yet.")}</p>
    ) : (
      <Problem error={error} />
    );
  const nodes = new Map(
    edges.flatMap(({ start, end }) => [start, end]).map((node) => [node.id, node]),
  );
  const boxes = [...nodes.values()].map(({ id, kind, title }) => ({
    id,
    token: TOKENS[kind],
    title: kind === "finding" ? (id.split("/")[1] ?? "") : title,
    caption: kind === "run" ? shortId(id) : kind,
  }));
  const links = edges.map(({ start, end, relation }) => ({
    from: start.id,
    to: end.id,
    label: relation,
  }));
  return (
    <Diagram
      boxes={boxes}
      links={links}
      label={t("How this run, its findings and their sources are linked")}
    />
  );
}
