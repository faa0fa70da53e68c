import "./runs.css";
import { useLocation } from "wouter";
import { client, type Schema } from "../../api/client";
import { refreshLab, useLab } from "../../api/live";
import { t } from "../../i18n";
import { DropZone } from "../../ui/DropZone";
import { count } from "../../ui/format";
import { Command, Heading } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { RunsTable } from "./RunsTable";

export function RunsPage() {
  const { runs, workspace } = useLab();
  if (!runs.length) return <Welcome />;
  return (
    <div className="page wide">
      <Heading
        title={t("Runs")}
        about={t("{count} in {workspace}", { count: count(runs.length), workspace })}
      />
      <RunsTable runs={runs} />
      <Intake />
    </div>
  );
}

export function Intake() {
  const [, go] = useLocation();
  const open = async ({ run_id, dataset }: Schema["Opened"]) => {
    await refreshLab();
    go(run_id ? `/runs/${run_id}` : `/compare?${new URLSearchParams({ dataset: dataset ?? "" })}`);
  };
  return <DropZone label={t("Drop a log, a run's folder, a sweep or a dataset")} onOpened={open} />;
}

export function Welcome() {
  return (
    <div className="page welcome">
      <Heading
        title={t("Run it, learn why, and continue")}
        about={t("This lab is empty. Start with the demo, or with a file of your own.")}
      />
      <div className="halves" style={{ alignItems: "stretch" }}>
        <div className="card stack">
          <p>
            {t(
              "The demo trains a small network and mends its overfitting, then compares two small real models on this CPU. It needs no key, and downloads 1 GB once.",
            )}
          </p>
          <Spend
            primary
            label={t("Run the demo")}
            opens="last"
            start={() => client.POST("/api/demo")}
          />
        </div>
        <Intake />
      </div>
      <div className="stack">
        <p className="quiet">
          {t("Runs that you start in a terminal appear here as they happen.")}
        </p>
        <Command words={["review", "path/to/last-night"]} />
      </div>
    </div>
  );
}
