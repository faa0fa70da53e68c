import bz2
import gzip
import json
import lzma
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from contlab.errors import InputError
from contlab.evaluation.datasets import compressed, open_dataset

JSONL = b'{"id": "a", "input": "2+2?", "target": "4"}\n'
CSV = "\ufeffid;input;target\r\na;2+2?;4\r\n".encode()
PACKERS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": compressed.zstd}


def packed(name, data):
    Path(name).write_bytes(PACKERS[name.rpartition(".")[2].lower()].compress(data))
    return name


def zipped(members):
    with ZipFile("set.zip", "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return "set.zip"


def read(name):
    return [(item.id, item.input, item.target) for _, item in open_dataset(name).items()]


@pytest.mark.parametrize("suffix", [*PACKERS, "GZ"])
@pytest.mark.parametrize(("name", "data"), [("set.jsonl", JSONL), ("set.csv", CSV)])
def test_a_compressed_file_reads_as_the_plain_one(suffix, name, data):
    assert read(packed(f"{name}.{suffix}", data)) == [("a", "2+2?", "4")]


def test_a_zip_of_one_file_as_a_mac_makes_it():
    name = zipped({"data/": b"", "data/a.csv": CSV, "__MACOSX/data/._a.csv": b"\0"})
    assert read(name) == [("a", "2+2?", "4")]


def test_replies_may_be_compressed_too(cli):
    replies = packed("replies.jsonl.gz", json.dumps({"id": "a", "reply": "4"}).encode())
    ran = cli("compare", packed("set.csv.xz", CSV), "-m", f"file/{replies}", "--json")
    assert ran.json["models"][0]["passed"] == 1


def test_a_fault_inside_names_the_users_file_and_its_line():
    with pytest.raises(InputError, match=r"^set\.jsonl\.gz, line 2: not UTF-8"):
        read(packed("set.jsonl.gz", JSONL + b"\xff\n"))


@pytest.mark.parametrize("suffix", [*PACKERS, "zip"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda _: JSONL])
def test_a_damaged_file_is_refused(suffix, damage):
    name = zipped({"a.jsonl": JSONL}) if suffix == "zip" else packed(f"a.jsonl.{suffix}", JSONL)
    Path(name).write_bytes(damage(Path(name).read_bytes()))
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(name)


@pytest.mark.parametrize(
    ("members", "message"),
    [({"a.csv": CSV, "b.csv": CSV}, "holds 2 files"), ({"a.pdf": b"x"}, "is not a dataset")],
)
def test_a_zip_of_anything_else_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        read(zipped(members))


def test_a_small_file_that_unpacks_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(compressed, "ANY_RATIO_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read(packed("set.jsonl.gz", b"\n" * 2**21))
