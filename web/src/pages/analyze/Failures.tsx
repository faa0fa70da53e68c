import { keepPreviousData } from "@tanstack/react-query";
import { Bookmark } from "lucide-react";
import { useLocation } from "wouter";
import { api, withId } from "../../api/client";
import { refreshLab } from "../../api/live";
import { t } from "../../i18n";
import { useParam } from "../../ui/address";
import { count, percent } from "../../ui/format";
import { Problem, Section, singleClick } from "../../ui/parts";
import { VirtualList } from "../../ui/VirtualList";
import { useTyped } from "../results/typing";
import { CasePanel } from "./CasePanel";
import { type Report, shortened } from "./Figures";

const PAGE = 100;

/** Those that the address selects. They can be asked for before the report is there. */
export function useFailures(id: string, enabled: boolean) {
  const [[kind], [model], [text]] = [useParam("kind"), useParam("model"), useParam("text")];
  const selection = {
    kinds: kind ? [kind] : [],
    models: model ? [model] : [],
    items: [],
    tags: {},
    text: text || undefined,
  };
  const query = {
    kind: selection.kinds,
    model: selection.models,
    text: useTyped(selection.text),
    limit: PAGE,
    patterns: false,
  };
  const pages = api.useInfiniteQuery(
    "get",
    "/api/evaluations/{id}/failures",
    { params: { path: { id }, query } },
    {
      enabled,
      pageParamName: "offset",
      initialPageParam: 0,
      placeholderData: keepPreviousData,
      getNextPageParam: (last) =>
        last.offset + PAGE < last.total ? last.offset + PAGE : undefined,
    },
  );
  return { selection, pages };
}

type Props = { report: Report } & ReturnType<typeof useFailures>;

export function Failures({ report, selection, pages }: Props) {
  const [, go] = useLocation();
  const [kind, setKind] = useParam("kind");
  const [model, setModel] = useParam("model");
  const [text, setText] = useParam("text");
  const [place, setPlace] = useParam("case");
  const save = api.useMutation("post", "/api/evaluations/{id}/cohorts");
  const saveThen = (path: string) => () =>
    save.mutate(
      { ...withId(report.run_id), body: { selection } },
      { onSuccess: (cohort) => refreshLab().then(() => go(path + cohort.run_id)) },
    );
  const found = pages.data?.pages[0];
  const cases = pages.data?.pages.flatMap((page) => page.failures) ?? [];
  const open = cases[Number(place)] ?? cases[0];
  const short = shortened(report);
  if (!found) return <Problem error={pages.error} />;
  if (!found.total && !kind && !model && !text) return null;
  const tools = (
    <>
      <input
        type="search"
        size={14}
        value={text}
        aria-label={t("Search the failures")}
        placeholder={t("Search")}
        onChange={(event) => setText(event.target.value)}
      />
      {report.models.length > 1 && (
        <select
          aria-label={t("Model")}
          value={model}
          onChange={(event) => setModel(event.target.value)}
        >
          <option value="">{t("All models")}</option>
          {report.models.map((each) => (
            <option key={each.model} value={each.model}>
              {short(each.model)}
            </option>
          ))}
        </select>
      )}
      <button
        type="button"
        disabled={!found.total || save.isPending}
        onClick={singleClick(saveThen("/analyze/"))}
      >
        <Bookmark />
        {t("Save as cohort")}
      </button>
      {!report.selected_on_failure && (
        <button
          type="button"
          disabled={!found.total || save.isPending}
          onClick={singleClick(saveThen("/evolve?dataset=cohort:"))}
        >
          {t("Evolve on these failures")}
        </button>
      )}
    </>
  );
  return (
    <Section title={t("Failures")} tools={tools}>
      <div className="row">
        {Object.entries({ ...(kind ? { [kind]: 0 } : {}), ...found.available }).map(
          ([name, number]) => (
            <button
              key={name}
              type="button"
              className="chip"
              aria-pressed={name === kind}
              onClick={() => setKind(name === kind ? "" : name)}
            >
              {name} <b>{count(number)}</b>
            </button>
          ),
        )}
        {!!found.recoverable_share && (
          <small className="quiet">
            {t("{share} are of kinds that another prompt, parser or token limit may fix", {
              share: percent(found.recoverable_share),
            })}
          </small>
        )}
      </div>
      <Problem error={pages.error ?? save.error} />
      {open ? (
        <div className="failures">
          <VirtualList
            rows={cases}
            height={46}
            label={t("Failures")}
            onEnd={pages.hasNextPage && !pages.isFetching ? pages.fetchNextPage : undefined}
          >
            {(each, at) => (
              <button
                type="button"
                className="failure"
                aria-current={each === open}
                onClick={() => setPlace(String(at))}
              >
                <span className="clip">{each.asked}</span>
                <small className="quiet clip">
                  {each.kind === "not_asked" ? t("not asked") : each.kind} · {short(each.model)}
                </small>
              </button>
            )}
          </VirtualList>
          <CasePanel
            key={`${open.model} ${open.item_id} ${open.sample}`}
            runId={report.run_id}
            of={open}
            model={short(open.model)}
          />
        </div>
      ) : (
        <p className="quiet">{t("Nothing matches.")}</p>
      )}
    </Section>
  );
}
