"""Rows of the code benchmarks, each with the tests that its official scorer runs."""

from typing import Any

from contlab.verifiers.targets import elements

# The last task of each of MBPP's splits, from its README.
_MBPP_SPLITS = {"prompt": 10, "test": 510, "validation": 600, "train": 974}


def humaneval(row: dict[str, Any], _: str) -> dict[str, Any]:
    prompt = row["prompt"]
    return {
        "id": row["id"],
        "prompt": prompt if prompt.endswith("\n") else f"{prompt}\n",
        "tests": f"{row['test']}\ncheck({row['entry_point'].strip()})\n",
    }


def mbpp(row: dict[str, Any], _: str) -> dict[str, Any]:
    """The sanitized set says `prompt` for `text`, and `test_imports` for `test_setup_code`."""
    asserts = "\n".join(_lines(row["test_list"]))
    setup = [*_lines(row.get("test_imports") or []), row.get("test_setup_code") or ""]
    number = int(row["id"].rpartition("/")[2])
    return {
        "id": row["id"],
        "question": row.get("text") or row["prompt"],
        "asserts": asserts,
        "tests": _plain("\n".join([*setup, asserts]).strip()),
        "solution": f"{_plain(row.get('code') or '').strip()}\n[DONE]",
        "split": next((name for name, last in _MBPP_SPLITS.items() if number <= last), ""),
    }


def _lines(value: Any) -> list[str]:
    """A list, or one that a CSV file spells as JSON or as Python prints it."""
    return elements(value) if isinstance(value, str) else list(value)


def _plain(code: str) -> str:
    return code.replace("\r\n", "\n")
