import json

from tests.support.suites import saved

ROW = {"input": "Who?", "target": "Ann", "gold_passages": ["p1"]}
APP = """
def answer(question):
    return {"reply": "Bob", "contexts": [{"id": "p2", "text": "<i>Bob</i> did."}]}
"""


def test_a_failure_shows_its_passages_and_metrics(cli, workspace):
    (workspace / "app.py").write_text(APP)
    cli("compare", saved(ROW), "-m", "app.py:answer", "--metric", "overlap=f1")

    (case,) = cli("failures", "latest", "--json").json["failures"]
    assert (case["kind"], case["metrics"]["overlap"]) == ("retrieval", 0)
    assert case["contexts"] == [{"id": "p2", "text": "<i>Bob</i> did."}]
    text = cli("failures", "latest").out
    assert "[p2] <i>Bob</i> did." in text
    assert "overlap 0" in text
    page = cli("export", "latest", "--format", "html").out
    assert "[p2] &lt;i&gt;Bob&lt;/i&gt; did." in page
    assert "<td>overlap</td>" in page
    assert "No gold passage was retrieved." in page


def test_no_prompt_is_claimed_for_a_reply_that_was_made_elsewhere(cli):
    row = {"input": "Book.", "tools": [{"name": "book"}], "expect": {"tool": "book"}, "said": "No."}
    cli("compare", saved(row), "-m", "column/said")
    assert "<dt>Sent</dt>" not in cli("export", "latest", "--format", "html").out
    line = json.loads(cli("export", "latest", "--format", "jsonl").out)
    assert line["sent_messages"] == [{"role": "user", "content": "Book."}]
