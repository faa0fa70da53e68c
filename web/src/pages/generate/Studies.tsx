import { api, client, withId } from "../../api/client";
import { type Run, useLab } from "../../api/live";
import { t } from "../../i18n";
import { Command, Facts, Heading, Problem, Section, Waiting, Warnings } from "../../ui/parts";
import { Spend } from "../../ui/Spend";
import { type Column, Table } from "../../ui/Table";
import { fieldsOf } from "../runs/RecordView";
import { RunHeading } from "../runs/RunHeading";
import { RunList } from "../runs/RunList";

export function StudiesPage() {
  const { data, error } = api.useQuery("get", "/api/studies");
  const unreadable = api.useQuery("get", "/api/studies/problems").data ?? [];
  const finished = useLab().runs.filter((run) => run.kind === "study");
  return (
    <div className="page">
      <Heading
        title={t("Studies")}
        about={t("The same problems in several languages, behind a publication gate")}
      />
      <Problem error={error} />
      {unreadable.map((problem) => (
        <Problem key={problem} error={problem} />
      ))}
      <div className="halves">
        {data?.map((study) => (
          <article key={study.id} className="card stack">
            <h2>{study.id}</h2>
            <p>{study.description}</p>
            <Facts
              of={[
                [
                  t("Templates"),
                  study.templates.map((part) => `${part.id} × ${part.count}`).join("\n"),
                ],
                [t("Locales"), study.locales.join(", ")],
                [t("Models"), study.models.join("\n")],
              ]}
            />
            {study.free ? (
              <Spend
                progress
                label={t("Run {name}", { name: study.id })}
                opens="last"
                start={() => client.POST("/api/studies/{id}/run", withId(study.id))}
              />
            ) : (
              <>
                <p className="quiet">
                  {t("This study could spend money, so it runs only from a terminal.")}
                </p>
                <Command words={["study", study.id]} />
              </>
            )}
          </article>
        ))}
      </div>
      {finished.length > 0 && (
        <Section title={t("Results")}>
          <RunList runs={finished} />
        </Section>
      )}
    </div>
  );
}

export function StudyView({ run }: { run: Run }) {
  const { data: study, error } = api.useQuery("get", "/api/study-runs/{id}", withId(run.run_id), {
    enabled: run.status !== "running",
  });
  if (!study) return <Waiting error={error} />;
  const { config, templates, models, ...versions } = study.provenance;
  return (
    <div className="page">
      <RunHeading run={run} />
      <div className="stack">
        <p className={study.publishable ? "verdict won" : "verdict"}>
          {study.publishable
            ? t("The publication gate accepts this study.")
            : t("The publication gate refuses this study.")}
        </p>
        <Warnings of={[...study.refusals, ...study.caveats]} />
      </div>
      {Object.entries(study.tables).map(([title, named]) => (
        <Section key={title} title={title}>
          <Table
            rows={Object.values(named)[0] ?? []}
            columns={Object.entries(named).map(
              ([name, cells], place): Column<string> => [
                name,
                (_, at) => cells[at],
                place > 1 ? "number" : undefined,
              ],
            )}
          />
        </Section>
      ))}
      <Section title={t("Where it came from")}>
        <Facts
          of={[
            [
              t("Templates"),
              templates
                .map((each) => `${each.id} v${each.version}, ${each.difficulty}, ${each.hash}`)
                .join("\n"),
            ],
            [
              t("Models"),
              models.map((each) => [each.name, each.weights].filter(Boolean).join(", ")).join("\n"),
            ],
            ...fieldsOf({ ...versions, max_tokens: config.max_tokens, artifact: study.artifact }),
          ]}
        />
      </Section>
    </div>
  );
}
