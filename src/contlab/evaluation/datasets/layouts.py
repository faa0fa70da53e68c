"""Converters: a row of a benchmark, in any layout that it is published in, as its preset's row."""

import re
from string import ascii_uppercase
from typing import Any

from contlab import regexes
from contlab.errors import InputError
from contlab.evaluation.datasets.nested import accepted
from contlab.evaluation.datasets.rows import as_text, parse_json
from contlab.evaluation.presets.format import Row
from contlab.verifiers import marks

_BARE_BOX = regexes.lazy(r"\\boxed ([^$]+)")
_WIKIHOW_MARK = regexes.lazy(r"\[[^\]\n]{0,1000}\]")


def gsm8k(row: Row, file: str) -> Row:
    """The solution without its calculator notes. `number` reads what follows its ####."""
    if "answer" not in row and "ground_truth" in row:  # the authors' file of models' solutions
        row["answer"] = row.pop("ground_truth")
    return row | {"question": row["question"], "answer": re.sub(r"<<[^<>]*>>", "", row["answer"])}


def math(row: Row, file: str) -> Row:
    """The answer is the solution's last box, with or without braces."""
    solution = row.get("solution") or ""
    boxes = [marks.last_box(solution), *reversed(_BARE_BOX.findall(solution))]
    # A few training solutions have an empty box, and so no answer.
    answer = next(filter(None, boxes), row.get("answer")) if solution else row["answer"]
    return row | {"problem": row["problem"], "answer": answer}


def mmlu(row: Row, file: str) -> Row:
    return _lettered(*_mmlu(row, file))


def mmlu_weighed(row: Row, file: str) -> Row:
    row, options, answer = _mmlu(row, file)
    if not row.get("subject"):
        raise InputError("no `subject`, which the prompt names. Call the file SUBJECT_test.csv.")
    letters = list(ascii_uppercase[: len(options)])
    return row | {
        "question": f"{row['question'].strip()}\n{_listed(options)}",
        "choices": letters,
        "answer": letters[answer],
        "topic": row["subject"].replace("_", " "),
    }


def _mmlu(row: Row, file: str) -> tuple[Row, list[Any], int]:
    """The authors' files have a column for each option, and their subject in their name."""
    options = _json(row.pop("choices")) if "choices" in row else [row.pop(a) for a in "abcd"]
    if named := re.match(r"(\w+)_(?:test|dev|val)\.csv", file):
        row.setdefault("subject", named[1])
    return row, options, _index(row["answer"])


def mmlu_pro(row: Row, file: str) -> Row:
    """Some releases pad the options with N/A. A worked answer repeats the prompt's end."""
    options = [each for each in _json(row.pop("options")) if each != "N/A"]
    answer = _index(row.get("answer", row.pop("answer_index", None)))
    worked = as_text(row.get("cot_content")).removeprefix("A: Let's think step by step.")
    return row | {
        "question": f"{row['question']}\nOptions:\n{_listed(options)}",
        "answer": ascii_uppercase[answer],
        "cot_content": worked.removeprefix(" "),
    }


def arc(row: Row, file: str) -> Row:
    return _lettered(*_arc(row))


def arc_weighed(row: Row, file: str) -> Row:
    return _weighed(*_arc(row))


def _arc(row: Row) -> tuple[Row, list[Any], int]:
    """Some questions label their options 1 to 4, and some have three or five."""
    if isinstance(nested := row["question"], dict):
        row["question"], choices = nested["stem"], nested["choices"]
    else:
        choices = _json(row.pop("choices"))
    if isinstance(choices, list):
        choices = {key: [each[key] for each in choices] for key in ("text", "label")}
    return row, choices["text"], choices["label"].index(as_text(row.pop("answerkey")))


def hellaswag(row: Row, file: str) -> Row:
    return _lettered(*_hellaswag(row))


def hellaswag_weighed(row: Row, file: str) -> Row:
    return _weighed(*_hellaswag(row))


def _hellaswag(row: Row) -> tuple[Row, list[Any], int]:
    """Worded as lm-eval words it, since a probability depends on every character."""
    endings = [_without_marks(each) for each in _json(row.pop("endings"))]
    opening = (
        f"{row['ctx_a']} {as_text(row['ctx_b']).capitalize()}" if "ctx_a" in row else row["ctx"]
    )
    if not (label := as_text(row.pop("label", None))):
        raise InputError("no label: HellaSwag's test split has none. Use its validation split.")
    question = _without_marks(f"{row['activity_label']}: {opening}")
    return row | {"question": question}, endings, _index(label)


def _without_marks(text: str) -> str:
    return _WIKIHOW_MARK.sub("", text.strip().replace(" [title]", ". ")).replace("  ", " ")


def nq_open(row: Row, file: str) -> Row:
    """DPR's copy of the files names the column `answers`."""
    answers = row["answer"] if "answer" in row else row.pop("answers")
    return row | {"question": row["question"], "answer": answers}


def squad(row: Row, file: str) -> Row:
    """The nested layout has its `answer` already. The hub's has {text, answer_start}."""
    if "answers" in row:
        answers = _json(row.pop("answers"))
        texts = answers["text"] if isinstance(answers, dict) else answers
        row["answer"] = accepted(
            [each["text"] if isinstance(each, dict) else each for each in texts]
        )
    return row | {name: row[name] for name in ("context", "question", "answer")}


def _json(value: Any) -> Any:
    return parse_json(value) if isinstance(value, str) else value


def _index(answer: Any) -> int:
    """From a letter, or a number from 0."""
    text = as_text(answer).strip().upper()
    return int(text) if text.isdigit() else list(ascii_uppercase).index(text)


def _listed(options: list[Any]) -> str:
    return "\n".join(f"{ascii_uppercase[at]}. {as_text(text)}" for at, text in enumerate(options))


def _lettered(row: Row, options: list[Any], answer: int) -> Row:
    question = f"{row['question'].strip()}\n\n{_listed(options)}"
    return row | {"question": question, "answer": ascii_uppercase[: len(options)][answer]}


def _weighed(row: Row, options: list[Any], answer: int) -> Row:
    return row | {"choices": options, "answer": ascii_uppercase[: len(options)][answer]}
