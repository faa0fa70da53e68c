"""W&B's file and MLflow's database, laid down without those libraries."""

import io
import json
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

BLOCK = 32_768


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def fields(message):
    """The reverse of `field`, for numbers and bytes. ValueError for anything else."""
    found, rest = [], io.BytesIO(message)

    def number():
        byte = rest.read(1)
        if not byte:
            raise ValueError("cut off")
        return byte[0] if byte[0] < 128 else byte[0] - 128 + (number() << 7)

    while rest.tell() < len(message):
        (key, kind), value = divmod(number(), 8), number()
        if kind not in (0, 2) or (kind and value > len(message) - rest.tell()):
            raise ValueError("not a message")
        found.append((key, rest.read(value) if kind else value))
    return found


def items(values):
    return b"".join(field(1, field(1, k) + field(16, json.dumps(v))) for k, v in values.items())


def framed(records):
    data = b":W&B\xe1\xbe\0"
    for record in records:
        is_first = True
        while record:
            if (room := BLOCK - len(data) % BLOCK - 7) < 0:
                data, room = data + bytes(room + 7), BLOCK - 7
            part, record = record[:room], record[room:]
            kind = (2 if record else 1) if is_first else (3 if record else 4)
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + part), len(part), kind) + part
            is_first = False
    return data


def unframed(data):
    records, at = [], 7
    while at + 7 < len(data):
        _, length, kind = struct.unpack_from("<IHB", data, at)
        records += [b""] * (kind < 3)
        records[-1] += data[at + 7 : (at := at + 7 + length)]
        at += -at % BLOCK * (-at % BLOCK < 7)
    return records


def wandb_file(rows, *more, path="run-a.wandb", start=0):
    history = [field(2, items({**row, "_step": at})) for at, row in enumerate(rows, start)]
    run = field(17, field(4, items({"optim": {"lr": 0.1}, "_wandb": {"a": 1}})))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(framed([run, *history, *more]))
    return Path(path)


def exit_record(code):
    return field(18, field(1, code))


def database(*statements):
    with closing(sqlite3.connect("mlflow.db")) as db:
        db.executescript(";".join(statements))
    return Path("mlflow.db")


STORE = """
    CREATE TABLE experiments (experiment_id, lifecycle_stage);
    CREATE TABLE runs (
        run_uuid, name, status, start_time, end_time, lifecycle_stage, experiment_id);
    CREATE TABLE metrics (key, value, timestamp, run_uuid, step, is_nan);
    CREATE TABLE params (key, value, run_uuid);
    CREATE TABLE tags (key, value, run_uuid);
    INSERT INTO experiments VALUES (1, 'active'), (2, 'active'), (3, 'deleted');
    INSERT INTO runs VALUES ('a', '', 'FINISHED', 1000, 2000, 'active', 1),
        ('b', 'two', 'RUNNING', 3000, NULL, 'active', 2), ('c', '', 'FINISHED', 4, 5, 'deleted', 1),
        ('d', '', 'FINISHED', 6, 7, 'active', 3), ('e', 'parent', 'FINISHED', 8, 9, 'active', 1);
    INSERT INTO tags VALUES ('mlflow.runName', 'one', 'a');
    INSERT INTO params VALUES ('lr', '1e-3', 'a');
    INSERT INTO metrics SELECT 'loss', 2, 1500, run_uuid, 0, 0 FROM runs WHERE name != 'parent';
    INSERT INTO metrics VALUES ('loss', 0, 1600, 'a', 1, 1)
"""
