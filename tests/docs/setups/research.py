"""A scripted model takes Claude's place. The tutorial's set-up runs the real program."""

from pathlib import Path

from tests.support.nights import replacing

INTEGRATION = True


def set_up(reader):
    ideas = [
        replacing("CONTEXT = 2", "CONTEXT = 4", "Look at four letters"),
        replacing("BATCH = 64", "BATCH = 4", "Use tiny batches"),
    ]
    reader.server.respond = lambda _: ideas.pop(0) if ideas[1:] else ideas[0]
    reader.stand_ins["--runtime claude"] = f"--runtime {reader.server.model()}"


def check(reader):
    assert reader.cli("show", "latest", "--json").json["confirmed"]
    assert "Look at four letters" in Path("night.html").read_text("utf-8")
    assert "contlab try" in Path("CLAUDE.md").read_text("utf-8")
