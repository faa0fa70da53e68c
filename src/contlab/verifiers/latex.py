"""The MATH benchmark's own comparison: final answers as text, once spelled in one way."""

from typing import ClassVar, Literal

from contlab import regexes
from contlab.verifiers import marks
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.text import Substring

_RESPELLED = (
    *(("\n", ""), (r"\!", ""), ("\\\\", "\\"), ("tfrac", "frac"), ("dfrac", "frac")),
    *((sign, "") for sign in (r"\left", r"\right", r"^{\circ}", r"^\circ", r"\$", r"\%")),
)
_UNIT = r"\text{ "
_BARE_POINT = regexes.lazy(r"(?<![^ {])\.")
_NAMED = regexes.lazy(r"[^=]{0,2}=([^=]*)")
_BARE_ROOT = regexes.lazy(r"\\sqrt([^{])")
_BARE_FRACTION = regexes.lazy(r"\\frac([^{])([^{]?)")
_WITH_SLASH = regexes.lazy(r"(0|-?[1-9][0-9]*)/(0|-?[1-9][0-9]*)")
_IN_DOLLARS = regexes.lazy(r"\s*\$+((?:\\.|[^$\\])+)\$")


def canonical(answer: str) -> str:
    """Without sizes, degrees, currency, units or a leading `x =`, and with every brace."""
    for old, new in _RESPELLED:
        answer = answer.replace(old, new)
    answer = _BARE_POINT.sub("0.", answer.partition(_UNIT)[0])
    if named := _NAMED.fullmatch(answer):
        answer = named[1]
    answer = _BARE_ROOT.sub(r"\\sqrt{\1}", answer).replace(" ", "")
    answer = _BARE_FRACTION.sub(lambda m: rf"\frac{{{m[1]}}}" + (m[2] and f"{{{m[2]}}}"), answer)
    if fraction := _WITH_SLASH.fullmatch("1/2" if answer == "0.5" else answer):
        return rf"\frac{{{fraction[1]}}}{{{fraction[2]}}}"
    return answer


def final_answer(reply: str) -> str:
    """The last box. With none, what follows "the answer is", or else the whole reply."""
    if box := marks.last_box(reply):
        return box
    marked = marks.after_phrase(reply)
    text = (marked.partition("\n")[0] if marked else reply).strip()
    return formula[1] if (formula := _IN_DOLLARS.match(text)) else text.removesuffix(".")


class LatexMatch(Verifier):
    """The reply's final answer is written as the expected one. 0.25 is not \\frac{1}{4}."""

    one_answer: ClassVar[bool] = True

    type: Literal["latex_match"] = "latex_match"
    expected: Substring

    def judge(self, answer: str) -> Verdict:
        found = final_answer(answer)
        if canonical(found) == canonical(self.normalized(self.expected)):
            return passed()
        shown = excerpt(found)
        return failed("mismatch", f"Found {shown!r}, not {excerpt(self.expected)!r}.", found=shown)
