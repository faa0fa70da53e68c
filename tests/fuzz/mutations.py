"""Change a file at random: its bytes, or one of its values, inside whatever holds it."""

import json
import re
from contextlib import suppress

EXTREMES = [-1, 1e-320, 1e308, -1e308, 2**31, 2**63, 10**400, float("nan"), float("inf")]
NUMBERS = [0, 1, 2, 0.5, -0.0, -(2**63) - 1, float("-inf"), *EXTREMES]
TEXTS = ["", " ", "\n", "\0", "\ud83d", "a\udc80", "²", "٣", "İß", "😀", "\u2028", "\x1b[2J"]
TEXTS += ["nan", "-inf", "1e999", "-1", "0", "007", "1,5", "9" * 400, "9" * 5000, "x" * 5000]
TEXTS += ["null", "[]", "{}", "[", "{", "}", "(", "*", "\\", '"', "{x}", "%s", "[/b]", "[" * 3000]
OTHERS = [None, True, False, [], {}, [[]], [{}], [None], {"": None}, [1, "a"], {"a": {"b": 1}}]
DEPTHS = (1, 1, 1, 2, 60, 150, 600)
REPEATS = (2, 2, 3, 10, 3000, 20_000)  # the last two show time that grows with the square
_MARKS = [
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\r",
    b"\n",
    b"\t",
    *(bytes([c]) for c in b"\"',;:[{-."),
]
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-?\d+)?")
_TOKEN = re.compile(r"[\w.]+|\S|\n")


def of_bytes(data, rng):
    at = rng.randint(0, len(data))
    end = at + rng.choice((1, 1, 2, 4, 8, 40))
    match rng.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[end:]
        case 2:
            return data[:at] + rng.choice(_MARKS) + data[at:]
        case 3:
            return data[:at] + data[at:end] * rng.choice(REPEATS) + data[end:]
    return of_one_byte(data, rng)


def of_one_byte(data, rng):
    at = rng.randint(0, len(data))
    return data[:at] + bytes([rng.choice((0, 1, 127, 255, rng.randrange(256)))]) + data[at + 1 :]


def of_text(text, rng):
    """A line, a number or a word is dropped, repeated or replaced."""
    kind = rng.randrange(8)
    if kind == 0:
        return "".join(of_list(text.splitlines(keepends=True), rng))
    tokens = (kind < 4 and list(_NUMBER.finditer(text))) or list(_TOKEN.finditer(text))
    if not tokens:
        return rng.choice(TEXTS)
    token = rng.choice(tokens)
    run = text[token.start() : token.end() + rng.choice((0, 1, 3))][:20] * rng.choice(REPEATS)
    new = rng.choice([rng.choice(TEXTS), str(rng.choice(NUMBERS)), rng.choice(tokens)[0], run, ""])
    return text[: token.start()] + new + text[token.end() :]


def of_list(parts, rng):
    """One part is dropped, repeated or moved, or is the only one left."""
    if not parts:
        return parts
    at, to = rng.randrange(len(parts)), rng.randrange(len(parts))
    rest = parts[:at] + parts[at + 1 :]
    moved, repeated = ([*some[:to], parts[at], *some[to:]] for some in (rest, parts))
    return rng.choice([rest, moved, repeated, [parts[at]]])


def of_value(value, rng):
    """Each part of a JSON value is as likely to change as any other."""
    if rng.random() < 0.3 and (spread := _spread(value, rng)) != value:
        return spread
    path = rng.choice(list(_paths(value)))
    if path and rng.random() < 0.15:
        return _replaced(value, path[:-1], lambda holder: _without(holder, path[-1]))
    return _replaced(value, path, lambda old: _changed(old, rng))


def _spread(value, rng):
    """One odd number or text in several places, which tries more of them in each input."""
    is_number = rng.random() < 0.7
    odd, share = rng.choice(EXTREMES if is_number else TEXTS), 0.3 if is_number else 0.1
    kinds = (int, float) if is_number else (str,)
    for path in list(_paths(value)):
        if rng.random() < share:
            value = _replaced(value, path, lambda old: odd if type(old) in kinds else old)
    return value


def _paths(value, path=()):
    yield path
    if isinstance(value, dict | list) and len(path) < 20:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


def _replaced(value, path, change):
    if not path:
        return change(value)
    copy = value.copy()
    copy[path[0]] = _replaced(value[path[0]], path[1:], change)
    return copy


def _without(holder, key):
    copy = holder.copy()
    del copy[key]
    return copy


def _changed(old, rng):
    """Half of the changes keep the type, since those get further."""
    if rng.random() < 0.5:
        match old:
            case str():
                return _of_string(old, rng)
            case int() | float():
                return rng.choice(NUMBERS)
            case [_, *_]:
                return of_list(old, rng)
            case dict() if old:
                renamed = rng.choice(list(old))
                return {rng.choice(TEXTS) if k == renamed else k: v for k, v in old.items()}
    if rng.random() < 0.2:
        in_list = rng.random() < 0.5
        for _ in range(rng.choice(DEPTHS)):
            old = [old] if in_list else {"a": old}
        return old
    return rng.choice(rng.choice((NUMBERS, TEXTS, OTHERS, OTHERS)))


def _of_string(text, rng):
    with suppress(ValueError, RecursionError):
        if text.startswith(("[", "{")):  # as cells and a call's arguments hold JSON
            return json.dumps(of_value(json.loads(text), rng))
    return of_text(text, rng) if rng.random() < 0.6 else rng.choice(TEXTS)


def of_rows(rows, rng):
    """A cell, a row or a whole column of a table."""
    column, kind = rng.randrange(len(rows[0])), rng.randrange(8)
    if kind == 0:
        return of_list(rows, rng)
    if kind == 1:
        return [row[:column] + row[column + 1 :] for row in rows]
    if kind == 2:
        new = rng.choice([*TEXTS, *map(str, NUMBERS)])
        return [rows[0], *([*row[:column], new, *row[column + 1 :]] for row in rows[1:])]
    at = rng.randrange(len(rows))
    cells = [_of_string(c, rng) if n == column else c for n, c in enumerate(rows[at])]
    return [*rows[:at], of_list(cells, rng) if kind == 3 else cells, *rows[at + 1 :]]
