from pathlib import Path


def check(reader):
    assert "a clear lead" in " ".join(reader.ran["contlab table sweep"].out.split())
    assert "best_at_edge" in reader.ran["contlab review sweep"].out
    assert "lr0.002_wd0_seed1" in Path("write-up.html").read_text("utf-8")
