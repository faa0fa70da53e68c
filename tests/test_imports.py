"""`lint-imports` keeps packages in layers. This keeps single modules out of circles too,
and each command to the modules that it needs."""

import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from tests.support.datasets import echoes
from tests.support.logs import csv_log

HEAVY = {
    *("asyncssh", "ctranslate2", "fastapi", "gepa", "huggingface_hub", "jsonschema", "mcp"),
    *("optuna", "ray", "scipy", "torch", "contlab.server", "contlab.deploy", "contlab.evolve"),
    *("contlab.generate", "contlab.agent.actions", "contlab.agent.runtimes"),
}
TRAINING = {"contlab.agent", "contlab.knowledge", "contlab.training"}
STATISTICS = {"numpy", "contlab.stats", "contlab.analyze.report"}
COMPARING = {"contlab.lab.compare", "contlab.analyze.cohorts"}
CLIENTS = {"aiohttp", "pycurl"}
TOOLS = {"contlab.evaluation.acting.toolboxes", "contlab.execution.backends"}


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count. A failure names the circle."""
    graph = grimp.build_graph("contlab", cache_dir=None)
    # A module that is run as a script may import itself, to get its real name.
    imports = {
        name: graph.find_modules_directly_imported_by(name) - {name} for name in graph.modules
    }
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("contlab.errors") < order.index("contlab.cli.main")


def loaded_by(script, *arguments):
    """The modules when the reply cache opens, just before a first call, and at the end."""
    noting = (
        "import atexit, sys\n"
        "note = lambda: print(*sys.modules, file=open('modules.txt', 'a'), flush=True)\n"
        "opens_cache = lambda event, it: event == 'sqlite3.connect' and 'cache-v' in str(it[0])\n"
        "sys.addaudithook(lambda *said: opens_cache(*said) and note())\n"
        "atexit.register(note)\n"
    )
    subprocess.run([sys.executable, "-c", noting + script, *arguments], check=True)
    first, *_, last = 2 * Path("modules.txt").read_text().splitlines()
    return set(first.split()), set(last.split())


def loaded_by_command(*arguments):
    return loaded_by("from contlab.cli.main import main; main()", *arguments)


@pytest.mark.parametrize(
    ("name", "own", "unwanted"),
    [
        ("compare", "contlab.lab.compare", set()),
        ("runs", "contlab.lab.runs", {"contlab.evaluation"}),
    ],
)
def test_a_python_function_loads_only_its_own_part(name, own, unwanted):
    _, loaded = loaded_by(f"import contlab; contlab.{name}")
    assert own in loaded
    assert not loaded & {*HEAVY, *TRAINING, *STATISTICS, *CLIENTS, "rich", *unwanted}


def test_a_comparison_makes_its_first_call_before_it_loads_statistics(server):
    at_first_call, at_end = loaded_by_command("compare", echoes(2), "-m", server.model(), "--cache")
    assert "contlab.models.client" in at_first_call and at_end >= {*STATISTICS, "rich"}
    assert not at_first_call & {*STATISTICS, "rich"}
    assert not at_end & {*HEAVY, *TRAINING, *TOOLS}


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        (
            ["runs", "--json"],
            {*STATISTICS, "asyncio", "rich", "contlab.confinement", "contlab.evaluation"},
        ),
        (["failures", "latest", "--json"], {*COMPARING, "rich", "contlab.analyze.report"}),
        (["show", "latest"], TOOLS),
    ],
)
def test_reading_the_lab_loads_no_client_and_no_agent(cli, server, command, unwanted):
    cli("compare", echoes(2), "-m", server.model())
    _, loaded = loaded_by_command(*command)
    assert "contlab.registry" in loaded
    assert not loaded & {*HEAVY, *TRAINING, *CLIENTS, *unwanted}


def test_importing_a_training_log_loads_nothing_that_evaluates_models():
    Path("log.csv").write_text("step,loss\n1,3\n2,2\n3,1\n")
    _, loaded = loaded_by_command("import", "log.csv")
    assert "contlab.training.importing" in loaded
    assert not loaded & {*HEAVY, *CLIENTS, "contlab.evaluation.plan", "contlab.verifiers.specs"}


def test_the_list_of_commands_loads_no_parser_and_no_command():
    _, loaded = loaded_by_command("--help")
    assert "contlab.cli.overview" in loaded
    assert not loaded & {"cyclopts", "pydantic", "contlab.lab"}


def test_a_lineage_of_training_runs_loads_no_log_reader_and_nothing_that_evaluates(cli):
    csv_log("metrics.csv", val_loss=[3, 2, 1])
    cli("review", "metrics.csv")
    _, loaded = loaded_by_command("lineage", "latest", "--json")
    assert "contlab.agent.review.lineage" in loaded
    unwanted = {"rich", "contlab.analyze", "contlab.evaluation.plan", "contlab.training.readers"}
    assert not loaded & {*HEAVY - {"contlab.agent.runtimes"}, *CLIENTS, *unwanted}
