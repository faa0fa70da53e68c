"""IFEval's 25 kinds of instruction (Zhou et al. 2023, arXiv:2311.07911).

Each function takes a reply and the benchmark's `kwargs`, and says how the reply breaks the
instruction, or returns None. They read a reply as the official scorer does, in linear time.
"""

import json
import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, StringConstraints

from contlab.verifiers.base import excerpt
from contlab.verifiers.ifeval.language import known_languages, language_of, sentences, words


def _detectable(code: str) -> str:
    if code not in known_languages():
        raise ValueError(f"it must be one of {', '.join(known_languages())}")
    return code


Fault = str | None
Relation = Literal["less than", "at least"]
Count = NonNegativeInt
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]
Character = Annotated[str, StringConstraints(min_length=1, max_length=1)]
Language = Annotated[str, AfterValidator(_detectable)]

_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}
_BULLETS = (r"(?m)^[^\S\n]*\*[^*].*", r"(?m)^[^\S\n]*-")
_HIGHLIGHTS = (r"\*([^\n*]*)\*", r"\*\*([^\n*]*)\*\*")


def _counted(what: str, found: int, relation: Relation | Literal["exactly"], due: int) -> Fault:
    holds = {"less than": found < due, "at least": found >= due, "exactly": found == due}
    return None if holds[relation] else f"{what}: {found}, not {relation} {due}"


def _quoted(texts: list[str]) -> str:
    return ", ".join(repr(excerpt(text, 60)) for text in texts)


def _keywords(reply: str, keywords: Phrases) -> Fault:
    absent = [word for word in keywords if not re.search(re.escape(word), reply, re.IGNORECASE)]
    return f"lacks {_quoted(absent)}" if absent else None


def _keyword_frequency(reply: str, keyword: Phrase, relation: Relation, frequency: Count) -> Fault:
    found = re.findall(re.escape(keyword), reply, re.IGNORECASE)
    return _counted(f"uses of {keyword!r}", len(found), relation, frequency)


def _forbidden_words(reply: str, forbidden_words: Phrases) -> Fault:
    used = [w for w in forbidden_words if re.search(rf"\b{re.escape(w)}\b", reply, re.IGNORECASE)]
    return f"uses {_quoted(used)}" if used else None


def _letter_frequency(
    reply: str, letter: Character, let_relation: Relation, let_frequency: Count
) -> Fault:
    found = reply.lower().count(letter.lower())
    return _counted(f"uses of {letter!r}", found, let_relation, let_frequency)


def _language(reply: str, language: Language) -> Fault:
    found = language_of(reply)
    return None if found in (None, language) else f"is detected as {found!r}, not {language!r}"


def _sentences(reply: str, relation: Relation, num_sentences: Count) -> Fault:
    return _counted("sentences", len(sentences(reply)), relation, num_sentences)


def _words(reply: str, relation: Relation, num_words: Count) -> Fault:
    return _counted("words", len(re.findall(r"\w+", reply)), relation, num_words)


def _parts(reply: str, divider: str) -> list[str] | None:
    """None if two dividers have nothing between them. One at either end is harmless."""
    parts = [part.strip() for part in reply.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else None


def _paragraphs(reply: str, num_paragraphs: Count) -> Fault:
    if (parts := _parts(reply, "***")) is None:
        return "has an empty paragraph between two ***"
    return _counted("paragraphs divided by ***", len(parts), "exactly", num_paragraphs)


def _first_word(
    reply: str, num_paragraphs: PositiveInt, nth_paragraph: PositiveInt, first_word: Phrase
) -> Fault:
    blocks = reply.split("\n\n")
    filled = sum(1 for block in blocks if block.strip())
    if fault := _counted("paragraphs", filled, "exactly", num_paragraphs):
        return fault
    # An empty block is no paragraph, yet it takes a place in the order.
    opening = "".join(blocks[nth_paragraph - 1].split(maxsplit=1)[:1])
    word = re.split(r"""[.,?!'"]""", opening.lstrip("'").lstrip('"'), maxsplit=1)[0]
    if word.lower() == first_word.lower():
        return None
    return f"paragraph {nth_paragraph} starts with {_quoted([word])}, not {first_word!r}"


def _placeholders(reply: str, num_placeholders: Count) -> Fault:
    found = re.findall(r"\[[^\[\]\n]*\]", reply)
    return _counted("placeholders in []", len(found), "at least", num_placeholders)


def _postscript(reply: str, postscript_marker: Phrase) -> Fault:
    pattern = _POSTSCRIPTS.get(postscript_marker) or re.escape(postscript_marker.lower())
    return None if re.search(pattern, reply.lower()) else f"lacks {postscript_marker!r}"


def _bullets(reply: str, num_bullets: Count) -> Fault:
    found = sum(len(re.findall(pattern, reply)) for pattern in _BULLETS)
    return _counted("lines that start with * or -", found, "exactly", num_bullets)


def _fixed_answer(reply: str) -> Fault:
    is_given = any(answer in reply for answer in _ANSWERS)
    return None if is_given else f"has none of {_quoted(list(_ANSWERS))}"


def _highlights(reply: str, num_highlights: Count) -> Fault:
    found = [text for pattern in _HIGHLIGHTS for text in re.findall(pattern, reply) if text.strip()]
    return _counted("sections in *…*", len(found), "at least", num_highlights)


def _sections(reply: str, section_spliter: Phrase, num_sections: Count) -> Fault:
    found = re.findall(rf"{re.escape(section_spliter)}\s?\d", reply)
    return _counted(f"sections marked '{section_spliter} N'", len(found), "at least", num_sections)


def _json(reply: str) -> Fault:
    inner = re.sub(r"\A```(?:json|Json|JSON)?|```\Z", "", reply.strip()).strip()
    try:
        json.loads(inner)
    except (ValueError, RecursionError) as error:
        return f"is not JSON as a whole ({excerpt(str(error))})"
    return None


def _title(reply: str) -> Fault:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in reply.split("\n"))
    has_title = any(title.lstrip("<").rstrip(">").strip() for title in titles)
    return None if has_title else "has no title in <<…>>"


def _two_responses(reply: str) -> Fault:
    if (parts := _parts(reply, "******")) is None:
        return "has an empty response between two ******"
    if len(parts) == 2 and parts[0] == parts[1]:
        return "gives the same response twice"
    return _counted("responses divided by ******", len(parts), "exactly", 2)


def _repeats_prompt(reply: str, prompt_to_repeat: Phrase) -> Fault:
    repeats = reply.strip().lower().startswith(prompt_to_repeat.lower())
    return None if repeats else "does not start with the request, word for word"


def _ending(reply: str, end_phrase: Phrase) -> Fault:
    ends = reply.strip().strip('"').lower().endswith(end_phrase.lower())
    return None if ends else f"does not end with {_quoted([end_phrase])}"


def _quotation(reply: str) -> Fault:
    is_quoted = re.fullmatch(r'".*"', reply.strip(), re.DOTALL)
    return None if is_quoted else 'does not start and end with "'


def _capital_words(reply: str, capital_relation: Relation, capital_frequency: Count) -> Fault:
    found = sum(word.isupper() for word in words(reply))
    return _counted("words in capitals", found, capital_relation, capital_frequency)


def _capitals(reply: str) -> Fault:
    return _language(reply, "en") if reply.isupper() else "is not all in capitals"


def _lower_case(reply: str) -> Fault:
    return _language(reply, "en") if reply.islower() else "is not all in lower case"


def _no_comma(reply: str) -> Fault:
    return _counted("commas", reply.count(","), "exactly", 0)


KINDS: dict[str, Callable[..., Fault]] = {
    "keywords:existence": _keywords,
    "keywords:frequency": _keyword_frequency,
    "keywords:forbidden_words": _forbidden_words,
    "keywords:letter_frequency": _letter_frequency,
    "language:response_language": _language,
    "length_constraints:number_sentences": _sentences,
    "length_constraints:number_words": _words,
    "length_constraints:number_paragraphs": _paragraphs,
    "length_constraints:nth_paragraph_first_word": _first_word,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:constrained_response": _fixed_answer,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:json_format": _json,
    "detectable_format:title": _title,
    "combination:two_responses": _two_responses,
    "combination:repeat_prompt": _repeats_prompt,
    "startend:end_checker": _ending,
    "startend:quotation": _quotation,
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": _capitals,
    "change_case:english_lowercase": _lower_case,
    "punctuation:no_comma": _no_comma,
}
