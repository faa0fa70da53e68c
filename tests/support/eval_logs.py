"""Small logs in the layouts of Inspect, promptfoo and lm-eval."""

import json
from pathlib import Path

from contlab.evaluation.imported.inspect_ai import zipfile

KEY = "sk-live-0123456789abcdefghij"


def sample(id, value="C", *, epoch=1, reply="yes", **more):
    usage = {"input_tokens": 10, "input_tokens_cache_read": 5, "output_tokens": 3}
    choice = {"message": {"role": "assistant", "content": reply}, "stop_reason": "stop"}
    return {
        "id": id,
        "epoch": epoch,
        "input": f"Question {id}?",
        "target": "yes",
        "output": {"choices": [choice], "usage": usage | {"total_cost": 0.5}, "time": 0.25},
        "scores": {"match": {"value": value}},
        **more,
    }


def inspect_log(path, samples, *, model="m", status="success", results=None, method=None, **spec):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    about = {"task": "quiz", "task_id": path.stem, "created": "2025-01-02T03:04:05", "model": model}
    about |= {"model_args": {"api_key": KEY}, "model_base_url": f"https://u:{KEY}@host"}
    header = {"version": 2, "status": status, "eval": about | spec, "results": results}
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": samples}, indent=2))
        return path
    with zipfile.ZipFile(path, "w", method or zipfile.ZIP_ZSTANDARD) as archive:
        first = "_journal/start.json" if status == "started" else "header.json"
        archive.writestr(first, json.dumps(header))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
    return path


def headline(value, scorer="match", **more):
    score = {"name": scorer, "scorer": scorer, "metrics": {"accuracy": {"value": value}}}
    return {"scores": [score | more]}


def promptfoo_row(test, column=0, passed=True, *, city=None, provider="p", prompt="Say", **more):
    given = {"city": city or f"city {test}"}
    check = {"type": "contains", "value": "{{city}}", "provider": {"config": {"apiKey": KEY}}}
    return {
        "testIdx": test,
        "promptIdx": column,
        "provider": {"id": provider},
        "prompt": {"raw": f"{prompt} {given['city']}", "label": prompt},
        "vars": given,
        "testCase": {"vars": given, "assert": [check]},
        "response": {"output": given["city"] if passed else "no"},
        "gradingResult": {"pass": passed, "reason": "as it is"},
        "success": passed,
        "score": float(passed),
        **({} if passed else {"error": "Expected the city", "failureReason": 1}),
        **more,
    }


def promptfoo_log(path, rows, **summary):
    config = {"providers": [{"id": "p", "config": {"apiKey": KEY}}]}
    document = {
        "evalId": None,
        "results": {"version": 3, "results": rows, **summary},
        "config": config,
    }
    Path(path).write_text(json.dumps(document, indent=2))
    return path


def lm_row(number, *, before="", reply=" 4", **metrics):
    question = f"What is the sum number {number}?"
    return {
        "doc_id": number,
        "doc": {"question": question, "level": "easy"},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": f"{before}Q: {question}\nA:", "arg_1": {}}},
        "resps": [[reply]],
        "filtered_resps": [reply],
        "filter": metrics.pop("filter", "none"),
        "metrics": list(metrics),
        **metrics,
    }


def lm_eval_log(folder, tasks, *, model="org/a", results=None, config=None, **more):
    folder, stamp = Path(folder), "2025-01-02T03-04-05.678901"
    folder.mkdir(parents=True, exist_ok=True)
    for task, rows in tasks.items():
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / f"samples_{task}_{stamp}.jsonl").write_text(lines)
    totals = {
        "results": results or {task: {"alias": task} for task in tasks},
        "configs": {task: config or {} for task in results or tasks},
        "versions": {},
        "config": {"model": "hf", "model_args": f"pretrained={model},api_key={KEY}"},
    }
    (path := folder / f"results_{stamp}.json").write_text(json.dumps(totals | more, indent=2))
    return path


def warnings(report):
    return {each["code"]: each["message"] for each in report["warnings"]}


def counts(report):
    return {each["model"]: (each["passed"], each["n"], each["errors"]) for each in report["models"]}
