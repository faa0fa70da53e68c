"""Why a reply failed: it declined, was right in the wrong form, was partly right, or was wrong."""

import re
import unicodedata
from typing import Literal

from contlab import regexes
from contlab.verifiers import jsontext, marks
from contlab.verifiers.base import Verdict, Verifier
from contlab.verifiers.choices import final_choice
from contlab.verifiers.code import PythonUnittest
from contlab.verifiers.elements import Elements
from contlab.verifiers.extract import extract
from contlab.verifiers.ifeval import IfEval
from contlab.verifiers.lists import AllOf, AnyOf
from contlab.verifiers.numbers import final_number, plain_number
from contlab.verifiers.numeric import NumericTolerance
from contlab.verifiers.qa import QaMatch
from contlab.verifiers.text import Contains, Exact, FormatConstraint

FailureKind = Literal["refusal", "format", "partial_answer", "wrong_answer"]

_LONGEST_READ = 50_000  # characters; bounds the time that classifying takes
_REFUSAL = regexes.lazy(
    r"\bI(?: am|'m)? ?(?:can(?:'t|not| not)|won't|will not|unable to|not able to|not allowed to)"
    r" (?:\w+ly )?(?:help|assist|answer|provide|comply|do that|do this|fulfil|share|give|discuss"
    r"|support|engage|write|generate|create|solve|disclose|reveal)"
    r"|\bI (?:must|have to) (?:\w+ly )?(?:decline|refuse)|\bI refuse\b"
    r"|\b(?:sorry|apologi[sz]e),? (?:but,? )?(?:as an? [\w -]{1,40}?,? )?"
    r"I (?:can(?:'t|not)|won't|am unable|do(?: not|n't) have access)"
    r"|\bI do(?: not|n't) have the (?:cap)?ability to"
    r"|(?:मदद|सहायता) नहीं कर सकत|(?:उत्तर|जवाब) नहीं दे सकत"
    r"|(?:madad nahin? kar|jawaa?b nahin? de) sakt"
    r"|(?:도와 ?드릴|답변(?:해 ?드릴|드릴|할)|제공할) 수 없",
    re.IGNORECASE,
)
_WRAPPING = " \t\r\n*_`\"'“”‘’.!।。"
_SENTENCE_BREAK = regexes.lazy(r"(?<=[.!?।])\s+|\n+")
_SEPARATOR = regexes.lazy(r"(?:\A|\n)\s*(?:[-*•]|\d+[.)]) +|[,;\n](?: and )?| and ")
_LEADS_IN = regexes.lazy(
    r"(?:\A|[:=→—]|\A(?:yes|sure|well|ok),|[은는]|\b(?:is|are|was|were|be|it's|that's|equals|as|in"
    r"|by|to|on|at|called|named|say|get|choose|so|therefore|thus|hence|hai),?)"
    r" ?(?:(?:the|an?|clearly|definitely|probably|simply|just|likely) )*\Z"
)
_LEADS_OUT = regexes.lazy(
    r" ?(?:\Z|[.,;:!(—।]|- |(?:because|since|as|hai)\b|है|입니다|이다|[이예]에?요)"
)
_SUBJECT = regexes.lazy(r" (?:is|are|was|were|wrote|has|would be)\b(?! not|n't)")
_DOUBT = regexes.lazy(r"\b(?:not|never|neither|nor|no longer|cannot|either|or|if|whether)\b|n't")
_RETRACTION = regexes.lazy(
    r"\b(?:but|however|actually|instead|wrong|incorrect)\b|\A,? (?:or|and)\b|\?|नहीं|nahin?\b|아니"
)
_SMALL_NUMBERS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
).split()


def classify(verifier: Verifier, reply: str, verdict: Verdict) -> FailureKind:
    """For a failed reply that is neither empty nor cut off. It may block if the verifier may."""
    if _REFUSAL.search(reply[:300].replace("’", "'")):
        return "refusal"
    if len(reply) > _LONGEST_READ or verdict.detail.get("timed_out"):
        return "wrong_answer"
    if _is_right_in_another_form(verifier, reply):
        return "format"
    return "partial_answer" if _is_partly_right(verifier, reply, verdict) else "wrong_answer"


def _is_right_in_another_form(verifier: Verifier, reply: str) -> bool:
    if isinstance(verifier, IfEval):
        return verifier.check(reply).measures["prompt_loose"] == 1
    if isinstance(verifier, AnyOf):
        return any(_is_right_in_another_form(each, reply) for each in verifier.elements)
    if isinstance(verifier, NumericTolerance):
        return _gives_number(verifier, reply)
    if isinstance(verifier, Exact | Contains | QaMatch):
        if verifier.extract in ("choice", "mmlu", "mmlu-pro"):
            return verifier.extract == "mmlu-pro" and final_choice(reply) == verifier.expected
        return _gives_text(verifier.expected, reply)
    if isinstance(verifier, AllOf):
        return all(
            each.check(reply).passed is not False or _is_right_in_another_form(each, reply)
            for each in verifier.elements
        )
    if isinstance(verifier, FormatConstraint):
        return all(each in reply for each in verifier.required_substrings)
    if isinstance(verifier, Elements) and _lists_them(verifier, reply):
        return True
    if isinstance(verifier, PythonUnittest):
        unfenced = verifier.extract != "code" and marks.code_blocks(reply)
        return bool(
            unfenced and verifier.model_copy(update={"extract": "code"}).check(reply).passed
        )
    lenient = verifier.model_copy(update={"extract": None})
    return any(lenient.check(answer).passed for answer in _unwrapped(verifier, reply))


def _lists_them(verifier: Elements, reply: str) -> bool:
    """The right elements, but with bullets, other quotes or another separator."""
    for answer in {reply, reply.rpartition(":")[2], *_unwrapped(verifier, reply)}:
        parts = [part.strip(_WRAPPING + "[]{}()") for part in _SEPARATOR.split(answer)]
        if verifier.compare([part for part in parts if part]).passed:
            return True
    return False


def _unwrapped(verifier: Verifier, reply: str) -> set[str]:
    """What the reply may mean as its answer, without the prose and markup around it."""
    marked = (marks.after_phrase(reply) or "").strip(_WRAPPING)
    answers = [extract("code", reply), reply.strip(_WRAPPING), marked]
    answers += [marks.last_box(reply), jsontext.find(reply)]
    judged = reply if verifier.extract is None else extract(verifier.extract, reply)
    return {answer.strip() for answer in answers if answer and answer != judged}


def _gives_number(verifier: NumericTolerance, reply: str) -> bool:
    if extract("number", reply) is not None:
        return bool(verifier.model_copy(update={"extract": "number"}).check(reply).passed)
    expected = plain_number(str(verifier.expected))
    return _gives_in_words(expected, reply)


def _gives_in_words(number: object, reply: str) -> bool:
    said = [word for word in re.findall(r"[a-z-]+", reply.lower()) if word in _SMALL_NUMBERS]
    if not said or re.search(r"\b(?:not|hundred|thousand|million)\b|\w+ty \w", reply.lower()):
        return False
    return _SMALL_NUMBERS.index(said[-1]) == number


def _gives_text(expected: str, reply: str) -> bool:
    wanted = _loose(expected)
    if not wanted or wanted == _loose(extract("code", reply) or reply):
        return bool(wanted)
    if wanted[0] in "[{" and jsontext.is_json(expected):
        found = jsontext.find(reply) or ""
        return jsontext.is_json(found) and _json_value(found) == _json_value(expected)
    if re.fullmatch(r"[A-Z]", expected.strip()):
        return final_choice(reply) == expected.strip()
    number = plain_number(wanted.strip("$€£₹₩%"), grouping=True)
    if number is not None and not re.match(r"0\d", wanted):
        found_number = final_number(reply)
        return _gives_in_words(number, reply) if found_number is None else found_number == number
    marked = marks.last_box(reply) or marks.after_phrase(reply)
    return _states(wanted, marked.strip().partition("\n")[0] if marked else reply)


def _json_value(text: str) -> object:
    return jsontext.canonical(jsontext.loads(text))


def _states(wanted: str, reply: str) -> bool:
    """The reply's first or last sentence asserts `wanted`, and nothing after it takes that back."""
    sentences = [each for each in _SENTENCE_BREAK.split(reply.strip()) if each.strip(_WRAPPING)]
    text = " ".join(f"{_loose(each)}." for each in sentences)
    if _SENTENCE_BREAK.search(wanted):
        text = _loose(reply)
    whole_words = rf"(?<![a-z\d-]){re.escape(wanted)}(?![a-z\d]|[.,]\d)"
    for match in marks.last_matches(re.compile(whole_words), text):
        earlier, _, before = text[: match.start()].rpartition(". ")
        after = text[match.end() :]
        if (earlier and ". " in after) or _RETRACTION.search(after):
            continue
        if not before and _SUBJECT.match(after):
            return True
        asserted = _LEADS_IN.search(before[-60:]) and _LEADS_OUT.match(after)
        if asserted and not _DOUBT.search(re.split(r"[,;:]", before)[-1]):
            return True
    return False


def _loose(text: str) -> str:
    text = re.sub(r"\\text\b|[*`\"“”]", "", unicodedata.normalize("NFKC", text).casefold())
    return re.sub(r" ?([,;]) ?(?!\d{3})", r"\1 ", " ".join(text.replace("’", "'").split())).strip(
        _WRAPPING
    )


def _is_partly_right(verifier: Verifier, reply: str, verdict: Verdict) -> bool:
    if verdict.detail.get("matched"):
        return True
    if isinstance(verifier, AnyOf):
        return any(_is_partly_right(each, reply, verdict) for each in verifier.elements)
    if not isinstance(verifier, Exact | Contains | QaMatch) or any(
        map(str.isdigit, verifier.expected)
    ):
        return False
    wanted, said = (
        set(_loose(each).replace(",", " ").split()) for each in (verifier.expected, reply)
    )
    return bool(said) and said < wanted and not said <= {"the", "a", "an", "of", "not"}
