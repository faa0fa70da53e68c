"""Take a file apart by its format, change a part, and put it together with right checksums."""

import bz2
import csv
import io
import json
import lzma
import re
import sqlite3
import zlib
from contextlib import closing, suppress
from functools import partial
from pathlib import PurePath

import yaml

from contlab.evaluation.datasets.compressed import zstd
from contlab.evaluation.imported.inspect_ai import zipfile
from tests.fuzz.mutations import (
    NUMBERS,
    TEXTS,
    of_bytes,
    of_list,
    of_one_byte,
    of_rows,
    of_text,
    of_value,
)
from tests.support import trackers

PACKERS = {
    ".gz": (partial(zlib.compress, wbits=31), partial(zlib.decompress, wbits=31)),  # with no time
    ".bz2": (bz2.compress, bz2.decompress),
    ".xz": (partial(lzma.compress, preset=0), lzma.decompress),
    ".zst": (zstd.compress, zstd.decompress),
}


def mutated(name, data, rng):
    suffix = PurePath(name).suffix
    if rng.random() < 0.15:
        return of_bytes(data, rng)
    # An earlier change may have broken the format.
    with suppress(*_BROKEN):
        if suffix in PACKERS:
            pack, unpack = PACKERS[suffix]
            return pack(mutated(name.removesuffix(suffix), unpack(data), rng))
        if suffix in _BINARY:
            return _BINARY[suffix](data, rng)
        change = _TEXT.get(suffix, of_text) if rng.random() < 0.85 else of_text
        return change(data.decode(), rng).encode(errors="surrogatepass")
    return of_bytes(data, rng)


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(*rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _json(text, rng):
    try:
        return json.dumps(of_value(json.loads(text), rng))
    except ValueError:
        return _json_lines(text, rng)


def _json_lines(text, rng):
    rows = of_value([json.loads(line) for line in text.splitlines()], rng)
    return jsonl(*rows) if isinstance(rows, list) else jsonl(rows)


def _yaml(text, rng):
    if rng.random() < 0.1:
        odd = ["!!binary eA==", "!!set {a}", "!!timestamp 2020-01-02", "!!int", "{1: 2}", "&a [*a]"]
        return re.sub(r"(?<=: ).*", lambda old: rng.choice([*odd, *[old[0]] * 30]), text)
    value = of_value(yaml.load(text, yaml.CSafeLoader), rng)
    return json.dumps(value).replace("NaN", ".nan").replace("Infinity", ".inf")


def _table(separator, text, rng):
    rows = list(csv.reader(io.StringIO(text), delimiter=separator))
    return table(*of_rows(rows, rng), separator=separator)


def _xml(text, rng):
    """An attribute's value, an element's text, or a whole element."""
    part = rng.choice(list(re.finditer(r'(?<==")[^"]*|(?<=>)[^<]+|<[^<>]*/>', text)))
    new = rng.choice([rng.choice(TEXTS), str(rng.choice(NUMBERS)), of_text(part[0], rng), ""])
    return text[: part.start()] + new + text[part.end() :]


def _archive(data, rng):
    members = unzipped(data)
    name = rng.choices(list(members), [5 if "sheets/" in each else 1 for each in members])[0]
    members[name] = mutated(name, members[name], rng)
    return zipped({key: value for key, value in members.items() if rng.random() > 0.02})


def _database(data, rng):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(data)
        db.execute("PRAGMA ignore_check_constraints = ON")
        name = rng.choice(["experiments", "runs", "runs", "metrics", "metrics", "params", "tags"])
        column = rng.choice(db.execute(f"PRAGMA table_info({name})").fetchall())[1]
        which = rng.choice(["1", f"rowid % 5 = {rng.randrange(5)}"])
        values = [None, None, b"\xff", 2**63 - 1, *(n for n in NUMBERS if isinstance(n, float))]
        value = rng.choice(rng.choice([values, TEXTS]))
        if rng.random() < 0.1:
            db.execute(f"DELETE FROM {name} WHERE {which}")
        elif isinstance(value, str):
            change = f"UPDATE {name} SET {column} = CAST(? AS TEXT) WHERE {which}"
            db.execute(change, [value.encode(errors="surrogatepass")])
        else:
            db.execute(f"UPDATE {name} SET {column} = ? WHERE {which}", [value])
        return db.serialize()


def _wandb(data, rng):
    records = trackers.unframed(data)
    if rng.random() < 0.15:
        return trackers.framed(of_list(records, rng))
    at = rng.randrange(len(records))
    records[at] = _protobuf(records[at], rng)
    return trackers.framed(records)


def _protobuf(data, rng):
    """What does not parse as a message is text, which in W&B's files is mostly JSON."""
    try:
        parts = trackers.fields(data)
        at = rng.randrange(len(parts))
    except ValueError:
        return mutated("a.json" if re.match(rb'[-\d{["]', data) else "a.txt", data, rng)
    number, value = parts[at]
    if rng.random() < 0.1:
        parts = of_list(parts, rng)
    elif isinstance(value, bytes):
        parts[at] = number, _protobuf(value, rng)
    else:
        parts[at] = number, rng.choice([0, 1, 2**31, 2**63 - 1, 2**63, 2**64 - 1])
    return b"".join(trackers.field(*part) for part in parts)


_TEXT = {
    ".json": _json,
    ".jsonl": _json_lines,
    ".yaml": _yaml,
    ".xml": _xml,
    ".csv": partial(_table, ","),
    ".tsv": partial(_table, "\t"),
}
_BINARY = {".db": _database, ".wandb": _wandb, ".parquet": of_one_byte}  # which has no checksum
_BINARY |= dict.fromkeys((".zip", ".eval", ".xlsx"), _archive)
_BROKEN = (
    *(ValueError, TypeError, LookupError, OSError, EOFError, RuntimeError, csv.Error, zlib.error),
    *(yaml.YAMLError, sqlite3.Error, zipfile.BadZipFile, lzma.LZMAError, zstd.ZstdError),
)
