"""Keep a log as a run: once, however often it is imported."""

import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from contlab import progress, settings
from contlab.errors import InputError
from contlab.knowledge.corpus import Corpus, load_corpus
from contlab.registry import Run, RunFilter, SeriesTable, Store
from contlab.registry.labels import is_renamed
from contlab.registry.provenance import provenance
from contlab.training.cleaning import clean
from contlab.training.log import Floats, Log, LogFiles
from contlab.training.readers import Found, naming, printed, read_again, read_newest
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Pairing
from contlab.training.stamps import has_changed, stamp_of
from contlab.training.stored import EPOCHS, KIND, KINDS, Source, Training
from contlab.workspace import as_text

_POINTS_TO_KNOW = 3  # a log at another path by: fewer may be equal by chance


class MetricError(InputError):
    """The log was read, but cannot be judged by the metric that was asked for."""


def import_log(
    store: Store, path: Path, metric: str | None = None, patterns: Sequence[str] = ()
) -> Run:
    """The log in a file, or the newest in a folder."""
    patterns = patterns or patterns_of(store, path)
    with progress.task(f"Reading {path.name or path}"):
        found = read_newest(path, metric, patterns)
    with store.exclusive("import"):
        return Importer(store, path, patterns).keep(found, metric)


def patterns_of(store: Store, path: Path) -> list[str]:
    """Those that `path` was last imported with."""
    place = as_text(path.resolve())
    for run in store.matching(RunFilter(kinds=KINDS, provenance={"log": place})):
        if run.summary.get("format") == printed.FORMAT:
            details = Training(store, run).details
            if place in (run.provenance["log"], details.source and details.source.named):
                return details.patterns
    return []


def refresh(store: Store, run: Run) -> Run:
    """Read an imported log again if its files have changed. Else only their sizes are looked at.

    A log that has gone, is broken or was written over leaves its run as it is.
    """
    if not (has_changed(store, run) and store.accepts_writes()):
        return run
    details = Training(store, run).details
    assert details.source
    source, stamp = details.source, stamp_of(details.source)
    anchor, key, found = Path(run.provenance["log"]), run.provenance.get("log_key", ""), None
    with suppress(InputError):
        if not (found := read_again(source, anchor, key, details.metric, details.patterns)):
            return run
    with store.exclusive("import"):
        training = Training(store, store.get(run.run_id))
        if not (found and continues(found.log, training)):
            training.details.source = source.model_copy(update={"stamp": stamp})
            training.save_details()
            return run
        now = training.details.source = _source(found, source.named)
        now.stamp = stamp if now.paths == source.paths else now.stamp
        # What was known from a sweep's names or from a second logger stays.
        found.log.params |= run.params
        with suppress(MetricError):
            _store(training, found.log, details.metric, load_corpus())
        return store.get(run.run_id)


class Importer:
    """For use inside `store.exclusive("import")`. It reads only imports from nearby paths."""

    def __init__(self, store: Store, path: Path, patterns: Sequence[str] = ()) -> None:
        self.named = as_text(path.resolve())
        self.store, self.patterns, self.corpus = store, list(patterns), load_corpus()
        self._earlier: dict[tuple[str, str], list[Run]] = defaultdict(list)
        self._listed: str | None = None
        """`_earlier` holds the imports whose paths begin with this."""
        self._made: set[str] = set()
        self._provenance: dict[str, object] = {}

    def keep(
        self, found: Found, metric: str | None, name: str | None = None, insist: bool = True
    ) -> Run:
        """A log that has grown updates its run; one that was written over gets a new run.

        The run is judged by `metric` (`NAME`, `NAME:min` or `NAME:max`) until the next import.
        If it cannot be, that is an error where you `insist`.
        """
        source, log = found.source, found.log
        known = self._earlier_import(source, log)
        if known and known.launch:
            if self.patterns and self.patterns != known.launch.experiment.pattern:
                raise InputError(
                    f"That is the log of {known.run.run_id}, which is read as it was started. "
                    "Give --pattern to `contlab run`, or import a copy of the file."
                )
            return known.run
        origin = {"log": as_text(source.anchor), **({"log_key": source.key} if source.key else {})}
        if known:
            log.params = known.params | log.params
            run = known.run
            name = None if is_renamed(self.store, run.run_id) else name
            if origin["log"] != run.provenance["log"] or name not in (None, run.name):
                changed = run.provenance | origin
                run = self.store.update(run.run_id, name=name or run.name, provenance=changed)
        else:
            self._provenance = self._provenance or provenance()
            labels = self._provenance | origin
            name = name or _name(source)
            run = self.store.create(KIND, status="queued", name=name, provenance=labels)
            self._made.add(run.run_id)
        training = Training(self.store, run)
        training.details.source, training.details.patterns = (
            _source(found, self.named),
            self.patterns,
        )
        try:
            return _store(training, log, metric, self.corpus)
        except MetricError:
            if not insist:
                return self.store.get(run.run_id)
            if not known:
                self.store.delete(run.run_id)
            raise

    def _list_earlier(self, places: set[str]) -> None:
        starts = [place.partition("*")[0] for place in places]
        starts.append(self.named if self._listed is None else self._listed)
        start, last = min(starts), max(starts)
        while not last.startswith(start):  # what all begin with, since the filter matches that
            start = start[:-1]
        if start != self._listed:
            self._listed, self._earlier = start, defaultdict(list)
            for run in self.store.runs(RunFilter(kinds=KINDS, provenance={"log": start})):
                if run.run_id not in self._made:
                    key = place_of(run.provenance["log"]), run.provenance.get("log_key", "")
                    self._earlier[key].append(run)

    def _earlier_import(self, source: LogFiles, log: Log) -> Training | None:
        """Of the runs that this log continues, the one that had read most of it."""
        places = {place_of(as_text(path)) for path in (source.anchor, *source.files)}
        self._list_earlier(places)
        runs = (run for place in places for run in self._earlier.get((place, source.key), ()))
        here = {as_text(path) for path in (source.anchor, *source.files)}
        continued = (
            training
            for training in (Training(self.store, run) for run in runs)
            if continues(log, training)
            and (training.run.provenance["log"] in here or _is_same_upload(log, training))
        )
        return max(continued, key=_points_read, default=None)


def place_of(path: str) -> str:
    """Each upload has a folder of its own, which says nothing of which log it is."""
    if "uploads" not in path:
        return path
    uploads = f"{settings.workspace().resolve() / 'uploads'}{os.sep}"
    if not path.startswith(uploads):
        return path
    return f"{uploads}*{os.sep}{path.removeprefix(uploads).partition(os.sep)[2]}"


def _is_same_upload(log: Log, training: Training) -> bool:
    """Runs that differ only in their length begin alike, so settings have a say."""
    shared = training.params.keys() & log.params.keys()
    is_known = _points_read(training) >= _POINTS_TO_KNOW
    return is_known and all(training.params[name] == log.params[name] for name in shared)


def _store(training: Training, log: Log, metric: str | None, corpus: Corpus) -> Run:
    store, run_id = training.store, training.run.run_id
    # Not `done` until all is stored, so that a killed import shows as interrupted.
    with store.lease(run_id):
        training.run = store.update(run_id, status="running", params=log.params)
        training.details.metric = None
        save_log(training, log)
        try:
            summary = _summary(training, metric, corpus)
        except InputError as error:
            store.update(run_id, status="done", summary=_summary(training, None, corpus))
            raise MetricError(str(error)) from error
        if metric:
            training.details.metric = metric
            training.save_details()
        return store.update(run_id, status="done", summary=summary)


def save_log(training: Training, log: Log) -> None:
    series, table = clean(log), SeriesTable(training.store, training.run.run_id)
    for name in set(table.names()) - set(series):
        table.put(name, [], [])
    for name, (steps, values) in series.items():
        table.put(name, steps, values)
    fingerprints = {
        # Not the last point, which may have been read half-written. A whole only point counts.
        name: _fingerprint(points.values[: max(len(points.values) - 1, name != log.unended)])
        for name, points in log.points.items()
        if name != EPOCHS
    }
    training.details.reading, training.details.fingerprints = log.reading, fingerprints
    training.save_details()


def summarise(training: Training, metric: str | None = None) -> Run:
    """Put in the run's record what a list of runs shows."""
    summary = _summary(training, metric, load_corpus())
    return training.store.update(training.run.run_id, summary=summary)


def _summary(training: Training, metric: str | None, corpus: Corpus) -> dict[str, object]:
    pairing = Pairing(Observed.of(training, metric), corpus)
    return {
        "format": training.reading.format,
        "primary": pairing.summary(),
        "domain": pairing.domain,
        **({} if training.launch else {"outcome": training.reading.outcome}),
    }


def _name(source: LogFiles) -> str:
    is_named = source.anchor != source.folder and naming.label(source.anchor.name)
    return source.name or as_text(naming.stem(source.anchor) if is_named else source.folder.name)


def _source(found: Found, named: str) -> Source:
    """A run that fills a folder with checkpoints or event files is looked for in all of it."""
    anchor, folder, files = found.source.anchor, found.source.folder, found.source.files
    fills_folder = anchor == folder or anchor not in files or anchor.name == "trainer_state.json"
    paths = list(map(as_text, [folder, *files] if fills_folder else files))
    source = Source(named=named, paths=paths, beside=list(map(as_text, found.beside)))
    source.stamp = stamp_of(source, before=found.seen)
    return source


def _fingerprint(values: Floats) -> tuple[int, int]:
    return len(values), zlib.crc32(values.tobytes())


def _points_read(training: Training) -> int:
    return sum(length for length, _ in training.details.fingerprints.values())


def continues(log: Log, training: Training) -> bool:
    """A training series gives up its name when the first validation under that name arrives."""
    if log.reading.format == printed.FORMAT and "bookmark" in training.reading.facts:
        return printed.follows_on(log, training.reading)  # whose series regroup as they grow
    return all(
        any(
            _fingerprint(log.points[now].values[: fingerprint[0]]) == fingerprint
            for now in (name, f"train:{name}")
            if now in log.points
        )
        for name, fingerprint in training.details.fingerprints.items()
    )
