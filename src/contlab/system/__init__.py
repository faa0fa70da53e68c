"""All that differs between Linux, macOS and Windows, apart from `confinement`."""

import sys


def lacks() -> list[str]:
    """What works less well here than on Linux, confinement apart."""
    if sys.platform == "linux":
        return []
    if sys.platform != "win32":
        return ["model-written code has no limit on memory"]
    from contlab.system import windows

    found = ["model-written code has no limit on the size of its files"]
    if not windows.can_make_symlinks():
        found.append("without Developer Mode, a snapshot's data must be on the lab's drive")
    if not windows.has_long_paths():
        found.append("without LongPathsEnabled, no path in the lab may pass 260 characters")
    return found
