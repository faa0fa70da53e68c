"""What servers, agents and the user's programs say, and the experiment that names them.

No changed text is ever run as a command or used as an address.
"""

import asyncio
import os
import sys
from pathlib import Path

from aiohttp import web

from contlab.agent.actions.budget import Budget as FollowUpBudget
from contlab.agent.referee import changes
from contlab.agent.referee.guard import RefusalError
from contlab.agent.referee.lines import Line
from contlab.agent.research.budget import Budget
from contlab.agent.research.copies import copy_of
from contlab.agent.search.plain import Result, next_params
from contlab.errors import InputError
from contlab.execution.backends import slurm
from contlab.execution.jobs import Exit, Job, Spec
from contlab.formats.codec import codec_for
from contlab.formats.yamlfile import load
from contlab.models.calls import CallError, Reply, Request
from contlab.models.http_application import http_model
from contlab.models.http_target import HttpTarget
from contlab.models.openai import OpenAIProvider
from contlab.registry import open_store
from contlab.training.experiment import Experiment
from contlab.training.log import Log
from contlab.training.trials import scoring
from tests.fuzz.formats import jsonl
from tests.fuzz.fuzzing import Parser
from tests.fuzz.logs import argument, words
from tests.support.lines import project
from tests.support.server import ModelServer, Say

ASKED = [{"role": "user", "content": "Two?"}]


def ask(provider_at, name):
    """A loopback server answers with the file, whose name gives the status or says `stream`."""
    body, stem = Path(name).read_bytes(), Path(name).stem
    answer = {"status": int(stem) if stem.isdigit() else 200, "content_type": "application/json"}
    if stem == "stream":
        body = b"".join(b"data: %s\n\n" % line for line in body.splitlines())
        answer["content_type"] = "text/event-stream"

    async def once(provider):
        try:
            return await provider.complete(Request(ASKED, row={"id": "1"}))
        finally:
            await provider.close()

    with ModelServer(lambda _: web.Response(body=body, **answer)) as server:
        try:
            reply = asyncio.run(once(provider_at(server.url)))
        except CallError as error:
            str(error).encode()  # it is stored with the result
            if answer["status"] == 200:
                raise InputError(str(error)) from error
        else:
            codec_for(Reply).decode(codec_for(Reply).encode(reply))


def chat(name):
    ask(lambda url: OpenAIProvider(url, "m"), name)


def chats():
    said = Say("Two", tool_calls=[("clock", "{}")], message={"reasoning_content": "Hm"})
    call = {"index": 0, "id": "c", "function": {"name": "clock", "arguments": "{}"}}
    thought = {"type": "reasoning.text", "index": 0, "text": "Hm"}
    deltas = [{"content": "Two", "reasoning_details": [thought]}, {"tool_calls": [call]}]
    events = [{"choices": [{"delta": delta, "finish_reason": "stop"}]} for delta in deltas]
    return [{"200.json": said.for_openai()}, {"stream.jsonl": jsonl(*events)}]


def responses():
    output = [
        {"type": "reasoning", "summary": [{"text": "Hm"}], "encrypted_content": "x"},
        {"type": "message", "phase": "final", "content": [{"type": "output_text", "text": "Two"}]},
        {"type": "function_call", "call_id": "c", "name": "clock", "arguments": "{}"},
    ]
    usage = {"input_tokens": 3, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 1}}
    whole = {"status": "completed", "output": output, "usage": usage, "incomplete_details": None}
    events = [
        {"type": "response.output_text.delta"},
        {"type": "response.completed", "response": whole},
    ]
    return [{"200.json": whole}, {"stream.jsonl": jsonl(*events)}]


def refusals():
    limit = {"message": "Try again in 1m2.5s", "code": 429, "details": [{"retryDelay": "3s"}]}
    unsupported = {"message": "'temperature' is not supported", "param": "temperature"}
    usage = {"prompt_tokens": 3, "prompt_tokens_details": {"cached_tokens": 1}}
    return [
        {"429.json": [{"error": limit | {"retry_after": 2}}]},
        {"400.json": {"error": unsupported}},
        {"422.json": {"detail": [{"loc": ["body", "max_tokens"], "msg": "Not permitted"}]}},
        {"403.json": {"error": {"code": "content_filter", "message": "Flagged"}, "usage": usage}},
    ]


def application(name):
    def provider_at(url):
        target = load(Path("http.yaml"), HttpTarget)
        target.url = f"{url}/responses?id={{id}}"
        target.body = target.body or {}  # the server takes only JSON
        return http_model("app", target, None).provider

    ask(provider_at, name)


def applications():
    answer = {"data": [{"text": "Two"}], "hits": [{"doc": {"id": 1, "text": "a"}}], "cost": 0.5}
    answer["usage"] = {"prompt_tokens": 3, "completion_tokens": 1}
    http = {"url": "http://127.0.0.1:9/", "reply": "data[0].text", "contexts": "hits.*.doc"}
    return [
        {"200.json": answer, "http.yaml": http | {"body": body, "headers": {"X-Item": "{id}"}}}
        for body in ({"q": "{input}", "all": ["{messages}", 1]}, '{"q": {{input}}}')
    ]


def experiment(name):
    """All that is done with the file, short of running its commands."""
    found = Experiment.load(Path(name))
    found.arguments(Path("run")), found.log_path(Path(), Path("run"))
    if any(param.bounded for param in found.params.values()):
        next_params(found.params, [Result(found.values, 1.0)], "min")
    places = map(found.path, (*found.data, *found.hidden, *found.editable))
    if found.editable and all(place.is_relative_to(Path.cwd()) for place in places):
        with open_store() as store:
            Line.open(store, Path(name)).editable_files()


def experiments():
    params = {
        "lr": {"value": 0.01, "min": 1e-5, "max": 0.1, "scale": "log"},
        "depth": {"value": 2, "min": 1, "max": 9},
        "kind": {"value": "a", "choices": ["a", "b"]},
        "s": {"value": 0, "role": "seed"},
    }
    run = {"command": ["python", "train.py", "{lr}"], "metric": {"name": "loss", "keep": "best"}}
    job = {"params": params, "logs": "{run_dir}/log.csv", "timeout": 9, "stop_on": ["diverged"]}
    job |= {"slurm": {"time": "02:00:00"}, "resources": {"gpus": 0.5}, "pattern": r"(?P<loss>\d)"}
    job |= {"constraints": {"size": {"max": 5}}}
    code = {"editable": ["train.py", "model/*.py"], "hidden": ["test.txt"], "data": ["data"]}
    code |= {"evaluate": ["python", "eval.py", "{run_dir}"], "holdout": ["python", "eval.py"]}
    files = dict.fromkeys(("train.py", "eval.py", "model/a.py", "test.txt", "data/a.txt"), "1\n")
    return [
        {"experiment.yaml": run | job},
        {"experiment.yaml": run | code | {"params": {"lr": 1}}} | files,
    ]


PATCH = """\
--- a/train.py
+++ b/train.py
@@ -2,3 +2,3 @@
 out, seed = sys.argv[1], int(sys.argv[2])
-DEPTH = 0
+DEPTH = 1
 WIDTH = 0
"""
NEW_FILE = """\
diff --git a/model/new.py b/model/new.py
new file mode 100644
--- /dev/null
+++ b/model/new.py
@@ -0,0 +1 @@
+A = 1
"""
EDITS = [
    "Idea: deeper\ntrain.py\n<<<<<<< SEARCH\nDEPTH = 0\n=======\nDEPTH = 1\n>>>>>>> REPLACE\n",
    f"Go deeper.\nParams: bonus=2\n```diff\n{PATCH}```\n",
    "model/layers.py\n```python\n" + "".join(f"LAYER_{n} = {n}\n" for n in range(13)) + "```\n",
]


def on_a_line(use):
    def opened(name):
        text, file = argument(name), project("project", in_git=False)
        with open_store() as store:
            try:
                use(Line.open(store, file), text)
            except RefusalError as error:
                raise InputError(str(error)) from error

    return opened


def patch(line, text):
    changes.identity(line, line.head, changes.from_patch(line, line.head, text))


def edit(line, text):
    with copy_of(line) as copy:
        said, _ = copy.proposal(text.encode(errors="replace").decode())
    changes.with_params(line, line.head, said.params)


def edits():
    change = {"file": "train.py", "old": "DEPTH = 0", "new": "DEPTH = 1"}
    whole = {"message": "Deeper", "edits": [change], "params": {"bonus": 2}}
    return [*words(*EDITS)(), {"reply.json": whole}]


def last_line(name):
    job = Job(Path())
    Path(name).rename(job.printed_by("evaluate"))
    job.write_exit(Exit("finished", 0))
    scored = Experiment(command=["a"], evaluate=["b"], metric="val_loss")
    scoring.times_printed(job, "val_loss")
    if problem := scoring.add_to(Log(), scored, job):
        raise InputError(problem)


def ask_slurm(_):
    """Each program prints the file of its name, and fails if there is one for its errors."""
    for program in ("sbatch", "squeue", "sacct"):
        script = f"#!/bin/sh\n/bin/cat {program}.out\n! /bin/cat {program}.err >&2 2>/dev/null\n"
        Path(program).write_text(script)
        Path(program).chmod(0o755)
    os.environ["PATH"] = str(Path.cwd())
    job, spec = Job(Path.cwd()), Spec(["a"], ".", "slurm")
    job.write_spec(spec)
    slurm.check(spec)
    slurm.submit(job)
    slurm.poll(job)


def slurm_answers():
    taken = {"sbatch.out": "123;cluster\n", "slurm.txt": "*** JOB 123 CANCELLED AT 10:00 ***\n"}
    forgotten = {"squeue.err": "slurm_load_jobs error: Invalid job id specified\n"}
    return [
        taken | {"squeue.out": "TIMEOUT\n"},
        taken | forgotten | {"sacct.out": "CANCELLED by 1000\n"},
    ]


def budget(name):
    str(Budget.read(argument(name)))
    if "," not in argument(name):
        FollowUpBudget.of(argument(name)).runs_left(0, 1.0, 1)


PARSERS = {
    "chat-wire": Parser(chat, chats),
    "responses-wire": Parser(
        lambda name: ask(lambda url: OpenAIProvider(f"{url}/responses", "m"), name), responses
    ),
    "refusal": Parser(chat, refusals),
    "http-variant": Parser(application, applications),
    "experiment": Parser(experiment, experiments),
    "patch": Parser(on_a_line(patch), words(PATCH, NEW_FILE, PATCH.replace(" a/", " old/"))),
    "agent-edit": Parser(on_a_line(edit), edits),
    "last-line": Parser(
        last_line,
        lambda: [
            {"said.json": {"val_loss": 0.5, "size": 3}},
            *words("Done\nloss: 1e-3, acc = 90%\n", "{'val_loss': np.float64(0.5)}")(),
        ],
    ),
    "budget": Parser(budget, words("40", "1h30m", "40 runs, 2.5 hours, $5")),
}
if sys.platform != "win32":
    PARSERS["slurm"] = Parser(ask_slurm, slurm_answers)
