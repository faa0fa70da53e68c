"""`tag`, `rm` and `cache`."""

from contextlib import closing
from typing import Annotated

from cyclopts import App, Parameter

from contlab.cli.flags import flattened
from contlab.cli.output import Json, RunRef, confirm, emit, open_lab, print_json, print_next
from contlab.errors import InputError
from contlab.lab import runs as keeping
from contlab.options import RunOptions, validated
from contlab.registry import RunFilter
from contlab.registry.records import ListedRun
from contlab.terminal import out, plain

cache = App(name="cache", help="Model replies are cached, so that a repeated request is free.")


def tag(run: RunRef, /, *tags: str, remove: bool = False, json: Json = False) -> None:
    """Tag a run, so that `contlab runs --tag` finds it.

    Args:
        tags: One or more tags.
        remove: Take these tags off instead.
    """
    # With none, the blank tag is refused.
    options = validated(
        keeping.TagOptions, {"run": run, "remove" if remove else "add": tags or [""]}
    )
    with open_lab() as store:
        emit(keeping.tag(store, options), json, _render_tags)


@flattened()
def rm(
    options: RunOptions, *, yes: Annotated[bool, Parameter(alias="-y")] = False, json: Json = False
) -> None:
    """Delete a run, after asking. Runs that were made from it stay.

    Args:
        yes: Do not ask.
    """
    with open_lab() as store:
        found = store.find(options.run)
        store.check_deletable(found.run_id, job_ended=keeping.job_has_ended(store, found.run_id))
        children = len(store.runs(RunFilter(parent_id=found.run_id)))
        staying = f" The {children} made from it will stay." if children else ""
        if found.kind == "sweep":
            staying = " Its training runs stay."
        what = f"{found.kind} run {found.run_id} ({found.name})"
        if not (yes or confirm(f"Delete the {what} and all that it holds?{staying}")):
            raise InputError("Nothing was deleted. Answer y, or add --yes.")
        deleted = keeping.rm(store, RunOptions(run=found.run_id))
    if json:
        return print_json(deleted)
    out.print(plain(f"Deleted the {what}.{staying * (found.kind == 'sweep')}"))
    return print_next("See what is left", "runs")


@cache.command
def clear(*, json: Json = False) -> None:
    """Forget every cached reply. Runs keep their own."""
    from contlab.models.cache import ReplyCache

    with open_lab() as store, closing(ReplyCache(store.home)) as replies:
        cleared = replies.clear()
    emit({"cleared": cleared}, json, lambda _: _render_cleared(cleared))


def _render_cleared(cleared: int) -> None:
    out.print(f"Cached replies forgotten: {cleared:,}.")
    print_next("Runs keep their own replies", "runs")


def _render_tags(run: ListedRun) -> None:
    if run.tags:
        out.print(plain(f"{run.run_id} is tagged {', '.join(run.tags)}."))
        print_next("List the runs with that tag", "runs", f"--tag={run.tags[0]}")
    else:
        out.print(f"{run.run_id} has no tags.")
        print_next("List them all", "runs")
