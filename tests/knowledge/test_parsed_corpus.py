"""The built-in records are kept as JSON, which must never outlive a change to them."""

import shutil

from contlab.knowledge import corpus
from contlab.knowledge.findings import Finding, said_once


def test_it_gives_the_same_records_and_is_replaced_when_stale_or_damaged(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    file = data / "a.yaml"
    shutil.copy(min(corpus.BUILT_IN.glob("*.yaml"), key=lambda path: path.stat().st_size), file)
    monkeypatch.setattr(corpus, "BUILT_IN", data)
    monkeypatch.setattr(corpus, "_PARSED", kept := tmp_path / "cache" / "corpus.json")
    read = corpus._built_in.__wrapped__
    first = read()
    with monkeypatch.context() as patch:
        patch.setattr(corpus, "_parse", None)
        assert read() == first
    for damaged in (kept.read_text()[:50], "[]", "null"):
        kept.write_text(damaged)
        assert read() == first
    monkeypatch.setattr(corpus, "_PARSED", kept / "cannot be written")
    assert read() == first
    monkeypatch.setattr(corpus, "_PARSED", kept)
    file.write_text("credit: changed\n")
    assert read()[0][1].credit == "changed"


def test_a_failure_is_told_once():
    crashed, failed, nan = (Finding(code=c, summary="") for c in ("crashed", "run_failed", "nan"))
    assert said_once([crashed, failed, nan]) == [failed, nan]
    assert said_once([crashed, nan]) == [crashed, nan]
