"""Against a real server, written with the `mcp` package."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from socket import create_connection

import pytest

from tests.support.acting import DEPOSIT, TASK, code, only, scripted, uses
from tests.support.llama import free_port
from tests.support.processes import is_running
from tests.support.suites import results, saved

SERVER = '''
import json, os, sys
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("bank")
held = {"balance": 0}
if "CONTLAB_STATE" in os.environ:
    held |= json.load(open(os.environ["CONTLAB_STATE"]))
print(os.getpid(), file=open("pids", "a"), flush=True)

@server.tool()
def deposit(amount: int) -> str:
    """Pay money in."""
    if amount == 13:
        print("unlucky", file=sys.stderr, flush=True)
        os._exit(1)
    if amount < 0:
        raise ToolError("the amount is negative")
    held["balance"] += amount
    held["keys"] = sorted(name for name in os.environ if name.endswith("_API_KEY"))
    return f"The balance is {held['balance']}."

@server.resource("bank://state")
def state() -> str:
    return json.dumps(held)

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
'''


@pytest.fixture
def run(cli, server):
    def compare(*steps, flags=(), row=TASK, mcp=None, text=SERVER):
        server.respond = scripted(*steps)
        script = code(text, "bank.py")
        return cli("compare", saved(row), "-m", server.model(), "--mcp", mcp or script, *flags)

    return compare


def assert_none_lives():
    assert not any(is_running(int(pid)) for pid in Path("pids").read_text().split())


def test_each_attempt_has_a_server_of_its_own_with_only_its_key(run, store, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-of-a-provider")
    monkeypatch.setenv("BANK_API_KEY", "dummy-key-of-the-bank")
    flags = ("--samples", 2, "--mcp-key-env", "BANK_API_KEY", "--tools", "native")
    run([("deposit", {"amount": -1}), ("deposit", {}), DEPOSIT], "15", flags=flags)

    assert [result.passed for result in results(store)] == [True, True]
    result = results(store)[0]
    assert [use.status for use in uses(result)] == ["failed", "invalid", "ok"]
    assert "the amount is negative" in uses(result)[0].result
    assert result.detail["trajectory"]["state"] == {"balance": 15, "keys": ["BANK_API_KEY"]}
    assert_none_lives()


@pytest.mark.integration
def test_a_server_that_dies_is_our_error_and_a_changed_one_refuses_a_resume(run, cli, store):
    assert run([("deposit", {"amount": 13})], "15").code == 4
    assert only(store).status == "error"
    assert "unlucky" in only(store).error
    code(SERVER.replace("13", "14"), "bank.py")
    assert "bank.py has changed" in cli("resume", "latest").err


@pytest.mark.integration
def test_a_server_that_hangs_is_our_error_and_is_ended(run, store):
    text = SERVER.replace("os._exit(1)", "__import__('time').sleep(600)")
    assert run([("deposit", {"amount": 13})], text=text, flags=("--timeout", 1)).code == 4
    assert "took over 1 s" in only(store).error
    assert_none_lives()


@pytest.mark.integration
def test_a_server_that_ignores_the_initial_state_is_not_the_models_failure(run, server, store):
    run([DEPOSIT], "15", text=SERVER.replace('if "CONTLAB_STATE" in os.environ', "if False"))
    assert (only(store).status, server.calls) == ("error", [])
    assert "balance is 0, not 10" in only(store).error


@pytest.mark.parametrize(
    ("mcp", "said"),
    [
        ("./no-such-program --stdio", "WinError 2" if sys.platform == "win32" else "No such file"),
        (f"{sys.executable} -c 'import sys; sys.exit(\"no bank here\")'", "no bank here"),
        ("'unclosed", "cannot be read"),
        ("http://me:secret@127.0.0.1:9/mcp", "--mcp-key-env"),
    ],
)
def test_a_server_that_cannot_be_used_is_refused_before_any_call(run, server, mcp, said):
    ran = run("15", mcp=mcp)
    assert (ran.code, server.calls) == (2, [])
    assert said in ran.err


@pytest.mark.integration
def test_a_server_at_an_address_is_shared_so_it_gets_no_state(run, store):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    command = [sys.executable, code(SERVER, "bank.py"), str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with suppress(OSError), create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            assert "its tools keep none" in run("15", mcp=url).err
            row = {name: TASK[name] for name in ("input", "expected_calls")}
            ran = run([DEPOSIT], "Done.", mcp=url, row=row, flags=("--json",))
            assert ran.json["warnings"][0]["code"] == "shared_server"
            assert uses(only(store))[0].result == "The balance is 5."

            def stop(_):
                process.kill()
                process.wait()
                return '{"tool": "deposit", "arguments": {"amount": 5}}'

            assert run(stop, mcp=url, row=row).code == 4
        finally:
            process.kill()
