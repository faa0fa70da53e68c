import { X } from "lucide-react";
import { useEffect } from "react";
import { Link, useLocation } from "wouter";
import { type Run, useLab } from "../api/live";
import { t } from "../i18n";
import { runPath } from "../ui/address";
import { shortId } from "../ui/format";
import { runName } from "../ui/parts";
import { useStored } from "../ui/stored";

const MOST = 8;

/** Keeps the open tab in sight, also when a panel takes some of the strip's room. */
function reveal(tab: HTMLElement) {
  const sizes = new ResizeObserver(() => tab.scrollIntoView({ block: "nearest" }));
  sizes.observe(tab.parentElement ?? tab);
  return () => sizes.disconnect();
}

export function Tabs({ open }: { open: Run | undefined }) {
  const [ids, setIds] = useStored<string[]>("tabs", []);
  const [, go] = useLocation();
  const { byId } = useLab();
  const id = open?.run_id;
  // Only a visit opens a tab, so that closing one does not open it again.
  useEffect(() => {
    if (id && !ids.includes(id)) setIds([...ids, id].slice(-MOST));
  }, [id]);
  const runs = ids.flatMap((each) => byId.get(each) ?? []);
  const close = (run: Run) => {
    const left = runs.filter((each) => each !== run);
    const last = left.at(-1);
    setIds(ids.filter((each) => each !== run.run_id));
    if (run === open) go(last ? runPath(last) : "/runs");
  };
  if (!runs.length) return null;
  return (
    <nav className="tabs" aria-label={t("Open runs")}>
      {runs.map((run) => (
        <span key={run.run_id} ref={run === open ? reveal : undefined} title={runName(run)}>
          <Link
            href={runPath(run)}
            className="clip"
            aria-current={run === open ? "page" : undefined}
          >
            {runName(run)} <small className="quiet">{shortId(run.run_id)}</small>
          </Link>
          <button
            type="button"
            className="plain"
            aria-label={t("Close {name}", { name: run.name })}
            onClick={() => close(run)}
          >
            <X />
          </button>
        </span>
      ))}
    </nav>
  );
}
