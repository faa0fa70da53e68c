"""Run a script with limits on memory and files. Usage: limits.py SCRIPT"""

import os
import runpy
import sys
import types
from contextlib import suppress

MEMORY = 2 * 2**30  # enough to import NumPy or SymPy, and not to swamp the machine
FILE_SIZE = 16 * 2**20  # enough for scratch files, and not to fill the disk
NEEDED = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
"""Without these, Windows cannot load its own libraries."""


def _main() -> None:
    if sys.platform != "win32":  # there the parent sets the limit on memory
        import resource

        # Not the address space, of which threads and libraries reserve far more than they use.
        limits = {resource.RLIMIT_DATA: MEMORY, resource.RLIMIT_FSIZE: FILE_SIZE}
        for kind, limit in {**limits, resource.RLIMIT_CORE: 0}.items():
            with suppress(ValueError, OSError):  # already lower, or one that macOS does not have
                resource.setrlimit(kind, (limit, limit))
    os.environ.clear()
    os.environ.update(NEEDED)
    # The scripts import each other, and the rest of contlab is out of reach.
    package = sys.modules["contlab.verifiers.child"] = types.ModuleType("contlab.verifiers.child")
    package.__path__ = [__file__.rpartition(os.sep)[0]]
    runpy.run_path(sys.argv[1], run_name="__main__")


if __name__ == "__main__":
    _main()
