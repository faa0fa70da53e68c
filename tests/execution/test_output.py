import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.execution import output

SECRET = "sk-a-long-secret"


@given(st.lists(st.sampled_from([SECRET, "\n", "a", "é" * 7, "sk-"]), max_size=30))
def test_a_secret_is_hidden_wherever_a_long_line_is_cut(tmp_path, monkeypatch, parts):
    monkeypatch.setattr(output, "_LONGEST_LINE", 10)
    (path := tmp_path / "out").write_text("")
    output.keep(io.BytesIO("".join(parts).encode()), path, [SECRET])
    assert path.read_text("utf-8") == "".join(parts).replace(SECRET, "[hidden]")


@given(
    st.lists(st.sampled_from([SECRET, "sk-a-long", "\r", "\n", "é", "\udcff"]), max_size=9),
    st.integers(1, 9),
)
def test_output_is_kept_the_same_however_it_arrives(tmp_path, monkeypatch, parts, size):
    """One secret begins the other, and a read may end inside either, a letter or a line's end."""
    monkeypatch.setattr(output, "_GATHERING_SECONDS", 0)

    class Pipe(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    (path := tmp_path / "out").write_text("")
    output.keep(Pipe("".join(parts).encode(errors="surrogateescape")), path, [SECRET, "sk-a-long"])
    hidden = "".join("[hidden]" if part.startswith("sk-") else part for part in parts)
    expected = hidden.replace("\r\n", "\n").replace("\r", "\n").replace("\udcff", "\ufffd")
    assert path.read_bytes().decode() == expected


@pytest.mark.linux
def test_a_follower_misses_nothing_when_the_middle_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_BYTES", 400)
    monkeypatch.setattr(output, "_POLL_SECONDS", 0)
    monkeypatch.setattr(output, "_GATHERING_SECONDS", 0)
    path, lines = tmp_path / "out", [f"line {number}\n" for number in range(300)]
    coming = iter(lines)

    def prints_a_line():
        line = next(coming, "")
        output.keep(io.BytesIO(line.encode()), path, [])
        return bool(line)

    assert "".join(output.follow(path, prints_a_line)) == "".join(lines)
    kept = path.read_text()
    assert len(kept) <= 400 and kept.startswith("line 0\n") and kept.endswith("line 299\n")


def test_the_whole_output_is_kept_beside_the_cut_one(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_BYTES", 400)
    text = "".join(f"line {number}\n" for number in range(300))
    output.keep(io.BytesIO(text.encode()), path := tmp_path / "out.txt", [])
    assert (output.whole(path).read_text(), len(path.read_text()) <= 400) == (text, True)


def test_a_full_disk_never_blocks_the_command():
    class Full:
        def open(self, *_, **__):
            raise OSError("No space left on device")

    class Pipe(io.BytesIO):
        def close(self):
            self.unread = self.read()

    output.keep(pipe := Pipe(b"line\n" * 100_000), Full(), [])
    assert pipe.unread == b""


def test_a_file_that_cannot_be_replaced_leaves_no_hole_in_the_whole(tmp_path, monkeypatch):
    """As on Windows, while someone reads it."""

    def refused(_):
        tries.append(1)
        raise PermissionError

    monkeypatch.setattr(output, "MAX_BYTES", 400)
    monkeypatch.setattr(output, "_LONGEST_LINE", 15)
    monkeypatch.setattr(output, "_drop_middle", refused)
    text, tries = "".join(f"line {number}\n" for number in range(300)), []
    output.keep(io.BytesIO(text.encode()), path := tmp_path / "out.txt", [])
    assert (output.whole(path).read_text(), len(tries)) == (text, len(text) // 400)
