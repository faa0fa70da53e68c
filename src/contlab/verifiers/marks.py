"""The ways in which a reply marks its answer: a box, a phrase, a code fence."""

import re
from collections import deque
from textwrap import dedent

from contlab import regexes

MARKS_READ = 20
"""Only a reply's last marks are read, which bounds the time that a long one takes."""

_NOT_THE_ANSWER = (
    *("if the ", "whether the ", "check the ", "verify the ", "check our ", "check my "),
    *("wrong ", "incorrect ", "गलत ", "galat ", "오", "错误", "错误的", "錯誤", "錯誤的", "不"),
    *("不正确的", "不正確的", "неправильный ", "неверный ", "falsche ", "mauvaise "),
)
# Hindi puts its verb last: the answer stands inside "उत्तर C है", and before "C सही उत्तर है".
_HINDI = (
    r"(?<!(?-i:[A-Z)]) सही )(?<!ही सही )(?:उत्तर|जवाब|(?<=सही )विकल्प|uttar|jawaa?b)[*_]*[ ]*"
    r"(?:[:：=]|[-–—][ ]|है|होगा|hai\b|(?=(?:विकल्प |option )?"
    r"[(*]*(?:[a-zＡ-Ｚए]|[बसड]ी|-?\d[\d,./]{0,20})[)*]* (?:है|होगा|hai\b)))"
)
_ANSWER_ELSEWHERE = "respuesta|resposta|réponse|risposta|antwort|ответ|jawaban|đáp án|cevap"
_PHRASES = (
    r"answer(?:[ ]to[ ][^.\n:]{1,40}?)?[*_\"]*[ ]*"
    r"(?:(?:is|would[ ]be|should[ ]be|will[ ]be|must[ ]be)\b|[:：=]|\n)",
    _HINDI,
    r"답[*_]*[ ]*[:：은]",
    r"(?:答案|正[确確]的?[选選][项項])[*_】]*[ ]*"
    r"(?:[应應就][该該]?)?(?:[:：为為选選]|是(?!否))|答案】",
    r"(?:答え?|正解)[*_]*[ ]*[:：は]",
    rf"\b(?:{_ANSWER_ELSEWHERE})(?:nya|[ ](?:corre[ct]t?[ae]|finale?|đúng|yang[ ]benar))?[*_]*[ ]*"
    r"(?:[:—]|(?:es|est|é|è|ist|lautet|adalah|là)\b)",
)
PHRASE = (
    r"(?=an|ut|ja|r[eéi]|ce|[оđउजव답答正])"
    + "".join(f"(?<!{words})" for words in _NOT_THE_ANSWER)
    + f"(?:{'|'.join(_PHRASES)})"
)
WORDS = (
    *("answer", "box", "####", "उत्तर", "जवाब", "विकल्प", "uttar", "jawa", "답", "答", "正"),
    *_ANSWER_ELSEWHERE.split("|"),
)
"""A text with none of these has no mark, which is much quicker to learn than by a search."""
BOX = r"\\(?:boxed|fbox)\s*\{"

_PHRASE = regexes.lazy(PHRASE, re.IGNORECASE)
_BOX = regexes.lazy(BOX)
_BRACE = regexes.lazy(r"\\.|[{}]", re.DOTALL)
_FENCE = regexes.lazy(r"^[ \t]*(```+|~~~+)[ \t]*([\w+#.-]*)[ \t]*\r?$", re.MULTILINE)
_GLUED_FENCE = regexes.lazy(r"^(?![ \t]*`)((?:(?!```).)++)(```\w*[ \t]*\r?)$", re.MULTILINE)
_CODE_LINE = regexes.lazy(
    r"^(?:(?:async )?def \w+\(|class \w+[:(]|import \w|from [\w.]+ import |@\w|\w+ = )",
    re.MULTILINE,
)
_SENTENCE = regexes.lazy(r"\n\r?\n\**[A-Z][a-z']*[,:]?\** [`a-z]+\b")
_LONGEST_BOX = 20_000  # characters; bounds the search for a brace that never closes


def last_matches(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The last few matches, the last one first."""
    return list(reversed(deque(pattern.finditer(text), MARKS_READ)))


def braced(text: str, start: int) -> str | None:
    """What lies between `start` and the brace that closes the one just before it."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST_BOX):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start : brace.start()]
    return None


def last_box(text: str) -> str | None:
    boxes = (braced(text, box.end()) for box in last_matches(_BOX, text))
    return next((box.strip() for box in boxes if box and box.strip()), None)


def after_phrase(text: str) -> str | None:
    """All that follows the last "the answer is"."""
    phrases = last_matches(_PHRASE, text)
    return text[phrases[0].end() :].lstrip(" \t\r\n:") if phrases else None


def fenced(text: str) -> list[tuple[str, str]]:
    """The language and content of each code block. The last one need not be closed."""
    blocks, opened = [], None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence[1].startswith(opened[1]) and not fence[2]:
            blocks.append((opened[2].lower(), text[opened.end() + 1 : fence.start()]))
            opened = None
    if opened and text[opened.end() :].strip():
        blocks.append((opened[2].lower(), text[opened.end() + 1 :]))
    return blocks


def code_blocks(text: str) -> list[tuple[str, str]]:
    """The last few of `fenced`, dedented, allowing for a fence that is misplaced or has no pair."""
    text = _GLUED_FENCE.sub(r"\1\n\2", text)
    fences = list(_FENCE.finditer(text))
    if len(fences) % 2:
        first, last = fences[0], fences[-1]
        code = _CODE_LINE.search(text, 0, first.start())
        if not first[2] and (code or not text[first.end() :].strip()):
            text = f"{first[1]}\n{text[code.start() if code else 0 :]}"
        elif prose := _SENTENCE.search(text, last.end()):
            ends_in_a_string = text.count('"""', last.end(), prose.start()) % 2
            text = text if ends_in_a_string else text[: prose.start()]
    return [(language, dedent(content)) for language, content in fenced(text)[-MARKS_READ:]]
