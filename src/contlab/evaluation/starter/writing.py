"""The text of a starter eval.yaml."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from contlab.evaluation.datasets.columns import INPUT_NAMES, TARGET_NAMES
from contlab.evaluation.starter.app import App
from contlab.evaluation.starter.guess import Column, Guess

SCHEMA_FILE = "eval.schema.json"

_WHY = {
    "label": "The targets are classes. The report adds a confusion matrix and macro-F1.",
    "number": "The targets are numbers. The reply's final number counts.",
    "choice": "The targets are the letters of options.",
    "fields": "The reply is a JSON object. Each field gets its own accuracy.",
    "json": "The reply must equal the target as JSON.",
    "math": "The targets are formulas, which may be written in any equal form.",
    "qa": "A short answer must match, but for letter case, articles and punctuation.",
    "f1": "The targets are long, so the score is word overlap. For a verdict, use a judge.",
    "exact": "The reply must be the target, letter for letter.",
}
_INSTRUCTIONS = {
    "number": "End your reply with the answer, as a number.",
    "choice": "Reply with the letter of the right option.",
    "math": "End your reply with the answer in \\boxed{}.",
    "qa": "Reply with the answer alone, in a few words.",
}


@dataclass(frozen=True)
class Starter:
    dataset: str
    models: list[str]
    app: App | None
    found: Guess
    verifier: str | None

    @property
    def target(self) -> str | None:
        return ",".join(column.name for column in self.found.targets) or None

    @property
    def prompt(self) -> str | None:
        """An application is given its input as it is, unless that would be no question."""
        asked, beside = self.found.input, self.found.beside
        if self.app:
            beside = [c for c in beside if not (self.app.takes_row or c.has("contexts?|passage"))]
        if not (asked and beside) or self._asks_nothing:
            return None
        before = [column for column in beside if column.has("contexts?|passage|subject|premise")]
        ordered = [*before, asked, *(column for column in beside if column not in before)]
        return "\n".join(f"{_heading(each)}: {{{each.name}}}" for each in ordered)

    @property
    def metrics(self) -> list[str]:
        retrieves = self.found.gold_passages and self.app and "contexts" in self.app.words
        overlap = ["f1"] if self.verifier in ("qa", "f1") else []
        return [*overlap, *(["recall", "mrr"] if retrieves else [])]

    @property
    def _asks_nothing(self) -> bool:
        return self.models[0].startswith("column/")

    def text(self) -> str:
        parts = (self._data(), self._models(), self._scoring())
        head = (
            f"# yaml-language-server: $schema={SCHEMA_FILE}\n"
            "# Run it with `contlab compare eval.yaml`. Any flag of that command can be a key here."
        )
        tail = "# limit: 50          # try a sample first\n# concurrency: 4     # calls at once\n"
        return "\n\n".join([head, *("\n".join(part) for part in parts), tail])

    def _data(self) -> Iterator[str]:
        yield f"dataset: {_scalar(self.dataset)}"
        if asked := self.found.input:
            usual = asked.name.lower() in INPUT_NAMES
            yield f"input: {_scalar(asked.name)}" + "  # a guess: what is asked" * (not usual)
        if self.target:
            usual = self.target.lower() in TARGET_NAMES
            yield f"target: {_scalar(self.target)}" + "  # a guess: what is right" * (not usual)
        if len(self.found.targets) == 1 and self.verifier == "label" and self.found.other_classes:
            every = ",".join(c.name for c in (*self.found.targets, *self.found.other_classes))
            yield f"# To score a JSON object of several, use `fields` and the target {every!r}."
        if self.prompt:
            yield f"prompt: {_scalar(self.prompt)}"

    def _models(self) -> Iterator[str]:
        yield "models:"
        yield from (f"  - {_scalar(model)}" for model in self.models)
        if not self.app:
            yield "  # - app.py:answer  # your own function, from the input to the reply"
        elif self.app.others:
            yield f"  # The file also has {', '.join(self.app.others[:8])}."
        yield "  # - {name: plain, model: openai/MODEL, system: Be brief.}"
        yield '  # - {name: api, http: {url: "http://localhost:8000/ask", body: {q: "{input}"}, reply: answer}}'  # noqa: E501
        if self.found.needs_tools:
            yield "toolbox: tools.py  # the Python functions that the model may call"
        if not (self.app or self._asks_nothing) and (system := self._instruction()):
            yield f"system: {_scalar(system)}"

    def _instruction(self) -> str | None:
        targets = self.found.targets
        if self.verifier == "label":
            return f"Reply with one of these labels: {', '.join(targets[0].classes)}."
        if self.verifier == "fields":
            names = [column.name for column in targets]
            keys = names if len(names) > 1 else json.loads(targets[0].cells[0])
            return f"Reply with a JSON object that has the keys {', '.join(keys)}."
        return _INSTRUCTIONS.get(self.verifier or "")

    def _scoring(self) -> Iterator[str]:
        if self.verifier:
            yield f"# {_WHY[self.verifier]}"
            yield f"verifier: {self.verifier}"
        elif self.found.has_own_checks:
            yield "# Each row says how it is scored."
        else:
            yield "# No column looks like the right answer. Name one as `target`, or use a judge:"
            yield "# judge: openai/MODEL\n# rubric: relevance"
        yield "metrics:  # beside latency, which is always measured"
        for name in self.metrics:
            gold = _scalar(self.found.gold_passages or "")
            yield f"  {name}: " + (
                name if name == "f1" else f"{{retrieval: {name}, target: {gold}}}"
            )
        if self.found.gold_passages and "recall" not in self.metrics:
            yield "  # Return {'reply': ..., 'contexts': [...]} to have recall and MRR measured."
        if self.found.gold_passages or self.verifier in ("qa", "f1"):
            rubric = "faithfulness" if self.found.gold_passages else "correctness"
            yield f"  # {rubric}: {{judge: openai/MODEL, rubric: {rubric}}}"
        yield "  # mine: metrics.py:score  # def score(reply, target, row) returns a number"


def _heading(column: Column) -> str:
    letter = re.fullmatch(r"(?:(?:option|choice) ?)?([a-j])", column.words)
    return letter[1].upper() if letter else column.words.capitalize()


def _scalar(text: str) -> str:
    """Quoted unless it is plainly a word or a path."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w./-]*(:[\w.]+)?", text)
    if is_plain and text.lower() not in ("true", "false", "null"):
        return text
    return "".join(
        each if each.isprintable() else f"\\U{ord(each):08x}"
        for each in json.dumps(text, ensure_ascii=False)
    )
