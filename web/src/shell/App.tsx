import "./shell.css";
import { lazy, useEffect } from "react";
import { Group, Panel, Separator, useDefaultLayout } from "react-resizable-panels";
import { useLocation } from "wouter";
import { isSignedOut, Refusal } from "../api/client";
import { isWhole, useFollowedLog, useLab, usePolling } from "../api/live";
import { t } from "../i18n";
import { AgentPanel } from "../pages/agent/AgentPanel";
import { useTheme } from "../theme/colours";
import { Problem } from "../ui/parts";
import { useStored } from "../ui/stored";
import { Explorer } from "./Explorer";
import { Jobs } from "./Jobs";
import { Pages } from "./Pages";
import { SignIn } from "./SignIn";
import { Tabs } from "./Tabs";
import { TopBar } from "./TopBar";

const BallotPage = lazy(() => import("../pages/votes/BallotPage"));
const REVIEWED = ["training", "compare", "rescore", "sweep"];

export function App() {
  const [language] = useStored("language", navigator.language.startsWith("ko") ? "ko" : "en");
  const [theme] = useTheme();
  document.documentElement.lang = language;
  document.documentElement.dataset.theme = theme;
  const vote = location.pathname.match(/^\/ballot\/(.+)/)?.[1];
  return vote ? <BallotPage id={vote} /> : <Workbench key={language} />;
}

function Workbench() {
  const { error, data: lab } = usePolling();
  const [path] = useLocation();
  const run = useLab().byId.get(path.split("/").at(-1) ?? "");
  useFollowedLog(run);
  const [wantsAgent, setWantsAgent] = useStored("agent", innerWidth >= 1280);
  const reviewed = run && REVIEWED.includes(run.kind) ? run : undefined;
  const withAgent = reviewed && wantsAgent;
  const layout = useDefaultLayout({
    id: "panels",
    panelIds: ["explorer", "main", ...(withAgent ? ["agent"] : [])],
    storage: localStorage,
  });
  useEffect(() => {
    document.title = [run?.name, "Continuation Lab"].filter(Boolean).join(" · ");
  }, [run?.name]);
  if (isSignedOut(error)) return <SignIn />;
  const lost =
    error instanceof Refusal
      ? error
      : error && t("The server does not answer. This page will catch up when it is back.");
  return (
    <div className="workbench">
      <TopBar agent={reviewed && { open: wantsAgent, set: setWantsAgent }} />
      {lost && (
        <div className="banner">
          <Problem error={lost} />
        </div>
      )}
      <Group
        className="grow"
        defaultLayout={layout.defaultLayout}
        onLayoutChanged={layout.onLayoutChanged}
      >
        <Panel id="explorer" defaultSize={240} minSize={210} maxSize={420}>
          <aside className="side" aria-label={t("Explorer")}>
            {isWhole(lab) && <Explorer open={run?.run_id} />}
            <Jobs />
          </aside>
        </Panel>
        <Separator className="handle" aria-label={t("Resize the explorer")} />
        <Panel id="main" minSize={400}>
          <div className="middle">
            <Tabs open={run} />
            <main className="grow scroll" key={run?.run_id}>
              {(run || isWhole(lab)) && <Pages run={run} />}
            </main>
          </div>
        </Panel>
        {withAgent && (
          <>
            <Separator className="handle" aria-label={t("Resize the agent panel")} />
            <Panel id="agent" defaultSize={350} minSize={280} maxSize={640}>
              <AgentPanel key={reviewed.run_id} run={reviewed} />
            </Panel>
          </>
        )}
      </Group>
    </div>
  );
}
