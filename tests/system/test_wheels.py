"""Installing needs no compiler: uv.lock has a wheel of each package for each system and Python."""

import tomllib
from functools import cache
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[2]
PYTHONS = (11, 12, 13, 14, 15)
GLIBC = [f"manylinux_2_{minor}" for minor in range(5, 29)] + ["manylinux2014", "manylinux1"]
SYSTEMS = {
    "Linux x86-64": ("linux", "Linux", "x86_64", [f"{each}_x86_64" for each in GLIBC]),
    "Linux arm64": ("linux", "Linux", "aarch64", [f"{each}_aarch64" for each in GLIBC]),
    "macOS arm64": ("darwin", "Darwin", "arm64", list(tags.mac_platforms((14, 0), "arm64"))),
    "macOS x86-64": ("darwin", "Darwin", "x86_64", list(tags.mac_platforms((14, 0), "x86_64"))),
    "Windows x86-64": ("win32", "Windows", "AMD64", ["win_amd64"]),
}
PURE_PYTHON_SOURCES = {"langdetect"}
GAPS = {
    (extra, system, name): list(PYTHONS) if system == "macOS x86-64" else [15]
    for extra, name in (("hf", "torch"), ("ray", "ray"))
    for system in SYSTEMS
}
"""As docs/platforms.md lists them: the Pythons for which an extra's package has no wheel."""
marker = cache(Marker)


@cache
def locked():
    """Each name's packages, since Pythons and systems may get different versions."""
    found = {}
    for package in tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]:
        found.setdefault(package["name"], []).append(package)
    return found


@cache
def tags_of(name, version):
    (package,) = (each for each in locked()[name] if each["version"] == version)
    files = (unquote(wheel["url"].rpartition("/")[2]) for wheel in package.get("wheels", ()))
    return {tag for file in files for tag in parse_wheel_filename(file)[3]}


def needed(extra, environment):
    """The name and version of all that contlab brings along."""
    found, waiting = {}, [{"name": "contlab", "extra": [extra]}]
    for wanted in waiting:
        if "marker" in wanted and not marker(wanted["marker"]).evaluate(environment):
            continue
        named = locked()[wanted["name"]]
        package = next(p for p in named if wanted.get("version", p["version"]) == p["version"])
        parts = {None: package.get("dependencies", []), **package.get("optional-dependencies", {})}
        seen = found.setdefault((package["name"], package["version"]), set())
        for part in {None, *wanted.get("extra", ())} - seen:
            seen.add(part)
            waiting += parts.get(part, ())
    return [each for each in found if each[0] != "contlab"]


@cache
def usable(system, minor):
    python, platforms = (3, minor), SYSTEMS[system][-1]
    return {
        *tags.cpython_tags(python, [f"cp3{minor}"], platforms),
        *tags.compatible_tags(python, f"cp3{minor}", platforms),
    }


def without_a_wheel(extra, system, minor):
    platform, name, machine, _ = SYSTEMS[system]
    environment = {
        "sys_platform": platform,
        "platform_system": name,
        "platform_machine": machine,
        "os_name": "nt" if platform == "win32" else "posix",
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }
    fits, packages = usable(system, minor), needed(extra, environment)
    lacking = {each[0] for each in packages if fits.isdisjoint(tags_of(*each))}
    return lacking - PURE_PYTHON_SOURCES


def test_only_the_listed_gaps():
    (own,) = locked()["contlab"]
    gaps = {}
    for system, minor in product(SYSTEMS, PYTHONS):
        always = without_a_wheel(None, system, minor)
        for extra in (None, *own["optional-dependencies"]):
            for name in without_a_wheel(extra, system, minor) - always if extra else always:
                gaps.setdefault((extra, system, name), []).append(minor)
    assert gaps == GAPS
