"""A filter of system calls, for what Landlock leaves open."""

import errno
import platform
import socket
import struct
import sys
from typing import TYPE_CHECKING

assert sys.platform == "linux" or not TYPE_CHECKING  # elsewhere it is imported, and never used

# Each call's number on x86-64 and on 64-bit Arm, which lacks some of the older ones.
_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SOCKET, _SOCKETPAIR = (41, 198), (53, 199)
_REFUSED = {
    "io_uring_setup": (425, 425),  # it opens sockets with no further call
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}
_REFUSED_WITHOUT_NAMESPACES = {
    "shmget": (29, 194),
    "shmat": (30, 196),
    "msgget": (68, 186),
    "semget": (64, 190),
    "mq_open": (240, 180),
    "file_setattr": (469, 469),
}
# Landlock does not guard a file's mode, owner, times or attributes. These calls report success,
# since copying a file makes them. A new session or group would outlive the program.
_IGNORED_WITHOUT_NAMESPACES = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "setsid": (112, 157),
    "setpgid": (109, 154),
}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in seccomp_data
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALLS, _SOCKET_TYPE_MASK = 0x40000000, 0xF


def knows_this_machine() -> bool:
    return platform.machine() in _MACHINES and sys.maxsize > 2**32


def program(*, unix_sockets: bool, namespaces: bool) -> bytes:
    """In classic BPF. No socket can be made but a connected pair and, if asked, a Unix one."""
    column = list(_MACHINES).index(platform.machine())
    refuse, allow = _step(_RETURN, _ERRNO | errno.EPERM), _step(_RETURN, _ALLOW)

    def on(call: tuple[int, int | None], *steps: bytes) -> bytes:
        number = call[column]
        return b"" if number is None else _step(_IF_EQUAL, number, 0, len(steps)) + b"".join(steps)

    def only_if(value: int) -> tuple[bytes, ...]:
        return _step(_IF_EQUAL, value, 0, 1), allow, refuse

    steps = [_step(_LOAD, _MACHINE), _step(_IF_EQUAL, _MACHINES[platform.machine()], 1, 0), refuse]
    steps += [_step(_LOAD, _CALL), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), refuse]
    steps += [on(call, refuse) for call in _REFUSED.values()]
    if not namespaces:
        steps += [on(call, refuse) for call in _REFUSED_WITHOUT_NAMESPACES.values()]
        steps += [on(call, _step(_RETURN, _ERRNO)) for call in _IGNORED_WITHOUT_NAMESPACES.values()]
    if unix_sockets:
        unix = (_step(_LOAD, _FIRST_ARGUMENT), *only_if(socket.AF_UNIX))
        steps += [on(_SOCKET, *unix), on(_SOCKETPAIR, *unix)]
    else:  # one of a pair of datagram sockets could still send to any address
        kind = (_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, _SOCKET_TYPE_MASK))
        steps += [on(_SOCKET, refuse), on(_SOCKETPAIR, *kind, *only_if(socket.SOCK_STREAM))]
    return b"".join([*steps, allow])


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, operand)
