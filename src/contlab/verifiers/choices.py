"""Which option of a multiple-choice question a reply picks."""

import re

from contlab import regexes
from contlab.verifiers import marks

_READ = 4000
"""Characters read at each end of a reply, which is where a choice is stated."""
_AS_ASCII = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"，": ", ", "。": ". ", "।": ". ", "\u3000": " "}
    | dict(zip("【「『】」』", "((()))", strict=True))
)
_HINDI_LETTERS = {"ए": "A", "बी": "B", "सी": "C", "डी": "D"}
_SPELLED = regexes.lazy(rf"\A[\s(]*({'|'.join(_HINDI_LETTERS)})(?=[).,\n]| है|\Z)")
_DECORATION = regexes.lazy(r"\\(?:text|math)[a-z]{0,6}|\\[()\[\]]|[*_`${}\"“”]")
_LABEL = regexes.lazy(
    r"\s*(?:(?i:option|choice|letter|विकल्प|[选選][项項]|選択肢|보기|(?:la )?opción)\s*:?\s*)?"
    r"(?:[(\['](?P<bracketed>[A-Za-z])[)\]']|(?P<bare>[A-Za-z])(?![A-Za-z\d]|['’.-][A-Za-z]))"
)
_LETTER = regexes.lazy(
    r"(?<![A-Za-z\d])[(\[](?P<bracketed>[A-Za-z])[)\]]"
    r"|\b(?i:option|choice) (?P<named>[A-Za-z])\b"
    r"|(?<![A-Za-z\d°'’/.-])(?<![Vv]itamin )(?P<bare>[A-Z])(?![A-Za-z\d+#]|['’.-][A-Za-z])"
)
# "A" and "I" are words when another word follows, unless it is one that follows a choice.
_WORD_FOLLOWS = regexes.lazy(
    r" +(?!(?:is|because|since|as|and|or|seems|looks|fits|would be|hai|sahi|galat"
    r"|es|est|ist|porque|parce|perché|weil|karena|vì)\b)[A-Za-z\d]"
)
_AND = "[和与與及とや과와]|और|तथा"
_ALTERNATIVE = regexes.lazy(
    r" ?(?:, ?|[/、]|,? ?(?:or|and|&) )\(?[A-Z]\)?(?: ?[.,/、\n]| or | and |\s*\Z)"
    rf"| ?(?:{_AND}|或者?|[还還]是|または|か|또는|혹은|이?나|या) ?\(?[A-Z](?![A-Za-z])"
)
_DENIED_BEFORE = regexes.lazy(
    r"(?:(?:\bnot|n't|\bthan|\bnor|\bneither|\bunlike|\bout|न कि|\bno es|\bpas|\bnicht|\bне) "
    r"|(?:不是|[而并並]非|排除|不[应應能]?[选選][择擇]?)(?:[选選][项項])? ?)\Z",
    re.IGNORECASE,
)
_NEARBY = r"[^A-Za-z.,;、\n]{0,6}?"
"""A particle or a copula between a letter and what is said of it."""
_DENIED_AFTER = regexes.lazy(
    r"(?:(?!\b(?:because|since|as|while|but)\b)[^.,;\n]){0,30}?"
    r"\b(?:is|are)(?: not|n't| wrong| incorrect| false)\b"
    rf"|{_NEARBY}(?:(?<![不没沒])[错錯]|有[误誤]|不[对對正符]|干[扰擾]|誤り|間違|正しくな|(?:では|じゃ)[なあ]"
    r"|틀[렸린립리]|오답|아[니닙닌]|[지치] 않|ग\u093c?लत|\u095aलत|नहीं)"
    r"| (?:galat|nahin?|no es|n'est pas|ist (?:falsch|nicht)|(?:es|est|é) (?:incorre|fa[lu]))"
)
_OTHERS_LISTED = regexes.lazy(rf"(?: ?(?:、|{_AND}) ?\(?[A-Z]\)?){{0,9}}")
_CHOSEN_BEFORE = regexes.lazy(
    r"(?:\b(?:choose|pick|select|go with|so|thus|therefore|hence|(?:option|choice|one) is)[,:]? "
    r"|(?:[选選][择擇]?(?:[选選][项項])?|所以是?|因此是?"
    r"|따라서|इसलिए|अतः|したがって|よって)[,:、]? ?)\Z",
    re.IGNORECASE,
)
_CHOSEN_AFTER = regexes.lazy(
    r"[^.,;\n]{0,30}? is (?:the )?(?:correct|right|best|answer)\b"
    rf"|{_NEARBY}(?:正[确確解]|正しい|정답|맞[습다는아]|옳[습다은]|सही)| sahi\b"
)


def final_choice(text: str) -> str | None:
    """The letter in upper case. None if the reply picks no option, or several."""
    box, marked = marks.last_box(text), marks.after_phrase(text)
    if box and (marked is None or box in marked):
        return _opening(_bare(box), marked=True)
    text = _bare(text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}")
    if marked is None:
        return _chosen(text) or _heading(text) or _only(text)
    marked = _SPELLED.sub(lambda name: f"({_HINDI_LETTERS[name[1]]})", _bare(marked[:_READ]))
    return _opening(marked, marked=True) or _chosen(marked) or _only(marked) or _heading(text)


def _bare(text: str) -> str:
    text = text.translate(_AS_ASCII)
    return _DECORATION.sub("", re.sub(r"\*\*([A-Za-z])\*\*", r"(\1)", text)).lstrip(": ")


def _opening(text: str, marked: bool) -> str | None:
    label = _LABEL.match(text)
    if not label or _ALTERNATIVE.match(text, label.end()) or _DENIED_AFTER.match(text, label.end()):
        return None
    letter, rest = label["bracketed"] or label["bare"], text[label.end() :]
    if label["bare"] and marked and letter in "AaIi" and _WORD_FOLLOWS.match(rest):
        return None
    if label["bare"] and not marked and rest.strip() and rest[0] not in ".):,、\n":
        return None
    return letter.upper()


def _heading(text: str) -> str | None:
    """A reply that opens with its choice, as opposed to one that goes through the options."""
    labels = {_opening(line, marked=False) for line in text.splitlines()} - {None}
    return _opening(text, marked=False) if len(labels) == 1 else None


def _chosen(text: str) -> str | None:
    chosen = [
        letter
        for letter, start, end in _mentions(text)
        if _CHOSEN_BEFORE.search(text, max(0, start - 20), start) or _CHOSEN_AFTER.match(text, end)
        if not _ALTERNATIVE.match(text, end)
    ]
    return chosen[-1] if chosen else None


def _only(text: str) -> str | None:
    letters = {letter for letter, _, _ in _mentions(text)}
    return letters.pop() if len(letters) == 1 else None


def _mentions(text: str) -> list[tuple[str, int, int]]:
    """Letters that stand for an option and are not being ruled out."""
    return [
        (match[match.lastgroup or 0].upper(), *match.span())
        for match in _LETTER.finditer(text)
        if not _is_word(text, match)
        and not _DENIED_BEFORE.search(text, max(0, match.start() - 10), match.start())
        and not _is_denied_after(text, match.end())
    ]


def _is_denied_after(text: str, end: int) -> bool:
    """A denial may follow a list of letters, as in "A和B都错"."""
    others = _OTHERS_LISTED.match(text, end)
    return bool(_DENIED_AFTER.match(text, others.end() if others else end))


def _is_word(text: str, match: re.Match[str]) -> bool:
    mid_sentence = re.search(r"[a-z,] \Z", text[max(0, match.start() - 2) : match.start()])
    could_be = match["bare"] == "I" or match["named"] == "a"
    could_be = could_be or (match["bare"] == "A" and not mid_sentence)
    return could_be and bool(_WORD_FOLLOWS.match(text, match.end()))
