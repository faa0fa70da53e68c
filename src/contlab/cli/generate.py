"""`generate` and `template`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cyclopts import App, Parameter

from contlab import progress
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, print_again, print_bytes, print_json, print_next
from contlab.generate import library
from contlab.lab.models import defaults
from contlab.progress_display import showing_progress
from contlab.terminal import out, plain, print_line, table

template = App(name="template", help="Check the templates that problems are generated from.")
List = Annotated[bool, Parameter(name="--list")]


@flattened()
def generate(options: library.GenerateOptions, *, list_: List = False, json: Json = False) -> None:
    """Write new problems with known answers, as a JSONL dataset.

    Args:
        list_: List the templates.
    """
    if list_:
        return emit(library.listing(), json, _render_listing)
    if options.out is None:
        lines = library.as_jsonl(options.draw())
        return print_bytes(_as_array(lines) if json else lines)
    with showing_progress():
        made = library.generate(options)
    if json:
        return print_json(made.model_dump(exclude={"instances"}))
    out.print(f"Wrote {made.rows:,} rows to {plain(str(options.out))}.")
    return print_next("Ask a small model", "compare", str(options.out), "-m", defaults()[0])


def _as_array(lines: Iterator[bytes]) -> Iterator[bytes]:
    yield from ((b"," if at else b"[") + line for at, line in enumerate(lines))
    yield b"]\n"


def _render_listing(listing: library.Listing) -> None:
    rows = table("template", "locales", "what it asks")
    rows.columns[0].no_wrap = rows.columns[1].no_wrap = True
    marks = {"model-translated": "*", "untranslated": "?"}
    for each in listing.templates:
        tags = " ".join(tag + marks.get(status, "") for tag, status in each.locales.items())
        rows.add_row(each.id, tags, plain(each.description or each.title))
    out.print(rows)
    used = {status for each in listing.templates for status in each.locales.values()}
    out.print("  ".join(f"{marks[s]} {s}" for s in marks if s in used), style="dim")
    with showing_progress():
        for problem in listing.problems:
            progress.note(problem)
    print_next("Try one", "generate", "math.linear_equation", "-n", "3", "--locale", "ko")


@template.command
def check(*template: str, seeds: int = 200, allow_code: bool = False, json: Json = False) -> int:
    """Check that problems differ, right answers pass, wrong ones fail and languages agree.

    Args:
        template: Ids or YAML files. With none, all that we ship and all in templates/.
        seeds: How many problems to try at each difficulty.
        allow_code: Run the code in your own templates' executable verifiers.
    """
    with showing_progress():
        checks = library.check(template, seeds, allow_code=allow_code)
    emit(checks, json, _render_checks)
    return 0 if checks.ok else 1


@template.command
def schema(kind: Literal["verifier", "template", "study"], /, *, json: Json = True) -> None:
    """Print the JSON Schema of a kind of file, so that an editor can complete it.

    Args:
        kind: The kind of file.
    """
    print_json(library.SCHEMAS[kind]())


def _render_checks(checks: library.Checks) -> None:
    numbers = ("instances", "distinct", "judged")
    rows = table("template", *numbers, "", right=numbers)
    for each in checks.templates:
        counts = (f"{getattr(each, name):,}" for name in numbers)
        rows.add_row(plain(each.template), *counts, "FAILED" if each.problems else "ok")
    out.print(rows)
    for problem in (problem for each in checks.templates for problem in each.problems):
        print_line(problem)
    if checks.ok:
        print_next("Use one", "generate", checks.templates[-1].template, "-n", "3")
    else:
        print_again("After you fix them")
