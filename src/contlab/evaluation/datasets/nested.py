"""Two layouts of JSON that are not a list of rows: SQuAD's articles, and replies by their id."""

from typing import Any

from contlab.errors import InputError
from contlab.evaluation.datasets.rows import Rows, as_text
from contlab.formats import tabular
from contlab.verifiers.qa import words

UNANSWERABLE = "unanswerable"
"""The target of a question that its passage does not answer."""
_NOT_SQUAD = (
    "not in SQuAD's layout, where an article has `paragraphs`, each with a `context` and `qas`, "
    "and each of those a `question`, and `answers` with a `text`."
)


def nested_rows(document: Any, known: tabular.Known) -> Rows | None:
    """None for a document in another layout."""
    match document:
        case {"data": [{"paragraphs": list()}, *_] as articles}:
            return _questions(articles, "answers" if known("answers") else "answer")
        case dict() if known("reply") and _is_by_id(document, known):
            return ((f"id {key!r}", {"id": key, "reply": text}) for key, text in document.items())
    return None


def _is_by_id(document: dict[str, Any], known: tabular.Known) -> bool:
    return all(isinstance(text, str) and not known(key.lower()) for key, text in document.items())


def _questions(articles: list[Any], target: str) -> Rows:
    for a, article in enumerate(articles, 1):
        at = f"article {a}"
        try:
            for p, paragraph in enumerate(article["paragraphs"], 1):
                at = f"article {a}, paragraph {p}"
                passage = {"title": article.get("title"), "context": paragraph["context"]}
                for q, asked in enumerate(paragraph["qas"], 1):
                    at = f"article {a}, paragraph {p}, question {q}"
                    row = {"id": asked.get("id"), "question": asked["question"]} | passage
                    # The hidden test set has no `answers` at all.
                    texts = [each["text"] for each in asked.get("answers", ())]
                    yield at, row | {target: accepted(texts) if "answers" in asked else None}
        except (AttributeError, KeyError, TypeError):
            yield at, InputError(_NOT_SQUAD)


def accepted(texts: list[Any]) -> list[str] | str:
    """Each answer once. As in SQuAD 2.0's scorer, one such as "." gives way to the others."""
    texts = list(dict.fromkeys(map(as_text, texts)))
    return [text for text in texts if words(text)] or texts or UNANSWERABLE
