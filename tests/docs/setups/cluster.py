"""A real Slurm and a real Ray on loopback. The mock server takes the local model's place."""

from contextlib import ExitStack

from tests.support.cluster import TwoNodes
from tests.support.slurm import OneNode

INTEGRATION = True


def set_up(reader):
    clusters = ExitStack()
    reader.fixture("request").addfinalizer(clusters.close)
    slurm, ray = clusters.enter_context(OneNode()), clusters.enter_context(TwoNodes())
    environment = slurm.environment | ray.environment
    reader.stand_ins["HEAD_NODE:6379"] = environment.pop("RAY_ADDRESS")
    reader.stand_ins["local/HuggingFaceTB/SmolLM2-360M-Instruct"] = reader.server.model()
    for name, value in environment.items():
        reader.monkeypatch.setenv(name, value)


def check(reader):
    assert [run["status"] for run in reader.cli("runs", "--json").json] == ["done"] * 3
