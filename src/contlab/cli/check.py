"""`check` and `verify`, which call no model."""

from contlab.analyze.wording import count
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, print_again, print_next, print_warning
from contlab.evaluation.eval_file import is_eval_file
from contlab.evaluation.integrity import Integrity
from contlab.lab import compare as checking
from contlab.lab import verify as verifying
from contlab.lab.models import defaults
from contlab.progress_display import showing_progress
from contlab.terminal import out, plain, print_line, table

_ROWS_SHOWN = 50


@flattened()
def check(options: checking.CheckOptions, *, json: Json = False) -> int:
    """List every problem in a dataset or an eval.yaml, with no model call. Exits 1 on any."""
    with showing_progress():
        found = checking.check(options)
    for warning in found.warnings:
        print_warning(f"Warning: {warning.message}")
    emit(found, json, _render)
    if not (found.ok or json):
        print_again("After you fix them")
    elif not json:
        given = options.model_dump(exclude={"dataset"})
        again = [f"--{name}={value}" for name, value in given.items() if value]
        again += () if is_eval_file(options.dataset) else ("-m", defaults()[0])
        print_next(
            "Run it" if is_eval_file(options.dataset) else "Ask a small model, with no key",
            "compare",
            str(options.dataset),
            *again,
        )
    return 0 if found.ok else 1


def _render(found: Integrity) -> None:
    for problem in found.problems:
        print_line(problem)
    verdict = "no problems" if found.ok else count(len(found.problems), "problem")
    if found.warnings:
        verdict += f", {count(len(found.warnings), 'warning')}"
    items = count(found.items, f"{found.suite} item")
    out.print(f"{items} read, {verdict}.", style="bold green" if found.ok else "bold red")


@flattened()
def verify(options: verifying.VerifyOptions, *, json: Json = False) -> int:
    """Test scoring rules (verifiers) on replies that you give. Exits 1 if any reply fails."""
    with showing_progress():
        verified = verifying.verify(options)
    emit(verified, json, _render_verified)
    return 1 if verified.failures else 0


def _render_verified(verified: verifying.Verified) -> None:
    results = verified.results
    notable = [result for result in results if not result.passed]
    rows = table("line", "code", "why", right=("line",))
    for result in notable[:_ROWS_SHOWN]:
        why = result.message if result.passed is False else f"Score {result.score:.3f}."
        rows.add_row(str(result.line), result.code, plain(why))
    if notable:
        out.print(rows, "")
    if len(notable) > _ROWS_SHOWN:
        out.print(f"--json has the other {len(notable) - _ROWS_SHOWN:,}.", style="dim")
    passed, failed = len(results) - len(notable), len(verified.failures)
    scored = f", {len(notable) - failed:,} with only a score" if len(notable) > failed else ""
    out.print(f"{passed:,} passed, {failed:,} failed{scored}.", style="bold")
    if failed:
        print_again("After you change a reply or a rule")
    else:
        print_next("See every setting of the verifiers", "template", "schema", "verifier")
