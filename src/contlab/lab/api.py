"""The table of use cases. Each line is a public Python function, an HTTP route and an MCP tool.

The lines in `lab/offers` stand apart, so that a script which uses only those starts sooner.
"""

from collections.abc import Sequence
from pathlib import Path

from contlab.agent.actions import continuing
from contlab.agent.review.report import Review
from contlab.analyze import annotations
from contlab.generate import library
from contlab.lab import agent, analysis, sweeps, training, workflows
from contlab.lab import compare as comparing
from contlab.lab import failures as failing
from contlab.lab import lineage as tracing
from contlab.lab import presets as listing
from contlab.lab import referee as refereeing
from contlab.lab import research as researching
from contlab.lab import verify as verifying
from contlab.lab.offers import OFFERED, offer, storeless, whole
from contlab.lab.offers import UseCase as UseCase
from contlab.lab.offers.evaluating import *  # noqa: F403
from contlab.lab.offers.keeping import *  # noqa: F403
from contlab.options import BaseOptions, RunOptions

USE_CASES = OFFERED

presets = offer("presets", BaseOptions, storeless(listing.presets), "reads")
verify = offer("verify", verifying.VerifyOptions, storeless(verifying.verify), "reads")
vote = offer("vote", workflows.VoteOptions, workflows.vote, "spends")
generate_problems = offer(
    "generate_problems", library.GenerateOptions, storeless(library.generate), "adds"
)
run_study = offer("run_study", workflows.StudyOptions, workflows.study, "spends")
evolve_prompt = offer("evolve_prompt", workflows.EvolveOptions, whole(workflows.evolve), "spends")

failures = offer("failures", failing.FailuresOptions, failing.failures, "reads")
annotate = offer("annotate", annotations.AnnotateOptions, annotations.annotate, "adds")
save_cohort = offer("save_cohort", analysis.SaveCohortOptions, analysis.save_cohort, "adds")
run_cohort = offer("run_cohort", comparing.RunCohortOptions, whole(comparing.run_cohort), "spends")
diff = offer("diff", analysis.DiffOptions, analysis.diff, "reads")
gate = offer("gate", analysis.GateOptions, analysis.gate, "reads")
trend = offer("trend", analysis.TrendOptions, analysis.trend, "reads")
export = offer("export", analysis.ExportOptions, analysis.export, "adds")

import_log = offer("import_log", training.ImportOptions, training.import_log, "adds")
run = offer("run", training.LaunchOptions, training.run, "spends")
wait = offer("wait", RunOptions, training.wait, "reads")
stop = offer("stop", RunOptions, training.stop, "destroys")
logs = offer("logs", RunOptions, training.logs, "reads")
table = offer("table", sweeps.TableOptions, sweeps.table, "adds")

_review = offer("review", agent.ReviewOptions, agent.review, "adds")
continue_run = offer("continue_run", continuing.ContinueOptions, continuing.continue_run, "spends")
lineage = offer("lineage", RunOptions, tracing.lineage, "reads")

try_change = offer("try_change", refereeing.TryOptions, refereeing.try_change, "spends")
confirm = offer("confirm", refereeing.ConfirmOptions, refereeing.confirm, "spends")
ledger = offer("ledger", refereeing.LedgerOptions, refereeing.ledger, "reads")
research = offer("research", researching.ResearchOptions, whole(researching.research), "spends")
waiting_ideas = offer("waiting_ideas", BaseOptions, researching.waiting_ideas, "reads")
decide_idea = offer("decide_idea", researching.DecideOptions, researching.decide_idea, "spends")


def review(
    run_or_path: str | Path | None = None,
    *,
    metric: str | None = None,
    runtime: str | None = None,
    checkpoint: str | None = None,
    message: str | None = None,
    pattern: Sequence[str] = (),
    api_key_env: str | None = None,
) -> Review:
    """Say what happened in a run or a training log. The options are those of `contlab review`."""
    return _review(
        run=run_or_path,
        metric=metric,
        runtime=runtime,
        checkpoint=checkpoint,
        message=message,
        pattern=list(pattern),
        api_key_env=api_key_env,
    )
