"""Keep all the runs of a folder, a database or a table, and a sweep that lists them."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from contlab import progress
from contlab.errors import InputError, suggest
from contlab.registry import Run, RunFilter, Store, digest
from contlab.training.importing import Importer, patterns_of, place_of
from contlab.training.log import LogFiles
from contlab.training.readers import Found, hyperparameters, naming, read_all
from contlab.training.signals.observed import split_metric
from contlab.training.sweeps.stored import KIND, KINDS, members, save_members
from contlab.workspace import as_text

_BROKEN_NAMED = 10


def import_all(
    store: Store, path: Path, metric: str | None = None, patterns: Sequence[str] = ()
) -> list[Run]:
    """Newest first, though one with a result leads. Several are listed by a sweep, too."""
    patterns = patterns or patterns_of(store, path)
    found, broken = read_all(path, metric, patterns)
    for problem in broken[:_BROKEN_NAMED]:
        progress.note(f"A log was left out. {problem}")
    if unnamed := len(broken[_BROKEN_NAMED:]):
        progress.note(f"{unnamed:,} more logs were left out, since they cannot be read.")
    with store.exclusive("import"):
        importer = Importer(store, path, patterns)
        if len(found) == 1:
            for problem in broken[:_BROKEN_NAMED]:
                found[0].log.reading.note("log_left_out", f"Another log was left out. {problem}")
            return [importer.keep(found[0], metric)]
        runs = _keep_all(importer, found, metric)
        _save_sweep(store, path, runs, broken)
    return runs


def sweep_of(store: Store, runs: Sequence[Run]) -> Run | None:
    """The sweep that lists just these runs, and was imported last."""
    wanted = _digest_of(runs)
    sweeps = (
        s for s in store.runs(RunFilter(kinds=KINDS)) if s.provenance.get("members") == wanted
    )
    return max(sweeps, key=lambda sweep: sweep.updated, default=None)


def _digest_of(runs: Sequence[Run]) -> str:
    return digest(sorted({run.run_id for run in runs}))


def _keep_all(importer: Importer, found: list[Found], metric: str | None) -> list[Run]:
    names = _names([each.source for each in found])
    _add_named_settings(found, names)
    # One run must take the metric, so that a mistake in it is an error.
    first, runs = _oldest_with(found, metric) if metric else None, []
    # Oldest first, so that `latest` is the run that the import answers for.
    order = sorted(range(len(found)), key=lambda at: (bool(found[at].log.size), -at))
    with progress.task("Importing runs", len(found)) as task:
        for at in order:
            progress.check_stop()
            asked = metric if metric and _has(found[at], metric) else None
            runs.append(importer.keep(found[at], asked, names[at], insist=found[at] is first))
            task.done += 1
    return list({run.run_id: run for run in reversed(runs)}.values())


def _has(found: Found, metric: str) -> bool:
    name = split_metric(metric)[0].lower()
    return any(name == logged.lower() for logged in found.log.points)


def _oldest_with(found: list[Found], metric: str) -> Found:
    if not (oldest := next((each for each in reversed(found) if _has(each, metric)), None)):
        logged = list(dict.fromkeys(name for each in found for name in each.log.points))
        raise InputError(
            f"No run has a series {metric!r}.{suggest(metric, logged)} "
            f"They have {', '.join(logged[:40])}."
        )
    return oldest


def _save_sweep(store: Store, path: Path, runs: list[Run], broken: list[str]) -> None:
    root, listed = as_text(path.resolve()), _digest_of(runs)
    earlier = (
        sweep
        for sweep in store.runs(RunFilter(kinds=KINDS))
        if (was := sweep.provenance.get("log")) == root
        or (was and place_of(was) == place_of(root) and _shares(store, sweep, runs))
    )
    sweep = next(earlier, None) or store.create(KIND, name=as_text(path.resolve().name))
    save_members(store, sweep.run_id, (run.run_id for run in reversed(runs)))
    summary = {"headline": f"{len(runs):,} runs", "left_out": broken[:_BROKEN_NAMED]}
    provenance = sweep.provenance | {"log": root, "members": listed}
    store.update(sweep.run_id, summary=sweep.summary | summary, provenance=provenance)


def _shares(store: Store, sweep: Run, runs: list[Run]) -> bool:
    return not {run.run_id for run in runs}.isdisjoint(
        r.run_id for r in members(store, sweep.run_id)
    )


def _names(sources: list[LogFiles]) -> list[str]:
    """A tracker's own name, else the part of the path in which the runs differ."""
    paths = _paths(sources)
    start = _shared([path for path, source in zip(paths, sources, strict=True) if not source.name])
    paths = [path[start:] or path[-1:] for path in paths]
    end = _shared([path[:0:-1] for path in paths])
    names = [
        source.name or as_text("/".join(path[: len(path) - end]))
        for path, source in zip(paths, sources, strict=True)
    ]
    seen = Counter[str]()
    # The oldest keeps its name when another of that name arrives.
    for at in reversed(range(len(names))):
        seen[name := names[at]] += 1
        names[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _paths(sources: list[LogFiles]) -> list[tuple[str, ...]]:
    """As far down as it takes: to the folder that a run has to itself, else to its file."""
    runs_in = Counter(up for source in sources for up in (source.folder, *source.folder.parents))
    runs_at, paths = Counter(source.folder for source in sources), []
    for source in sources:
        folder, is_file = source.folder, source.anchor != source.folder
        if own := next((up for up in (folder, folder.parent) if up.parent.name == "wandb"), None):
            paths.append((own if runs_in[own.parents[1]] > 1 else own.parents[1]).parts)
        elif is_file and (naming.label(source.anchor.name) or runs_at[folder] > 1):
            paths.append((*folder.parts, naming.stem(source.anchor)))
        else:
            paths.append(folder.parts)
    return paths


def _shared(paths: list[tuple[str, ...]]) -> int:
    """How many parts they all begin with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _add_named_settings(found: list[Found], names: list[str]) -> None:
    """`lr0.1` in a name counts where no setting on record tells the runs apart as it does."""
    named = [hyperparameters.tidy(naming.settings_in(name)) for name in names]
    params = [each.log.params for each in found]
    for key in dict.fromkeys(key for each in named for key in each):
        given = [(kept, each[key]) for kept, each in zip(params, named, strict=True) if key in each]
        differs = len({each.get(key) for each in named}) > 1
        is_recorded = len({str(kept.get(key)) for kept in params}) > 1 or any(
            all(kept.get(other) == value for kept, value in given) for other in given[0][0]
        )
        for kept, value in given if differs and not is_recorded else ():
            kept[key] = value
