"""Several verifiers as one: all of a list of specs, or any of a list of right answers."""

from typing import Any, Literal

from contlab.verifiers.base import Verdict, Verifier, excerpt


class AllOf(Verifier):
    type: Literal["list"] = "list"
    elements: tuple[Verifier, ...]

    @property
    def slow(self) -> bool:
        return any(each.slow for each in self.elements)

    def check(self, reply: str) -> Verdict:
        return self.judge(reply)  # each element normalises and extracts for itself

    def judge(self, answer: str) -> Verdict:
        verdicts = [each.check(answer) for each in self.elements]
        whole = self._combined(verdicts)
        whole.measures = {name: value for each in verdicts for name, value in each.measures.items()}
        whole.label = next((each.label for each in verdicts if each.label), None)
        return whole

    def _combined(self, verdicts: list[Verdict]) -> Verdict:
        detail: dict[str, Any] = {
            "elements": [
                {"index": index, "type": each.type, "passed": verdict.passed, "code": verdict.code}
                for index, (each, verdict) in enumerate(zip(self.elements, verdicts, strict=True))
            ]
        }
        if all(verdict.passed is None for verdict in verdicts):
            mean = sum(verdict.score for verdict in verdicts) / len(verdicts)
            return Verdict(None, "ok", "", detail, mean)
        failure = next((verdict for verdict in verdicts if verdict.passed is False), None)
        if failure is None:
            return Verdict(True, "ok", max(verdict.message for verdict in verdicts), detail, 1.0)
        # Having the right shape is no part of being right.
        detail["matched"] = sum(
            bool(verdict.passed and hasattr(each, "expected"))
            for each, verdict in zip(self.elements, verdicts, strict=True)
        )
        return Verdict(False, failure.code, failure.message, detail)

    def describe(self) -> str:
        return "; and ".join(each.describe() for each in self.elements)

    def spec(self) -> Any:
        return [each.spec() for each in self.elements]


class AnyOf(Verifier):
    """One verifier for each answer of a target that is a list. The best verdict stands."""

    type: Literal["any_of"] = "any_of"
    expected: tuple[str, ...]
    elements: tuple[Verifier, ...]

    @property
    def slow(self) -> bool:
        return self.elements[0].slow

    def check(self, reply: str) -> Verdict:
        return self.judge(reply)

    def judge(self, answer: str) -> Verdict:
        verdicts = []
        for each in self.elements:
            verdicts.append(each.check(answer))
            if verdicts[-1].passed and verdicts[-1].score == 1:
                break
        best = max(verdicts, key=lambda verdict: verdict.score)
        if best.passed is False:
            best.message += f" Any of these is right: {excerpt(', '.join(self.expected))}."
        return best

    def refuse_unless(self, allow_code: bool) -> None:
        self.elements[0].refuse_unless(allow_code)

    def describe(self) -> str:
        return " or ".join(each.describe() for each in self.elements[: len(self.expected)])

    def spec(self) -> Any:
        """For display and comparison. Only a spec and its target can build it again."""
        return {"type": self.type, "elements": [each.spec() for each in self.elements]}
