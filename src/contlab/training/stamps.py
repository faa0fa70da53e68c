"""Whether an imported log has changed, by the sizes and times of its files alone."""

import math
from contextlib import suppress
from pathlib import Path

from contlab.registry import Run, Store, digest
from contlab.training.stored import KINDS, Source, Training


def has_changed(store: Store, run: Run) -> bool:
    is_launched = "scripts" in run.provenance  # which spares reading its details
    if run.kind not in KINDS or run.status != "done" or is_launched:
        return False
    details = Training(store, run).details
    source = None if details.launch else details.source
    return source is not None and stamp_of(source) != source.stamp


def stamp_of(source: Source, before: float = math.inf) -> str:
    """Empty if anything changed while the log was read, so that a refresh reads the rest.

    A folder shows a new file by its time, and so does a checkpoint's folder in it.
    """
    seen = []
    for path in map(Path, (*source.paths, *source.beside)):
        inner = []
        with suppress(OSError):
            inner = [each for each in path.iterdir() if each.name[0] != "." and each.is_dir()]
        for each in (path, Path(f"{path}-wal"), *sorted(inner)):
            with suppress(OSError):
                status = each.stat()
                seen.append((status.st_size, status.st_mtime))
    return digest(seen) if all(written < before for _, written in seen) else ""
