"""Links, odd file names and odd terminals, on every surface."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from contlab.agent.review.tools import Tools
from contlab.errors import InputError
from contlab.lab.api import USE_CASES
from contlab.lab.remote import prepare
from tests.support.logs import csv_log

LATIN = b"caf\xe9".decode(errors="surrogateescape")


@pytest.mark.linux
def test_a_link_in_a_folder_leads_no_tool_out(store, tmp_path_factory):
    csv_log(loss=[3, 2, 1])
    outside = Path("metrics.csv").rename(tmp_path_factory.mktemp("outside") / "metrics.csv")
    Path("logs").mkdir()
    Path("logs/metrics.csv").symlink_to(outside)
    Path("logs/loop").symlink_to("loop")
    Path("logs", LATIN).touch()
    assert Tools(store).list_files("logs") == ["caf\\xe9"]
    for name, values in {"review": {}, "continue_run": {"budget": 1}}.items():
        with pytest.raises(InputError):
            prepare(store, USE_CASES[name], {"run": "logs", **values}, for_agent=True)()
    assert store.runs() == []


@pytest.mark.linux
def test_a_dataset_whose_name_is_not_utf8_is_compared(cli, server):
    Path(f"{LATIN}.csv").write_text("question,answer\n1,1\n")
    assert cli("compare", f"{LATIN}.csv", "-m", server.model()).code == 0
    assert cli("runs", "--json").json[0]["name"] == "caf\\xe9.csv"
    written = cli("export", "latest", "--out", f"{LATIN}.html", "--json")
    assert written.json["path"] == "caf\\xe9.html" and Path(f"{LATIN}.html").exists()


@pytest.mark.linux
def test_a_log_whose_name_is_not_utf8_is_imported_once(cli):
    csv_log(loss=[3, 2, 1])
    Path(LATIN).mkdir()
    Path("metrics.csv").rename(Path(LATIN, f"{LATIN}.csv"))
    run_id = cli("import", LATIN, "--json").json["run_id"]
    assert cli("review", LATIN, "--json").json["run_id"] == run_id


@pytest.mark.linux
def test_an_argument_that_cannot_be_stored_is_refused_by_its_cause(cli, store):
    store.create("k")
    for arguments in (["show", LATIN], ["tag", "latest", LATIN]):
        refused = cli(*arguments)
        assert refused.code == 2 and "not UTF-8" in refused.err


def contlab(*arguments, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, "-m", "contlab", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment
    )


@pytest.mark.linux
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["--help", "runs", "runs --json", "generate dates.offset -n 1"])
def test_a_full_stdout_is_one_line_and_not_a_success(line):
    with Path("/dev/full").open("w") as full:
        ran = contlab(*line.split(), stdout=full)
    assert ran.returncode == 2
    assert ran.stderr == b"Error: The output cannot be written: No space left on device.\n"


@pytest.mark.linux
@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_is_harmless(closed):
    line = ["sh", "-c", f'"$0" -m contlab runs {closed}', sys.executable]
    assert subprocess.run(line, capture_output=True).returncode == 0


def test_a_cp1252_terminal_gets_other_letters_spelled_out(store):
    store.create("k", name="é한")
    ran = contlab("runs", PYTHONIOENCODING="cp1252")
    assert ran.returncode == 0 and b"\xe9\\ud55c" in ran.stdout
