import { PanelRight, Search } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { t } from "../i18n";
import { Palette } from "./Palette";
import { modules } from "./routes";

export function TopBar({ agent }: { agent?: { open: boolean; set: (open: boolean) => void } }) {
  const [path] = useLocation();
  const [searching, setSearching] = useState(false);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setSearching((was) => !was);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <header className="topbar">
      <Link href="/" className="brand" aria-label="Continuation Lab">
        <img src="/icon.svg" alt="" width="20" height="20" />
        <span>Continuation Lab</span>
      </Link>
      <nav className="grow" aria-label={t("Pages")}>
        {modules().map(({ path: to, name, Icon, about }) => (
          <Link
            key={to}
            href={to}
            title={about}
            aria-current={`${path}/`.startsWith(`${to}/`) ? "page" : undefined}
          >
            <Icon />
            {name}
          </Link>
        ))}
      </nav>
      <button type="button" className="plain" onClick={() => setSearching(true)}>
        <Search />
        {t("Go to…")}
        <kbd>Ctrl K</kbd>
      </button>
      {agent && (
        <button type="button" aria-pressed={agent.open} onClick={() => agent.set(!agent.open)}>
          <PanelRight />
          {t("Agent")}
        </button>
      )}
      {searching && <Palette onClose={() => setSearching(false)} />}
    </header>
  );
}
