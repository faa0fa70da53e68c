"""The readers of datasets, settings and replies, with valid samples for each."""

import json
import os
from pathlib import Path

import contlab
from contlab.agent.runtimes import envelope
from contlab.errors import InputError
from contlab.evaluation.judge.rubric import Rubric
from contlab.evolve.reflection import proposal
from contlab.generate import catalog, checks
from contlab.generate.templates import Template
from contlab.models.calls import Reply
from contlab.models.hf import tool_calls
from tests.fuzz.formats import PACKERS, jsonl, table, zipped
from tests.fuzz.fuzzing import Parser, cli
from tests.fuzz.logs import argument, words, workbook, written

ROWS = [
    {"id": 1, "question": "Two?", "answer": "2", "topic": "a", "said": "2"},
    {"id": 2, "question": "A half?", "answer": "0.5", "topic": "b", "said": "It is 1/2."},
]
CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
TOOLS = '''\
def deposit(state, amount: int, note: str = ""):
    """Pay money in."""
    state["balance"] = amount
    return amount
'''
# It says what the row's `said` holds, a turn at a time.
STAND_IN = """\
def model(messages, row):
    return "5" if len(messages) > 2 else str(row.get("said"))
"""


def compare(dataset, model="column/said", **options):
    contlab.compare(dataset, [model], **options)
    cli("show", "latest")
    cli("failures", "latest")


def check(dataset, **options):
    if problems := contlab.check(dataset, **options).problems:
        raise InputError(problems[0])


def with_data(name="data.csv"):
    Path(name).write_text(table(*CELLS))
    return name


def datasets():
    parts = [{"type": "text", "text": "Two?"}]
    chat = ROWS[0] | {"question": [{"role": "user", "content": parts}], "answer": ["2", "two"]}
    own = ROWS[1] | {"verifier": {"type": "regex", "pattern": r"\d", "mode": "search"}}
    return [
        {"data.jsonl": jsonl(chat, own)},
        {"data.json": {"data": ROWS}},
        {"data.json": {name: {"0": value} for name, value in ROWS[0].items()}},
        {"data.csv": table(["A title"], [], *CELLS)},
    ]


def compressed():
    data = jsonl(*ROWS).encode()
    packed = [{f"data.jsonl{suffix}": pack(data)} for suffix, (pack, _) in PACKERS.items()]
    return [*packed, {"data.zip": zipped({"data.csv": table(*CELLS)})}]


def compare_parquet(name):
    """Rows that were changed as JSON give columns of other types."""
    import duckdb

    if name != "data.parquet":
        try:
            duckdb.read_json(name).write_parquet("data.parquet")
        except (duckdb.Error, UnicodeError) as error:
            raise InputError("No Parquet file holds that.") from error
    compare("data.parquet")


def parquet():
    import duckdb

    columns = """'Two?' question, ['2'] answer, '2' said, 1 id, 0.5::float share, {'a': 1} about,
        map {'k': 2} counts, date '2025-01-02' as day, 1.5::decimal(4, 2) price"""
    rows = duckdb.sql(f"select {columns}")
    file = written(lambda: rows.write_parquet("data.parquet", compression="uncompressed"))
    return [file, {"rows.jsonl": jsonl(ROWS[0] | {"about": {"a": [1.5]}})}]


def init(name):
    cli("init")
    check("eval.yaml")


def starters():
    app = 'def answer(question: str, row=None):\n    return {"reply": question}\n'
    tickets = table(
        ("text", "team", "prediction"), *((f"Help {n}", "ab"[n % 2], "a") for n in range(6))
    )
    fields = {"document": "Pay Al 5", "expected": {"to": "Al"}, "output": "{}", "gold_ids": ["d1"]}
    return [
        {"tickets.csv": tickets},
        {"cases.jsonl": jsonl(fields, fields | {"document": "Pay Bo"})},
        {"data.csv": table(*CELLS), "app.py": app},
    ]


def check_eval_file(name):
    """`check` calls no model, so an address that was changed is never reached."""
    with_data()
    check(name)


def eval_files():
    http = {"url": "http://127.0.0.1:9/ask?q={input}", "reply": "data.0", "headers": {"X": "{id}"}}
    variant = {"name": "b", "model": "m@http://127.0.0.1:9/v1", "system": "Hi", "temperature": 1}
    return [
        {
            "eval.yaml": "dataset: data.csv\nmodels: [column/said]\nverifier: qa\n"
            "target: [answer]\n"
            "metrics: {overlap: f1, near: {verifier: number, direction: min}}\nlimit: 2\nseed: 1\n"
        },
        {
            "eval.yaml": {"dataset": ROWS, "models": [variant, {"http": http}], "max-tokens": 9}
            | {"prompt": "Q: {question}", "params": {"top_p": 1}, "tags": ["a"], "samples": 2}
            | {"verifier": {"type": "contains"}, "metrics": ["f1", {"type": "chrf"}], "shots": 0}
        },
    ]


def own_preset(name):
    os.environ["CONTLAB_PRESETS"] = str(Path(name).parent.resolve())
    compare(with_data(), preset="mine")


def presets():
    return [
        {
            "presets/mine.yaml": {"version": 1, "summary": "Sums.", "source": "Ours", "id": "id"}
            | {"input": "question", "target": "answer", "drop": ["x"], "prompt": "Q: {question}"}
            | {"preamble": "Sums\n", "stop": ["Q:"], "metrics": {"overlap": "f1"}, "shots": 0}
            | {"verifier": {"type": "regex", "pattern": {"column": "answer"}}, "join": "more"}
            | {
                "published": {"topic": "a"},
                "unanswerable": {"target": "no", "prompt": "{question}"},
            }
            | {"examples": {"split": "dev", "ids": [1]}, "header": ["a"], "max_tokens": 9}
        }
    ]


def from_file(name):
    compare(with_data(), f"file/{name}", metrics=["f1"])


def reply_files():
    return [
        {"a.jsonl": jsonl({"id": 1, "reply": "2", "contexts": ["a"]}, {"id": 2, "error": "Down"})},
        {
            "a.jsonl": jsonl(
                *({"question_id": n, "choices": [{"turns": ["2"]}] * 2} for n in (1, 2))
            )
        },
        {"a.csv": table(("question", "output", "model"), ("Two?", 2, "m"), ("A half?", 1, "m"))},
        {"a.json": {"1": "2", "2": "3"}},
    ]


def benchmark(name):
    """The file's folder is named after its preset. Those that need code or a judge are checked."""
    preset = Path(name).parts[0]
    check(name, preset=preset)
    if preset not in ("humaneval", "mbpp", "mt-bench", "math"):
        Path("stand_in.py").write_text(STAND_IN)
        compare(name, "stand_in.py:model", preset=preset, shots=0)


def benchmarks():
    options = [{"text": "ice", "label": "1"}, {"text": "steam", "label": "2"}]
    rows = {
        "gsm8k": {"question": "Two?", "answer": "1+1=<<1+1=2>>2\n#### 2"},
        "math": {"problem": "Half?", "solution": r"So $\boxed{\frac{1}{2}}$", "level": "Level 1"},
        "mmlu": {"question": "Gas?", "choices": list("wxyz"), "answer": 1, "subject": "a_b"},
        "mmlu-pro": {"question_id": 7, "question": "Gas?", "options": ["a", "N/A"], "answer": "A"}
        | {"answer_index": 0, "cot_content": "", "category": "law"},
        "arc": {"id": "x", "question": {"stem": "Gas?", "choices": options}, "answerKey": "2"},
        "hellaswag": {"activity_label": "Home", "ctx_a": "[header] Boil.", "ctx_b": "then"}
        | {"endings": ["[step] Pour.", "Run."], "label": 1},
        "nq-open": {"question": "who won", "answer": ["Ann", "Ann Lee"]},
        "humaneval": {"task_id": "H/0", "prompt": "def f():\n", "entry_point": "f"}
        | {"test": "def check(f):\n    assert f()\n"},
        "mbpp": {"task_id": 11, "text": "Write f.", "code": "f = 1", "test_list": ["assert f"]},
        "mt-bench": {"question_id": 1, "category": "math", "turns": ["One?", "Two?"]}
        | {"reference": ["1", "2"], "required_temperature": 0.5},
    }
    samples = [{f"{name}/test.jsonl": jsonl(row)} for name, row in rows.items()]
    return [*samples, {"mmlu/law_test.csv": "Gas?,w,x,y,z,A\nIce?,w,x,y,z,C\n"}]


def squad():
    asked = [
        {"id": "a", "question": "Who?", "answers": [{"text": "Ann", "answer_start": 0}]},
        {"id": "b", "question": "When?", "answers": []},
    ]
    flat = {"id": "a", "context": "Ann won.", "question": "Who?", "answers": {"text": ["Ann"]}}
    articles = [{"title": "T", "paragraphs": [{"context": "Ann won.", "qas": asked}]}]
    return [{"squad/dev.json": {"version": "2", "data": articles}}, {"squad/a.jsonl": jsonl(flat)}]


def with_replies(preset):
    def use(name):
        replies = Path(name).with_name("replies.jsonl")
        compare(name, f"file/{replies.as_posix()}", preset=preset)

    return use


def bfcl():
    properties = {
        "city": {"type": "string"},
        "days": {"type": "array", "items": {"type": "float"}},
        "opts": {"type": "dict", "properties": {"unit": {"type": "integer"}}},
    }
    shape = {"type": "dict", "properties": properties, "required": ["city"]}
    row = {"id": "simple_0", "question": [[{"role": "user", "content": "Rain in Oslo?"}]]}
    row["function"] = [{"name": "sky.look", "description": "Look up.", "parameters": shape}]
    due = {"sky.look": {"city": ["Oslo"], "days": [[1.0, 2.5], ""], "opts": [{"unit": [1]}, ""]}}
    given = {"city": "Oslo", "days": [1.0, 2.5], "opts": {"unit": 1}}
    return [
        {
            "BFCL_v4_simple.json": jsonl(row),
            "possible_answer/BFCL_v4_simple.json": jsonl({"id": "simple_0", "ground_truth": [due]}),
            "replies.jsonl": jsonl({"id": "simple_0", "reply": reply}),
        }
        for reply in (
            json.dumps([{"name": "sky_look", "arguments": given}]),
            "[sky.look(city='Oslo', days=[2 ** 0 / 1, -(-2.5)], opts={'unit': 1})]",
        )
    ]


def bfcl_calls(name):
    files = bfcl()[0] | {"replies.jsonl": jsonl({"id": "simple_0", "reply": _text(name)})}
    Path("possible_answer").mkdir()
    for file, text in files.items():
        Path(file).write_text(text)
    with_replies("bfcl")(next(iter(files)))


def _text(name):
    return Path(name).read_text("utf-8", errors="replace")


def ifeval():
    asked = {
        "keywords:frequency": {"keyword": "sun", "relation": "at least", "frequency": 1},
        "keywords:letter_frequency": {
            "letter": "a",
            "let_relation": "less than",
            "let_frequency": 9,
        },
        "keywords:forbidden_words": {"forbidden_words": ["moon"]},
        "length_constraints:nth_paragraph_first_word": {"num_paragraphs": 2, "nth_paragraph": 2}
        | {"first_word": "so"},
        "detectable_format:multiple_sections": {"section_spliter": "Part", "num_sections": 1},
        "detectable_format:number_bullet_lists": {"num_bullets": 1},
        "detectable_content:postscript": {"postscript_marker": "P.S."},
        "detectable_format:title": {},
    }
    row = {
        "key": 1,
        "prompt": "Write.",
        "instruction_id_list": [*asked],
        "kwargs": [*asked.values()],
    }
    reply = "<<Sun>>\nPart 1. The *sun* is up.\n* [x]\n\nSo we go. P.S. Bye."
    return [{"input_data.jsonl": jsonl(row), "replies.jsonl": jsonl({"key": 1, "response": reply})}]


def weigh(name):
    """A dry run reads every choice and target, and asks nothing."""
    model = "m@http://127.0.0.1:9/v1"
    contlab.estimate(name, [model], scoring="loglikelihood")


def choices():
    labelled = {"text": ["ice", "steam"], "label": ["1", "2"]}
    cells = [
        "['a' 'b']",
        "{'text': array(['a', 'b'], dtype=object)}",
        '[{"text": "a"}, {"text": "b"}]',
    ]
    return [
        {"data.jsonl": jsonl({"input": "Gas?", "choices": labelled, "target": "steam"})},
        {"data.csv": table(("input", "choices", "target"), *(("Q", cell, "B") for cell in cells))},
    ]


def passages():
    found = [{"id": "docs/a.pdf", "text": "Ann won the race in the spring.", "score": 0.5}, "d2"]
    row = ROWS[0] | {"gold_passages": ["a", {"id": "d2"}], "retrieved_contexts": found}
    spelled = row | {"gold_passages": "a; d2", "retrieved_contexts": str(found)}
    return [{"data.jsonl": jsonl(row)}, {"data.csv": table(spelled, spelled.values())}]


def act(name):
    Path("tools.py").write_text(TOOLS)
    Path("stand_in.py").write_text(STAND_IN)
    compare(name, "stand_in.py:model", toolbox=["tools.py"], verifier="number")


def tasks():
    call = {"tool": "deposit", "arguments": {"amount": 5, "note": "rent"}}
    task = {"input": "Pay 5.", "target": "5", "system": "Be brief.", "tools": ["deposit"]}
    task |= {"initial_state": {"balance": 0, "log": [1]}, "expected_calls": [call]}
    task |= {"expected_state": {"balance": 5.0, "log.0": 1}, "said": json.dumps(call)}
    return [{"tasks.jsonl": jsonl(task)}]


def routing():
    shape = {"type": "object", "properties": {"zone": {"type": "string"}}, "required": ["zone"]}
    call = {"tool": "clock", "arguments": {"zone": "UTC"}}
    row = {
        "input": "Time?",
        "tools": [{"name": "clock", "description": "Now", "parameters": shape}],
    }
    calls = row | {"expect": call, "said": json.dumps(call)}
    blocks = row | {"expect": {"action": "BLOCK"}, "said": '```json\n{"action": "BLOCK"}\n```'}
    return [{"data.jsonl": jsonl(calls, blocks)}]


def verifiers():
    cases = [
        ("qa", ["The Sun", "Sol"], "<think>Hm.</think>the sun."),
        ("f1", "a red fox", "The fox is red"),
        ("label", "card_lost", 'Not fraud. Label: **card lost** {"label": "card-lost"}'),
        ({"type": "label", "classes": ["a", "b"], "field": "k"}, '{"k": "a"}', '{"k": "b"}'),
        ("fields", {"to": {"city": "Oslo"}, "sum": 12.5}, '{"to": {"city": "oslo"}, "sum": 12.50}'),
        ("number", "1,234.5", r"So x = -1,234.5e3, or \boxed{\frac{1}{2}}. 3만 २५ 50%"),
        ({"type": "numeric_tolerance", "abs_tol": 0.1, "extract": "number"}, 2, "#### 2,05"),
        ("choice", "B", "Not (A). The answer is (b)."),
        ("contains", ["Oslo", "3"], "It is in Oslo."),
        ("json", {"a": [1.5, "b"]}, '```json\n{"a": [1.5, "b"]}\n```'),
        ({"type": "latex_match"}, r"\frac{1}{2}", r"$\boxed{\dfrac12 \text{ cm}}$"),
        ({"type": "set_equality"}, ["a", "2"], "- a\n- 2"),
        ({"type": "exact", "extract": {"regex": r"is (\w+)"}}, "x", "It is x"),
    ]
    return [
        {"data.jsonl": jsonl({"input": "Q", "verifier": spec, "target": target, "said": reply})}
        for spec, target, reply in cases
    ]


def other_replies(name):
    """What a judge, a reviewing agent and a prompt's reflector say."""
    proposal(Reply(text := _text(name)))
    try:
        if name == "review.json":
            envelope.parse(text)
        elif isinstance(said := json.loads(text), dict):
            Rubric.parse("Clarity (1-5)").read(said)
    except (envelope.UnreadableError, ValueError, RecursionError) as error:
        raise InputError(str(error)) from error


def verdicts():
    figure = {"run": "a", "series": "loss", "step": 1, "value": 0.5}
    review = {"message": "Fine.", "citations": [], "commands": []}
    review["findings"] = [{"code": "overfit", "summary": "It does.", "evidence": [figure]}]
    review["actions"] = [{"kind": "advice", "params": {"lr": 0.1}, "rationale": "So."}]
    ruling = {"reason": "Fine.", "verdict": "pass", "scores": {"Clarity": 4}}
    return [{"review.json": review}, {"judge.json": ruling}]


def hf_calls(name):
    tool_calls.read_calls(reply := Reply(_text(name)))
    if not reply.tool_calls:
        raise InputError("It holds no call.")
    for call in reply.tool_calls:
        tool_calls.for_template({"tool_calls": [{"function": {"arguments": call.arguments}}]})


def templates():
    files = sorted((catalog.SHIPPED / "templates").glob("*.yaml"))
    return [{file.name: file.read_bytes()} for file in files[:3]]


CALL = '{"name": "clock", "arguments": {"zones": ["UTC", 1]}}'
PARSERS = {
    "dataset": Parser(compare, datasets),
    "compressed": Parser(compare, compressed),
    "parquet": Parser(compare_parquet, parquet),
    "xlsx": Parser(compare, lambda: [{"data.xlsx": workbook(*CELLS)}]),
    "init": Parser(init, starters),
    "eval-file": Parser(check_eval_file, eval_files),
    "preset": Parser(own_preset, presets),
    "reply-file": Parser(from_file, reply_files),
    "benchmark": Parser(benchmark, benchmarks),
    "squad": Parser(benchmark, squad),
    "bfcl": Parser(with_replies("bfcl"), bfcl, "replies/bfcl-*"),
    "bfcl-calls": Parser(
        bfcl_calls, words("[sky.look(city='Oslo', days=[2 ** 0 / 1, 5 % 2], opts=f(unit=(1, x)))]")
    ),
    "ifeval": Parser(with_replies("ifeval"), ifeval, "replies/ifeval"),
    "choices": Parser(weigh, choices),
    "passages": Parser(lambda name: compare(name, metrics=["recall@2"]), passages),
    "agent-task": Parser(act, tasks),
    "routing": Parser(compare, routing),
    "verifier": Parser(compare, verifiers),
    "metric": Parser(
        lambda name: compare(with_data(), metrics=[argument(name)]),
        words("overlap=f1", "near={verifier: number, target: answer}", 'x=[{"type": "chrf"}]'),
    ),
    "other-replies": Parser(other_replies, verdicts),
    "hf-calls": Parser(hf_calls, words(f"<think></think>Ok <tool_call>{CALL}</tool_call>", CALL)),
    "template": Parser(
        lambda name: checks.check(Template(Path(name)), 2, allow_code=False), templates
    ),
}
