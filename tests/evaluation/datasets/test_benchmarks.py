"""Rows of our own in each benchmark's layout, behind a hub on loopback."""

import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import duckdb
import pytest

from tests.support.suites import results, saved

COMMIT = "c" * 40
EGGS = {"question": "Eggs?", "answer": "2*600=<<2*600=1200>>1200 eggs.\n#### 1,200"}
PENS = {"question": "Pens?", "answer": "3+4=<<3+4=7>>7\n#### 7"}


def mmlu(question, subject, answer):
    return {"question": question, "subject": subject, "choices": [*"wxyz"], "answer": answer}


def parquet(path, *rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    duckdb.read_json(saved(*rows, name="rows.jsonl")).write_parquet(path)
    return path


class Hub(BaseHTTPRequestHandler):
    """Serves the folder hub/OWNER/NAME as that dataset."""

    def do_GET(self):
        parts = unquote(urlsplit(self.path).path).removeprefix("/api").split("/")
        root, action = Path("hub", *parts[2:4]), parts[4:5]
        if action == ["resolve"]:
            file = root.joinpath(*parts[6:])
            return self.answer(file.read_bytes() if file.is_file() else None)
        files = {str(path.relative_to(root)): path for path in root.rglob("*.*")}
        tree = [
            {"type": "file", "path": name, "size": path.stat().st_size, "oid": COMMIT}
            for name, path in files.items()
        ]
        info = {
            "id": "/".join(parts[2:4]),
            "sha": COMMIT,
            "siblings": [{"rfilename": name} for name in files],
        }
        return self.answer(
            json.dumps(tree if action == ["tree"] else info).encode() if files else None
        )

    do_HEAD = do_GET

    def answer(self, body):
        self.send_response(404 if body is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    def log_message(self, *_): ...


@pytest.fixture
def hub(monkeypatch, workspace):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as served:
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{served.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(workspace / "cache"))
        monkeypatch.setenv("HF_TOKEN", "dummy-token-for-tests")
        yield
        served.shutdown()


def chat(call):
    return [message["content"] for message in call.body["messages"]]


def test_gsm8k_takes_its_examples_from_the_training_split(hub, cli, server, store):
    parquet("hub/openai/gsm8k/main/test-00000-of-00001.parquet", EGGS)
    parquet("hub/openai/gsm8k/main/train-00000-of-00001.parquet", PENS)
    server.respond = lambda call: "So #### 1200"
    ran = cli("compare", "hf://datasets/openai/gsm8k", "-m", server.model(), "--shots", 1)
    assert ran.code == 0, ran.err
    example, solution, question = chat(server.calls[0])
    assert (example[:5], solution, question[:5]) == ("Pens?", "3+4=7\n#### 7", "Eggs?")
    assert [result.passed for result in results(store)] == [True]


def test_mmlu_examples_share_the_subject(cli, server, store):
    test = parquet("all/test-00000-of-00001.parquet", mmlu("Why?", "law", 2))
    parquet("all/dev-00000-of-00001.parquet", mmlu("Star?", "space", 0), mmlu("Tort?", "law", 1))
    server.respond = lambda call: "The answer is C."
    cli("compare", test, "--preset", "mmlu", "-m", server.model(), "--shots", 1)
    options = "\n\nA. w\nB. x\nC. y\nD. z\n\nAnswer with the letter of the correct option."
    assert chat(server.calls[0]) == [f"Tort?{options}", "B", f"Why?{options}"]
    assert [(result.passed, result.tags) for result in results(store)] == [
        (True, {"subject": "law"})
    ]


def test_arc_options_with_digits_for_labels_get_letters(hub, cli, server, store):
    choices = {"text": ["ice", "steam", "sand"], "label": ["1", "2", "3"]}
    row = {"id": "X_1", "question": "Gas?", "choices": choices, "answerKey": "2"}
    parquet("hub/allenai/ai2_arc/ARC-Easy/test-00000-of-00001.parquet", row)
    server.respond = lambda call: "B"
    cli("compare", "hf://datasets/allenai/ai2_arc/ARC-Easy/test-*.parquet", "-m", server.model())
    assert "B. steam" in server.calls[0].prompt
    assert [(result.item_id, result.passed) for result in results(store)] == [("X_1", True)]


@pytest.mark.parametrize(("file", "items"), [("test-0.parquet", 1), ("test-*.parquet", 2)])
def test_any_dataset_by_file_or_by_shards(file, items, hub, cli):
    for name, row in (("test-0", EGGS), ("test-1", PENS), ("train-0", PENS)):
        parquet(f"hub/some/set/data/{name}.parquet", row)
    assert cli("check", f"hf://datasets/some/set@main/data/{file}", "--json").json["items"] == items


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hf://datasets/some/set", "names no file"),
        ("hf://datasets/some/set/../../x.csv", "names no file"),
        ("hf://datasets/some/set/absent.csv", "cannot be downloaded"),
        ("hf://datasets/some/set/dev-*.parquet", "matches no file"),
    ],
)
def test_a_bad_address_is_explained(source, message, hub, cli):
    parquet("hub/some/set/test.parquet", EGGS)
    ran = cli("check", source)
    assert ran.code == 2 and message in ran.err


def test_a_preset_refuses_rows_of_another_layout(cli, server):
    ran = cli("compare", saved(EGGS), "--preset", "mmlu", "-m", server.model())
    assert ran.code == 2 and "line 1: not a row of cais/mmlu" in ran.err


PRO = {"question_id": 7, "question": "Why?", "options": [*"wxyz"], "answer": "B", "category": "law"}
SWAG = {"activity_label": "Tea", "ctx_a": "He pours.", "ctx_b": "he", "endings": [*"wxyz"]}
SPAN = {"text": ["B"], "answer_start": [0]}
ON_THE_HUB = {
    "gsm8k": ("openai/gsm8k/main/test", PENS, "#### 7"),
    "math": (
        "EleutherAI/hendrycks_math/algebra/test",
        {"problem": "1+1?", "solution": r"So $\boxed{2}$."},
        r"\boxed{2}",
    ),
    "mmlu": ("cais/mmlu/all/test", mmlu("Why?", "law", 1), "B"),
    "mmlu-pro": ("TIGER-Lab/MMLU-Pro/data/test", PRO, "The answer is (B)"),
    "arc": (
        "allenai/ai2_arc/ARC-Challenge/test",
        {"question": "Gas?", "choices": {"text": [*"wx"], "label": [*"AB"]}, "answerKey": "B"},
        "B",
    ),
    "hellaswag": ("Rowan/hellaswag/data/validation", SWAG | {"label": "1"}, "B"),
    "nq-open": (
        "google-research-datasets/nq_open/nq_open/validation",
        {"question": "who", "answer": ["Ann", "Bo"]},
        "bo.",
    ),
    "squad": (
        "rajpurkar/squad/plain_text/validation",
        {"id": "q", "title": "T", "context": "B won.", "question": "Who?", "answers": SPAN},
        "B",
    ),
}


@pytest.mark.parametrize("name", ON_THE_HUB)
def test_a_preset_downloads_its_benchmark(name, hub, cli, server):
    place, row, reply = ON_THE_HUB[name]
    parquet(f"hub/{place}-00000-of-00001.parquet", row)
    server.respond = lambda call: reply
    ran = cli("compare", f"preset:{name}", "-m", server.model(), "--json")
    assert (ran.code, ran.json["models"][0]["passed"]) == (0, 1), ran.err
    assert "column_left_out" not in [each["code"] for each in ran.json["warnings"]]


def test_a_file_of_a_newer_preset_is_read_as_it_is_unless_the_preset_is_named(hub, cli, server):
    parquet("hub/TIGER-Lab/MMLU-Pro/data/test-0.parquet", PRO)
    path = "hf://datasets/TIGER-Lab/MMLU-Pro/data/test-0.parquet"
    cli("compare", path, "-m", server.model())
    cli("compare", path, "-m", server.model(), "--preset", "mmlu-pro")
    assert [("B. x" in call.prompt) for call in server.calls] == [False, True]
