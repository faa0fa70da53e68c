"""Keeps a terminal alive on the host, whoever is or is not connected to it.

    keeper.py shell          attach to the shell, starting it if need be
    keeper.py watch          attach to the step that is running, or print the last one's output
    keeper.py run COMMAND…   run a step once the last has ended, and exit as it does

Output is the terminal's bytes. Input is JSON lines: {"keys": TEXT} or {"size": [ROWS, COLUMNS]}.
"""

from __future__ import annotations

import fcntl
import json
import os
import select
import signal
import socket
import struct
import sys
import termios
from contextlib import suppress
from pathlib import Path

assert sys.platform != "win32"  # it runs on the host

SCROLLBACK = 256 * 1024  # bytes: a few thousand lines, replayed at each attach
CHUNK = 65_536


class Session:
    def __init__(self, name: str, command: list[str], listener: socket.socket) -> None:
        self.name, self.listener = name, listener
        self.shown = self.typed = b""
        self.clients: dict[socket.socket, bytes] = {}
        self.admit()
        self.pid, self.terminal = os.forkpty()
        if self.pid == 0:
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGPIPE):
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, {**os.environ, "TERM": "xterm-256color"})
        os.set_blocking(self.terminal, False)
        self.resize(30, 100)

    def keep(self) -> None:
        ended = status = 0
        while self.relay(0 if ended else 0.2) or not ended:
            if not ended:
                ended, status = os.waitpid(self.pid, os.WNOHANG)
        self.listener.close()
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        Path(f"{self.name}.exit").write_text(str(code))
        Path(f"{self.name}.output").write_bytes(self.shown)

    def relay(self, wait: float) -> bool:
        """Whether the terminal had anything to show."""
        sources = [self.terminal, self.listener, *self.clients]
        wanted = [self.terminal] if self.typed else []
        readable, writable, _ = select.select(sources, wanted, [], wait)  # type: ignore[type-var]
        if self.listener in readable:
            self.admit()
        for client in [each for each in self.clients if each in readable]:
            self.listen_to(client)
        output = b""
        with suppress(OSError):  # the program has closed its side
            if writable:
                self.typed = self.typed[os.write(self.terminal, self.typed) :]
            if self.terminal in readable:
                output = os.read(self.terminal, CHUNK)
        self.shown = (self.shown + output)[-SCROLLBACK:]
        for client in list(self.clients):
            self.send(client, output)
        return bool(output)

    def admit(self) -> None:
        client, _ = self.listener.accept()
        client.settimeout(10)
        self.clients[client] = b""
        self.send(client, self.shown)

    def send(self, client: socket.socket, output: bytes) -> None:
        try:
            if output:
                client.sendall(output)
        except OSError:
            self.drop(client)

    def listen_to(self, client: socket.socket) -> None:
        try:
            data = client.recv(CHUNK)
            *lines, self.clients[client] = (self.clients[client] + data).split(b"\n")
            for message in map(json.loads, lines):
                self.typed += message.get("keys", "").encode(errors="replace")
                if message.get("size"):
                    self.resize(*message["size"])
        except (OSError, ValueError):
            data = b""
        if not data:
            self.drop(client)

    def drop(self, client: socket.socket) -> None:
        del self.clients[client]
        client.close()

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def connect(name: str) -> socket.socket | None:
    client = socket.socket(socket.AF_UNIX)
    return None if client.connect_ex(f"{name}.socket") else client


def start(name: str, command: list[str]) -> socket.socket:
    """Connects first, so that not even the shortest command's output is missed."""
    for suffix in ("socket", "exit"):
        Path(f"{name}.{suffix}").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{name}.socket")
        Path(f"{name}.socket").chmod(0o600)
        listener.listen()
        client = connect(name)
        assert client
        if os.fork() == 0:
            client.close()
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            try:
                Session(name, command, listener).keep()
            finally:
                os._exit(0)
    return client


def attach(session: socket.socket) -> None:
    """Until the session ends. If our own caller goes away first, so do we."""
    with suppress(ConnectionError):
        while True:
            readable, _, _ = select.select([0, session.fileno()], [], [])
            if 0 in readable:
                session.sendall(os.read(0, CHUNK) or sys.exit(1))
            if session.fileno() in readable:
                if not (output := session.recv(CHUNK)):
                    return
                sys.stdout.buffer.write(output)
                sys.stdout.buffer.flush()


def main(action: str, *command: str) -> int:
    os.chdir(Path(__file__).resolve().parents[1])
    if action == "shell":
        attach(connect("shell") or start("shell", [os.environ.get("SHELL", "bash"), "-l"]))
    elif earlier := connect("step"):
        attach(earlier)
    elif action == "watch" and Path("step.output").exists():
        sys.stdout.buffer.write(Path("step.output").read_bytes())
    if action != "run":
        return 0
    attach(start("step", list(command)))
    return int(Path("step.exit").read_text() or 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
