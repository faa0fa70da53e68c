"""Each use case is the same on the command line, in Python, over HTTP and over MCP."""

import inspect
import json
from pathlib import Path

import pytest
from mcp.server.mcpserver.exceptions import ToolError
from starlette.testclient import TestClient

import contlab
from contlab.lab.api import USE_CASES
from contlab.mcp_server import build_server
from contlab.options import offered
from tests.agent.actions.test_continuing import WAIT_WHILE_TOLD, measurements
from tests.promises.surface import commands
from tests.server.conftest import ADDRESS, TOKEN
from tests.support.logs import csv_log, experiment, times_started
from tests.support.processes import wait_until

COMMAND_OF = {
    "estimate": "compare",
    "trend": "runs",
    "continue_run": "continue",
    "import_log": "import",
    "evolve_prompt": "evolve",
    "generate_problems": "generate",
    "run_study": "study",
    "save_cohort": "cohort save",
    "run_cohort": "cohort run",
    "try_change": "try",
    "decide_idea": "approve",
}
NOT_USE_CASES = {"init", "serve", "mcp", "demo", "doctor", "models", "watch", "routing"}
NOT_USE_CASES |= {"instructions", "example"}
NOT_COMMANDS = {"label", "waiting_ideas"}
GROUPS = {"deploy", "corpus", "template", "cache"}


@pytest.fixture
def mcp(store):
    async def call(name, /, **arguments):
        answer = await build_server(store, allow_run=True).call_tool(name, arguments)
        return json.loads(answer.content[0].text)

    return call


@pytest.fixture
def http(api, ended):
    def call(name, /, **body):
        answer = api.post(f"/api/lab/{name}", json=body)
        if answer.status_code != 202:
            assert answer.status_code == 200, answer.text
            return answer.json()
        job = ended(answer)
        assert job["state"] == "done", job
        return api.get(f"/api/jobs/{job['job_id']}").json()["result"]

    return call


async def test_every_use_case_is_on_every_surface(app, store):
    typed = {words.removeprefix("contlab ") for words, _, _ in commands()}
    typed = {each for each in typed - NOT_USE_CASES if each.split()[0] not in GROUPS}
    assert typed == {COMMAND_OF.get(name, name) for name in USE_CASES.keys() - NOT_COMMANDS}
    assert set(contlab.__all__) == {"ContlabError", *USE_CASES}
    tools = {tool.name for tool in await build_server(store, allow_run=True).list_tools()}
    for name in USE_CASES:
        assert inspect.isfunction(getattr(contlab, name))
        assert "post" in app.openapi()["paths"][f"/api/lab/{name}"]
        assert {"run": "launch"}.get(name, name) in tools


async def test_an_option_is_explained_once_for_all_surfaces(app, store, cli):
    for case in USE_CASES.values():
        assert all(field.description for field in offered(case.options).values()), case.name
    said = USE_CASES["gate"].options.model_fields["baseline"].description
    gate = next(tool for tool in await build_server(store).list_tools() if tool.name == "gate")
    body = app.openapi()["components"]["schemas"]["GateOptions"]
    for schema in (body, gate.input_schema):
        assert schema["properties"]["baseline"]["description"] == said
    shown = " ".join(cli("gate", "--help").out.replace("│", " ").split())
    assert said in shown and said in contlab.gate.__doc__


async def test_all_surfaces_give_the_same_answers(cli, http, mcp, server):
    Path("d.csv").write_text("input,target\n" + "".join(f"{n},{n % 9}\n" for n in range(12)))
    Path("v.jsonl").write_text('{"verifier": "exact", "target": "4", "reply": "5"}\n')
    asked = {"dataset": "d.csv", "models": [server.model()]}
    old, new = (await mcp("compare", **asked))["run_id"], http("compare", **asked)["run_id"]
    csv_log("metrics.csv", loss=[3, 2, 1])
    log = (await mcp("import_log", path="metrics.csv"))["run_id"]
    for name, values, words in (
        ("show", {"run": old}, [old]),
        ("check", {"dataset": "d.csv"}, ["d.csv"]),
        ("verify", {"file": "v.jsonl"}, ["v.jsonl"]),
        ("failures", {"run": old, "limit": 2}, [old, "--limit", 2]),
        ("diff", {"before": old, "after": new}, [old, new]),
        ("diff", {"before": log, "after": log}, [log, log]),
        ("gate", {"run": new, "baseline": old}, [new, "--baseline", old]),
        ("lineage", {"run": log}, [log]),
        ("tag", {"run": old, "add": ["a"]}, [old, "a"]),
    ):
        typed = cli(name, *words, "--json").json
        assert getattr(contlab, name)(**values).model_dump(mode="json") == typed
        assert http(name, **values) == await mcp(name, **values) == typed
    assert not contlab.gate(new, baseline=old, min_accuracy=0.9).passed
    assert contlab.export(old, format="csv").text == cli("export", old, "--format", "csv").out
    cohort = http("save_cohort", run=old, name="big")
    assert contlab.run_cohort("big").models[0].n == cohort["items"] == 3
    rescored = await mcp("rescore", run=old, verifier='{"type": "exact", "expected": "1"}')
    assert rescored["models"][0]["passed"] == 1
    assert await mcp("rm", run=new) == {"deleted": new}
    assert new not in [run["run_id"] for run in http("runs")]


async def test_problems_and_studies_from_python_and_an_agent(mcp, http):
    made = contlab.generate_problems("math.linear_equation", count=3)
    written = await mcp(
        "generate_problems", template="math.linear_equation", count=3, out="p.jsonl"
    )
    rows = [json.loads(line) for line in Path(written["path"]).read_text().splitlines()]
    assert rows == made.model_dump(mode="json")["instances"]
    assert http("run_study", config="mock", out="s")["artifact"] == "s/study.json"


async def test_training_from_python_inside_a_running_loop(mcp):
    started = contlab.run(experiment("print('hello')"), detach=True)
    assert contlab.wait(started.run_id).status == contlab.stop("latest").status == "done"
    assert "hello" in contlab.logs(started.run_id).output
    (follow_up,) = contlab.continue_run(started.run_id, budget=1).runs
    assert follow_up.helped
    assert (await mcp("launch", experiment="."))["status"] == "done"


@pytest.fixture
def outside(tmp_path_factory):
    """A folder beside the workspace, and files in the workspace that lead there."""
    folder = tmp_path_factory.mktemp("outside")
    for name in ("f.yaml", "experiment.yaml"):
        (folder / name).write_text("private")
    Path("d.csv").write_text("input,target\n1,1\n")
    Path("linked").mkdir()
    Path("linked/experiment.yaml").symlink_to(folder / "experiment.yaml")
    Path("variants.yaml").write_text(f"- {{name: a, model: local/{folder}}}")
    study = "id: s\ntemplates: [{id: math.linear_equation, count: 1}]\nlocales: [en]\n"
    Path("models.yaml").write_text(f"{study}models: [local/{folder}]")
    Path("tokenizer.yaml").write_text(f"{study}models: [mock/right]\ntokenizer: {folder}")
    return folder


async def test_no_path_leaves_the_workspace(api, mcp, outside):
    file, model = str(outside / "f.yaml"), f"local/{outside}"
    asked = {"dataset": "d.csv", "models": ["openai/x"]}
    search = asked | {"reflector": "openai/x", "instruction": "Go.", "budget": 9}
    for name, values in (
        *(
            ("compare", asked | {key: file})
            for key in ("dataset", "verifier", "rubric", "variants")
        ),
        ("compare", asked | {"variants": "variants.yaml"}),
        ("compare", asked | {"judge": model}),
        ("evolve_prompt", search | {"reflector": model}),
        ("run_cohort", {"cohort": "c", "models": [model]}),
        ("check", {"dataset": file}),
        ("verify", {"file": file}),
        ("vote", {"run": "latest", "judge": "openai/x", "rubric": file}),
        ("export", {"run": "latest", "out": str(outside / "new")}),
        ("generate_problems", {"template": file}),
        *(("run_study", {"config": each}) for each in (file, "models.yaml", "tokenizer.yaml")),
        ("import_log", {"path": file}),
        *(("run", {"experiment": each}) for each in (str(outside), "linked")),
        *((each, {"run": file}) for each in ("review", "continue_run")),
    ):
        assert "not inside the workspace" in api.post(f"/api/lab/{name}", json=values).text, values
        with pytest.raises(ToolError, match="not inside the workspace"):
            await mcp({"run": "launch"}.get(name, name), **values)


@pytest.mark.parametrize("more", [{"api_key_env": "HOME"}, {"allow_code": True}, {"max_costs": 1}])
async def test_keys_code_and_typos_are_refused(api, mcp, server, outside, more):
    asked = {"dataset": "d.csv", "models": [server.model()], **more}
    assert api.post("/api/lab/compare", json=asked).status_code == 422
    with pytest.raises(ToolError, match="Extra inputs"):
        await mcp("compare", **asked)
    assert server.calls == []


async def test_a_request_names_no_address_to_notify(api, mcp):
    asked = {"experiment": str(experiment()), "notify": ["json://127.0.0.1:9"]}
    assert api.post("/api/lab/run", json=asked).status_code == 422
    with pytest.raises(ToolError, match="Extra inputs"):
        await mcp("launch", **asked)


async def test_an_agent_replaces_no_file_and_sets_only_bounded_parameters(mcp):
    Path("experiment.yaml").write_text("command: [echo, '{code}']\nlogs: x\nparams: {code: a}")
    with pytest.raises(ToolError, match="not replaced"):
        await mcp("generate_problems", template="math.linear_equation", out="experiment.yaml")
    with pytest.raises(ToolError, match="only a person"):
        await mcp("launch", experiment=".", params={"code": "b"})


@pytest.fixture(params=["run", "continue_run"])
def start_training(request):
    """Starts a trial over HTTP, and gives its job. It trains for as long as `wait` exists."""
    path, body = experiment(WAIT_WHILE_TOLD), {"experiment": "."}
    if request.param == "continue_run":
        body = {"run": contlab.run(path).run_id, "budget": 1}
        Path("pid.txt").unlink()
    Path("wait").touch()

    def start(client):
        answer = client.post(f"/api/lab/{request.param}", json=body)
        wait_until(lambda: Path("pid.txt").exists())
        return answer

    start.parent = body.get("run")
    yield start
    Path("wait").unlink(missing_ok=True)


def test_a_trial_is_cancelled_with_its_job(api, ended, start_training):
    job = start_training(api)
    api.post(f"/api/jobs/{job.json()['job_id']}/cancel")
    assert ended(job)["state"] == contlab.runs(kind="training")[0].status == "cancelled"


def test_a_trial_outlives_the_server_and_is_recorded_later(app, store, start_training):
    with TestClient(app, ADDRESS, headers={"authorization": f"Bearer {TOKEN}"}) as api:
        start_training(api)
    trial = contlab.runs(kind="training")[0]
    assert trial.status == "running"
    Path("wait").unlink()
    assert contlab.wait(trial.run_id).status == "done"
    if start_training.parent:
        (picked_up,) = contlab.continue_run(start_training.parent, budget=1).runs
        assert (picked_up.run_id, len(measurements(store)), times_started()) == (trial.run_id, 1, 2)


def test_cancelling_a_wait_leaves_the_trial_running(api, ended):
    Path("wait").touch()
    run = contlab.run(experiment(WAIT_WHILE_TOLD), detach=True).run_id
    job = api.post("/api/lab/wait", json={"run": run})
    api.post(f"/api/jobs/{job.json()['job_id']}/cancel")
    assert ended(job)["state"] == "cancelled"
    Path("wait").unlink()
    assert contlab.wait(run).status == "done"
