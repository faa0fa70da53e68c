"""Connect as `ssh` would, with its config, agent and known hosts, and run commands."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

import asyncssh

from contlab import progress, settings
from contlab.deploy.commands import BUSY, SILENCE_SECONDS, Command, Commands
from contlab.deploy.engines import ENGINES
from contlab.deploy.errors import FULL_DISK, HostError, UnknownHostError, is_full_disk
from contlab.deploy.facts import Facts
from contlab.deploy.records import KEY_SETTING, Deployment
from contlab.errors import ConflictError
from contlab.system.paths import expanded

_SECONDS_TO_CONNECT = 20  # enough for a jump host on the way
_KEEPALIVE_SECONDS = 10  # after three unanswered, a dead link shows in about half a minute
_KEPT_OUTPUT = 8192  # characters; only the last lines are ever shown
_CHANNELS = 6  # sshd allows ten
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class _KnownHosts(asyncssh.SSHClient):
    """Decides on a host key that is in no known_hosts file."""

    def __init__(self, options: asyncssh.SSHClientConnectionOptions, trust: str | None) -> None:
        host = options.host_key_alias or options.host
        self.entry = host if options.port == 22 else f"[{host}]:{options.port}"
        named = options.config.get("UserKnownHostsFile") or ["~/.ssh/known_hosts"]
        shared = options.config.get("GlobalKnownHostsFile") or ["/etc/ssh/ssh_known_hosts"]
        assert isinstance(named, list) and isinstance(shared, list)
        self.files = [expanded(name) for name in named + shared]
        present = [str(file) for file in self.files if file.is_file()]
        self.keys = asyncssh.match_known_hosts(present or b"", self.entry, "", None)
        self.trust = trust
        self.offered: str | None = None

    @property
    def has_entry(self) -> bool:
        return bool(self.keys[0])

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.offered = key.get_fingerprint()
        if self.has_entry or self.offered != self.trust:
            return False
        self.files[0].parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.files[0].open("a", encoding="utf-8") as file:
            file.write(f"\n{self.entry} {key.export_public_key().decode()}")
        return True


async def connect(address: str, trust: str | None = None) -> asyncssh.SSHClientConnection:
    """`trust` is the fingerprint of a new host's key. Nothing makes it accept a changed one."""
    try:
        parts = urlsplit(f"ssh://{address}")
        # Not `hostname`, which is in small letters, as a name in the config need not be.
        host = parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").strip("[]")
        login = {"username": parts.username or (), "port": parts.port or ()}
        known = _KnownHosts(
            asyncssh.SSHClientConnectionOptions(config=(), host=host, **login), trust
        )
        return await asyncssh.connect(
            host,
            **login,  # type: ignore[arg-type]
            client_factory=lambda: known,
            known_hosts=known.keys,
            agent_forwarding=False,
            connect_timeout=_SECONDS_TO_CONNECT,
            keepalive_interval=_KEEPALIVE_SECONDS,
        )
    except asyncssh.HostKeyNotVerifiable as error:
        raise _untrusted(address, known) from error
    except asyncssh.PermissionDenied as error:
        raise HostError(
            f"{address} refused the login. Check the user, and that your key is in ssh-agent or "
            "named in ~/.ssh/config. A password cannot be used."
        ) from error
    except (OSError, ValueError, asyncssh.Error) as error:
        reason = str(error).rstrip(".") or "it did not answer in time"
        raise HostError(f"Cannot reach {address}: {reason}. Does `ssh` reach it?") from error


def _untrusted(address: str, known: _KnownHosts) -> Exception:
    if known.offered and not known.has_entry:
        return UnknownHostError(address, known.offered)
    if known.offered:
        return HostError(
            f"The key of {address} has changed, to {known.offered}, so somebody may be posing as "
            f"it. If you know that it was rebuilt, run: ssh-keygen -R '{known.entry}'"
        )
    return HostError(f"The key of {address}, or of a host on the way, is not trusted. Try `ssh`.")


class Remote:
    def __init__(self, deployment: Deployment, connection: asyncssh.SSHClientConnection) -> None:
        self.deployment, self.connection = deployment, connection
        self.commands, self.engine = Commands(deployment), ENGINES[deployment.engine]
        self.key = settings.get(KEY_SETTING) or ""
        self._channels = asyncio.Semaphore(_CHANNELS)

    async def run(self, command: Command) -> str:
        async with self._channels, self.process(command) as process:
            with suppress(BrokenPipeError):  # it has ended already
                process.stdin.write(command.input)
                process.stdin.write_eof()
            output: str = await process.stdout.read()
            await self._succeeded(process, output)
        return output

    async def follow(self, command: Command, label: str) -> None:
        """A long command, in the host's own terminal. It outlives the connection, not Ctrl+C."""
        output = ""
        with progress.task(label) as task:
            async with self.process(command) as process:
                try:
                    while piece := await process.stdout.read(_KEPT_OUTPUT):
                        output = (output + piece)[-_KEPT_OUTPUT:]
                        task.detail = settings.redact(_last_lines(output, 1))[:70]
                except asyncio.CancelledError:
                    process.stdin.write(json.dumps({"keys": "\x03"}) + "\n")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(process.wait(), 3)
                    raise
                await self._succeeded(process, output)

    async def facts(self) -> Facts:
        return Facts.parse(await self.run(self.commands.facts()))

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Hold the host's lock, which all labs share, and upload this version's scripts."""
        async with self.process(self.commands.lock()) as lock:
            said = ""
            while not said.endswith("held\n"):
                if not (line := await lock.stdout.readline()):
                    await self._succeeded(lock, said)
                    raise HostError(f"{self.deployment.address} does not run our commands.")
                said += line
            heartbeat = asyncio.create_task(_keep_alive(lock))
            try:
                await asyncio.gather(*map(self.run, self.commands.scripts()))
                yield
            finally:
                heartbeat.cancel()

    @asynccontextmanager
    async def process(self, command: Command) -> AsyncIterator["asyncssh.SSHClientProcess[str]"]:
        try:
            process = await self.connection.create_process(
                str(command), stderr=asyncssh.STDOUT, errors="replace", request_pty=False
            )
            with closing(process):
                yield process
        except (asyncssh.Error, ConnectionError) as error:
            raise self.dropped() from error

    def dropped(self) -> HostError:
        return HostError(
            f"The connection to {self.deployment.address} dropped. Slots that were serving still "
            "are, and a download goes on. Run the step again."
        )

    async def _succeeded(self, process: "asyncssh.SSHClientProcess[str]", output: str) -> None:
        await process.wait_closed()
        code, address = process.returncode, self.deployment.address
        if code is None:
            raise self.dropped()
        if code == BUSY:
            raise ConflictError(f"Another step is running on {address}. Wait for it to end.")
        if code == 130:
            raise HostError("The step was stopped with Ctrl+C in the host's terminal.")
        if code:
            said = settings.redact(_last_lines(output, 6))
            raise HostError(FULL_DISK if is_full_disk(output) else f"On {address}: {said}")


@asynccontextmanager
async def connected(deployment: Deployment, trust: str | None = None) -> AsyncIterator[Remote]:
    async with await connect(deployment.address, trust) as connection:
        yield Remote(deployment, connection)


async def _keep_alive(lock: "asyncssh.SSHClientProcess[str]") -> None:
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(SILENCE_SECONDS / 4)
            lock.stdin.write("\n")


def _last_lines(output: str, count: int) -> str:
    lines = filter(None, map(str.strip, _ESCAPES.sub("", output).splitlines()))
    return "\n".join(list(lines)[-count:])
