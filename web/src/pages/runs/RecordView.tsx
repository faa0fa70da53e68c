import { api, withId } from "../../api/client";
import type { Run } from "../../api/live";
import { t } from "../../i18n";
import { asText } from "../../ui/format";
import { Facts, Problem, Section } from "../../ui/parts";
import { RunHeading } from "./RunHeading";

export const fieldsOf = (record: object | undefined) =>
  Object.entries(record ?? {}).map(([name, value]): [string, string] => [
    name,
    value == null ? "" : asText(value),
  ]);

/** What the registry keeps, for a kind of run with no view of its own. */
export function RecordView({ run }: { run: Run }) {
  const { data, error } = api.useQuery("get", "/api/runs/{id}/record", withId(run.run_id));
  return (
    <div className="page">
      <RunHeading run={run} />
      <Problem error={error ?? data?.error} />
      <Section title={t("Summary")}>
        <Facts of={fieldsOf(data?.summary)} />
      </Section>
      <Section title={t("Parameters")}>
        <Facts of={fieldsOf(data?.params)} />
      </Section>
      <Section title={t("Where it came from")}>
        <Facts of={fieldsOf(data?.provenance)} />
      </Section>
    </div>
  );
}
