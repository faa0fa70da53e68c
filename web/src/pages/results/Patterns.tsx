import "./results.css";
import { api } from "../../api/client";
import { t } from "../../i18n";
import { count, percent } from "../../ui/format";
import { Facts, Section, Sentence } from "../../ui/parts";
import { type Report, shortened } from "../analyze/Figures";

export function Patterns({ report }: { report: Report }) {
  const { data } = api.useQuery("get", "/api/evaluations/{id}/failures", {
    params: { path: { id: report.run_id }, query: { limit: 0 } },
  });
  const patterns = data?.patterns.filter(({ summary }) => !summary.startsWith("not_asked:"));
  const asked = (data?.total ?? 0) - (data?.not_asked ?? 0);
  // One kind that holds every failure is no pattern, and the list of failures says it already.
  if (!data || !patterns?.some(({ by, count }) => by !== "kind" || count < asked)) return null;
  const short = shortened(report);
  const note = (
    <small className="quiet">
      {t("Of all models' failures. A failure may be in several patterns")}
    </small>
  );
  return (
    <Section title={t("Failure patterns")} tools={note}>
      <div>
        {patterns.map((pattern) => (
          <details key={pattern.summary} className="pattern">
            <summary>
              <b>{count(pattern.count)}</b>
              <Sentence text={short(pattern.summary)} />
              {pattern.by !== "metric" && (
                <small className="quiet">{percent(pattern.count / asked)}</small>
              )}
            </summary>
            <div className="halves">
              {pattern.examples.map((example) => (
                <div key={example.item_id} className="well stack">
                  <small className="quiet">
                    {short(example.model)} · <code>{example.item_id}</code>
                  </small>
                  <Facts
                    of={[
                      [t("Asked"), example.asked],
                      [t("Expected"), example.expected],
                      [t("Got"), example.got || t("(nothing)")],
                    ]}
                  />
                </div>
              ))}
            </div>
          </details>
        ))}
      </div>
    </Section>
  );
}
