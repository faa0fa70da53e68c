"""What a training command needs of this machine: its interpreter, its GPUs, and some variables."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from contlab import settings
from contlab.system import shell

_GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "accel*")
# Drivers and their settings, and the compiler that torch.compile and Triton call.
_TOOLS = (
    *("sys", "proc/driver/nvidia", "usr/local/cuda*", "usr/local/nvidia", "opt/rocm*", "opt/intel"),
    *("usr/local/bin", "usr/include", "usr/local/include", "sbin", "usr/sbin", "run/opengl-driver"),
    *("etc/ld.so.conf*", "etc/OpenCL", "etc/fonts", "etc/os-release", "etc/passwd", "etc/group"),
    *("etc/hosts", "etc/nsswitch.conf", "etc/R", "etc/java-*", "etc/python3*"),
)
_OF_AN_ENVIRONMENT = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
# From an environment's `lib`, or from a whole conda environment. Windows has no `python*` level.
_PACKAGES = [f"{lib}{python}site-packages" for lib in ("", "lib/") for python in ("python*/", "")]
_MOST_LINKS = 10  # from a program's name to its file
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|TZ|TERM|LD_LIBRARY_PATH|LD_PRELOAD|VIRTUAL_ENV|CC|CXX"
    r"|XDG_CACHE_HOME|HF_(HOME|HUB_CACHE|DATASETS_CACHE)|TOKENIZERS_PARALLELISM|\w+_NUM_THREADS"
    r"|(LC|CUDA|CUBLAS|CUDNN|NVIDIA|NCCL|HIP|HSA|ROCM|ROCR|OMP|MKL|KMP|OPENBLAS|TORCH|PYTORCH|TF"
    r"|XLA|JAX|KERAS|CONDA|MAMBA|PYENV|JULIA|R|SLURM)_\w+|PYTHON\w+|UV_(PYTHON|PROJECT)\w*"
    r"|DYLD_\w+|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|USER(NAME|PROFILE)|(LOCAL)?APPDATA"
    r"|HOME(DRIVE|PATH)|PROGRAM(DATA|FILES.*)|NUMBER_OF_PROCESSORS|PROCESSOR_\w+"
)
_LIKE_A_SECRET = re.compile(r"KEY|TOKEN(?!IZER)|SECRET|PASS|CREDENTIAL|AUTH|JWT", re.IGNORECASE)
_CACHES = (
    *("UV_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR"),
    *("CUDA_CACHE_PATH", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "HF_MODULES_CACHE"),
)
_OFFLINE = {"UV_OFFLINE": "1", "UV_NO_SYNC": "1", "HF_HUB_OFFLINE": "1", "WANDB_MODE": "offline"}


def gpu_devices(dev: Path = Path("/dev")) -> list[Path]:
    return sorted(path for pattern in _GPU_DEVICES for path in dev.glob(pattern))


def tools() -> list[Path]:
    return [path for pattern in _TOOLS for path in Path("/").glob(pattern)]


def environment(words: Sequence[str], given: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """Only variables that are known to hold no key. Caches go to `scratch`."""
    secrets = settings.secrets()
    kept = {
        name: value
        for name, value in given.items()
        if _PASSED_ON.fullmatch(name) and not _LIKE_A_SECRET.search(name)
        if not any(secret in value for secret in secrets)
    }
    caches = {name: str(scratch / name.lower()) for name in _CACHES}
    # `mamba run` takes a lock among the user's caches. Models must still be found there.
    if any(Path(word).name in ("mamba", "micromamba") for word in words):
        usual = given.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        kept = {"HF_HOME": f"{usual}/huggingface", "TORCH_HOME": f"{usual}/torch"} | kept
        caches["XDG_CACHE_HOME"] = str(scratch)
    return kept | caches | _OFFLINE | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))


def installations(words: Sequence[str], folders: Sequence[Path]) -> list[Path]:
    """The programs that a command may start, with their environments.

    `folders` are where it runs and the project's folders above, in which `uv run` finds a `.venv`.
    """
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    named = [os.environ.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    prefixes = [Path(each) for each in named if each] + [folder / ".venv" for folder in folders]
    found = list(home.glob(".local/lib/python*"))
    for word in (*words, "python", "python3"):
        path = folders[0] / word
        with suppress(OSError, ValueError):
            if program := shell.find_program(word, folders[0]):
                found += _program(Path(os.path.normpath(program)))
            prefixes += [path] if _is_environment(path) else []  # as in `conda run -p PATH`
    for flag, name in pairwise(words):
        if flag in ("-n", "--name"):
            roots = (os.environ.get("MAMBA_ROOT_PREFIX"), home / ".conda", home / "micromamba")
            prefixes += [Path(root, "envs", name) for root in roots if root]
    for prefix in filter(_is_environment, prefixes):
        found += [*_parts(prefix), *_program(prefix / "bin/python")]
    listed = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    found += [Path(each) for each in listed if each.startswith("/")]
    return list(dict.fromkeys(filter(Path.exists, found)))


def import_paths(installed: Sequence[Path]) -> list[Path]:
    """Where PYTHONPATH and editable installs make Python look, outside its environment."""
    found = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    for packages in (each for path in installed for at in _PACKAGES for each in path.glob(at)):
        for file in packages.glob("*.pth"):
            found += file.read_text("utf-8", errors="replace").splitlines()
        for file in packages.glob("__editable__*finder.py"):
            mapping = re.search(
                r"^MAPPING.*", file.read_text("utf-8", errors="replace"), re.MULTILINE
            )
            targets = re.findall(r": '([^']+)'", mapping[0]) if mapping else []
            found += [str(Path(target).parent) for target in targets]
    return [Path(each).resolve() for each in dict.fromkeys(found) if Path(each).is_absolute()]


def _program(path: Path) -> Iterator[Path]:
    """Each name on the way to its file, and what is installed with it."""
    for _ in range(_MOST_LINKS):
        yield path
        # In a conda environment on Windows, Python lies at the top.
        prefix = path.parent if (path.parent / "conda-meta").exists() else path.parent.parent
        if path.parent.name == "shims":  # pyenv's, which start what lies beside them
            yield prefix
        elif _is_environment(prefix) or any(prefix.glob("lib/python3*/os.py")):
            yield from _parts(prefix)
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _is_environment(path: Path) -> bool:
    return (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()


def _parts(prefix: Path) -> list[Path]:
    """Not all of it, since an environment may be a project's own folder, or /usr."""
    if (prefix / "conda-meta").exists():
        return [prefix]
    found = [prefix / name for name in _OF_AN_ENVIRONMENT]
    with suppress(OSError):  # where the interpreter was copied, only this says where it is from
        base = re.search(
            r"^home *= *(.+)", (prefix / "pyvenv.cfg").read_text("utf-8"), re.MULTILINE
        )
        found += [Path(base[1]).parent / name for name in _OF_AN_ENVIRONMENT] if base else []
    return found
