"""Confine this process, then become a command. Usage: landlock.py SPEC COMMAND...

It is run as a script, and imports nothing from contlab, to start quickly.
"""

import contextlib
import ctypes
import json
import os
import stat
import struct
import sys

TYPE_CHECKING = False
assert sys.platform == "linux" or not TYPE_CHECKING  # elsewhere it is imported, and never used

GUARDS_TRUNCATION, GUARDS_SOCKETS = 3, 9
"""The versions of Landlock from which it guards these."""
_SCOPES_FROM = 6
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}  # how many bits, from the lowest
_EXECUTE, _WRITE, _READ, _LIST, _REMOVE, _MAKE_FILE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 5, 1 << 8
_TRUNCATE, _IOCTL, _MAKE_DEVICES = 1 << 14, 1 << 15, 1 << 6 | 1 << 11
_OF_A_FILE = _EXECUTE | _WRITE | _READ | _TRUNCATE | _IOCTL
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_PROC = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat")
_SHARED_MEMORY = "/dev/shm"  # multiprocessing keeps its locks there

_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446
_NEW_USER_MOUNTS_IPC_PIDS_NETWORK = 0x10000000 | 0x20000 | 0x8000000 | 0x20000000 | 0x40000000
_BIND, _RECURSIVE, _PRIVATE, _READ_ONLY = 0x1000, 0x4000, 0x40000, 1
_AT_CWD, _AT_RECURSIVE = -100, 0x8000
_SET_SECCOMP, _FILTER, _NO_NEW_PRIVILEGES, _CAPABILITIES_V3 = 22, 2, 38, 0x20080522


def abi() -> int:
    """The kernel's version of Landlock, or 0."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _call(function: str, *arguments: int | bytes) -> int:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _enter_namespaces(writable: list[str]) -> None:
    """Read-only mounts keep files' modes and times too, which Landlock does not guard."""
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER_MOUNTS_IPC_PIDS_NETWORK)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123
            file.write(text)
    read_only = struct.pack("4Q", _READ_ONLY, 0, _PRIVATE, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_CWD, b"/", _AT_RECURSIVE, read_only, len(read_only))
    read_write = struct.pack("4Q", 0, _READ_ONLY, 0, 0)
    for path in map(os.fsencode, writable):
        _call("mount", path, path, 0, _BIND | _RECURSIVE, 0)
        _call("syscall", _MOUNT_SETATTR, _AT_CWD, path, 0, read_write, len(read_write))
    os.chdir(os.getcwd())  # noqa: PTH109  onto the new mount


def _fork_twice() -> None:
    """The first child is the namespace's init: when it ends, the kernel ends all the rest."""
    for _ in range(2):
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os._exit(status if status >= 0 else 128 - status)


def _close(rights: dict[str, int], closed: list[str]) -> None:
    """Landlock only grants, so each folder on the way to a closed path is opened entry by entry."""
    ways = {path[:at] for path in closed for at, letter in enumerate(path) if letter == "/"}
    for folder in sorted(ways):
        if allowed := rights.get(folder):
            rights[folder] = allowed & _LIST
            for entry in os.scandir(folder):
                if entry.path not in closed and not entry.is_symlink():
                    rights.setdefault(entry.path, allowed)


def _open_to_a_job(rights: dict[str, int], devices: list[str], *, namespaces: bool) -> None:
    """Its children need their own /proc entries. Landlock guards the contents of outsiders'."""
    if namespaces:
        with contextlib.suppress(OSError):  # a container may forbid it
            _call("mount", b"proc", b"/proc", b"proc", 0, 0)
    rights["/proc"] = _READ | _LIST
    rights["/proc/self/task"] = _READ | _LIST | _WRITE | _TRUNCATE  # CUDA names its threads
    rights |= dict.fromkeys(devices, _READ | _LIST | _WRITE | _IOCTL)


def _restrict_files(rights: dict[str, int]) -> None:
    version = abi()
    known = (1 << max(bits for v, bits in _RIGHTS_BY_VERSION.items() if v <= version)) - 1
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= _SCOPES_FROM else 0
    handled = struct.pack("3Q", known, 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, allowed in rights.items():
        if os.access(path, os.F_OK):
            opened = os.open(path, os.O_PATH)
            possible = known if stat.S_ISDIR(os.fstat(opened).st_mode) else known & _OF_A_FILE
            rule = struct.pack("=Qi", allowed & possible, opened)
            _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
            os.close(opened)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _restrict_calls(program: bytes) -> None:
    _call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    steps = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    _call("prctl", _SET_SECCOMP, _FILTER, described, 0, 0)


def _main() -> None:
    spec, command = json.loads(sys.argv[1]), sys.argv[2:]
    rights = dict.fromkeys([*spec["readable"], *_PROC], _EXECUTE | _READ | _LIST)
    _close(rights, spec["closed"])
    is_job = spec["devices"] is not None
    rights |= dict.fromkeys(_DEVICES, _READ | _WRITE | _TRUNCATE)
    rights |= dict.fromkeys(spec["writable"], ~_MAKE_DEVICES)
    if spec["namespaces"]:
        _enter_namespaces(spec["writable"])
        if spec["shared_memory"] and os.access(_SHARED_MEMORY, os.F_OK):
            size = b"size=50%" if is_job else b"size=256m"  # a data loader keeps batches there
            _call("mount", b"tmpfs", _SHARED_MEMORY.encode(), b"tmpfs", 0, size)
        _fork_twice()
    if is_job:
        _open_to_a_job(rights, spec["devices"], namespaces=spec["namespaces"])
    if spec["shared_memory"]:
        rights[_SHARED_MEMORY] = _READ | _WRITE | _TRUNCATE | _MAKE_FILE | _REMOVE
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _restrict_files(rights)
    _restrict_calls(bytes.fromhex(spec["seccomp"]))
    os.execvp(command[0], command)


if __name__ == "__main__":
    _main()
