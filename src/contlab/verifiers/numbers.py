"""The exact value of a number however it is typeset, and which number a reply answers with."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple

from contlab import regexes
from contlab.verifiers import marks

Number = int | Fraction
DecimalMark = Literal[".", ","]

MAX_DIGITS = 2000
"""A longer numeral, or a larger exponent, is not read as a number."""

_SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "lakh": 10**5,
    "crore": 10**7,
    "hazaar": 10**3,
    "hazar": 10**3,
    "हजार": 10**3,
    "हज\u093cार": 10**3,
    "लाख": 10**5,
    "करोड\u093c": 10**7,
}
_KOREAN = {"십": 10, "백": 100, "천": 1000, "만": 10**4, "억": 10**8}
_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_TYPESETTING = {
    r"\{,\}|,\\!|(?<=\d)(?:\\[,;: ]|[\u00a0\u2009\u202f'’_])(?=\d{3}(?!\d))|[，٬](?=\d{3})": ",",
    r"(?<=\d)[．٫](?=\d)|\{\.\}": ".",
    r"[\u2010-\u2013\ufe63\uff0d]|(?<![^\s=:(*])\u2014(?=\d)": "-",
    r"\u2044": "/",
    r"\\(?:text|math)[a-z]{0,6}(?=\{)|\\left|\\right|\\[,;:! ]|\\(?=[$%])": "",
}
_TYPESET = regexes.lazy("|".join(f"({pattern})" for pattern in _TYPESETTING))
_REPLACEMENTS = ["", *_TYPESETTING.values()]

_RUN = r"(?:\d+(?:[.,]\d+)*|(?<![\w.)])\.\d+)"
_POWER = r"(?:\^[{(]?[-−+]?\d+[})]?|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
_NUMERAL = regexes.lazy(
    rf"""
    (?=[-−\d.\\√¼-¾⅐-⅞mn])
    (?P<sign>
        (?:(?<![\da-z)\]%-])[-−] | (?:(?<=[={{$])|(?<==[ ]))[-−][ ] | (?<![\d)][ ])(?<![\d)])−[ ]
         | \bnegative[ ] | (?<!\d[ ])\bminus[ ])
        [*{{]{{0,2}}(?:[$€£₹₩¥]|rs\.?[ ]?)?
    )?
    (?P<root>\\sqrt(?:\[\d\])?\{{?|√\(?)?
    (?:
        (?:(?P<whole>\d{{1,9}})[ ]?)?
        (?: \\[dtc]?frac[ ]?(?:\{{(?P<over>[^{{}}]{{1,99}})\}}|(?P<over1>\d))
                       [ ]?(?:\{{(?P<under>[^{{}}]{{1,99}})\}}|(?P<under1>\d))
          | (?P<vulgar>[¼-¾⅐-⅞]) )
      | (?P<mixed>\d{{1,9}})[ ](?:and[ ])?(?P<top>\d{{1,3}})/(?P<bottom>\d{{1,3}})(?![\d/]|\.\d)
      | (?P<korean>(?:\d[\d,.]{{0,12}}[십백천만억]{{1,2}}(?!큼)(?:[ ](?=\d))?){{1,8}}
                   (?:\d[\d,]{{0,3}}\d|\d)?)
      | (?P<run>{_RUN})
        (?: e(?P<exponent>[-−+]?\d+)
          | [ ]?(?:[x×*·]|\\times|\\cdot)[ ]?10(?P<tens>{_POWER})
          | (?P<power>{_POWER})(?!\\circ)
          | (?P<date>/\d+/\d+)
          | [ ]?/[ ]?(?P<divisor>{_RUN})
          | [ ](?P<scale>{"|".join(_SCALES)})s?(?![a-z])
        )?
    )
    (?P<irrational>[ ]?(?:\\pi\b|π|\\sqrt\{{?\d*|√\d*))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# An exponent of a unit, a subscript, or a digit in a name such as H2O.
_PART_OF_A_NAME = regexes.lazy(
    r"(?:\^[{(]?|[a-z]_\{?|(?<![\\a-z\d])(?!rs|usd|inr|krw|eur|gbp)[a-z]+)\Z", re.IGNORECASE
)
_DENIALS = (" not", "n't", "n’t", "rather than", "instead of")
_GROUPED = regexes.lazy(
    r"(?!0)(?:\d{1,3}(?:,\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d{1,4}(?:,\d{4})+)(?:\.\d+)?"
)
_DECIMAL_COMMA = regexes.lazy(r"\d+,\d\d?|0,\d+|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}")
_SEPARATED = regexes.lazy(r"(?<![\d.,])\d++(?:[.,]\d++)++")
_WITH_COMMA = regexes.lazy(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_WITH_POINT = regexes.lazy(rf"\d+\.\d+|{_GROUPED.pattern}")
_PLAIN = regexes.lazy(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([-+]?\d+)|/(\d+))?")


class Numeral(NamedTuple):
    start: int
    end: int
    value: Number | None
    """None for what has no exact value here, such as a root, a date or 1/0."""


def untypeset(text: str) -> str:
    """`text` with one spelling for each separator and sign. `numerals` expects it."""
    if text.isascii() and not any(map(text.__contains__, "{\\'_")):
        return text
    return _TYPESET.sub(lambda match: _REPLACEMENTS[match.lastindex or 0], text)


def decimal_marks(text: str) -> Iterator[DecimalMark | None]:
    """The decimal mark of each number that has a separator. None where both fit, as in 1,250."""
    for run in _SEPARATED.findall(text.replace("{,}", ",")):
        comma, point = _WITH_COMMA.fullmatch(run), _WITH_POINT.fullmatch(run)
        if comma or point:
            yield None if comma and point else "," if comma else "."


def with_decimal_point(text: str, unless_ambiguous: bool = False) -> str:
    """`text`, whose decimal mark is the comma, with 1.250,5 written as 1250.5."""

    def rewritten(run: re.Match[str]) -> str:
        if not _WITH_COMMA.fullmatch(run[0]) or (
            unless_ambiguous and _WITH_POINT.fullmatch(run[0])
        ):
            return run[0]
        return run[0].replace(".", "").replace(",", ".")

    return _SEPARATED.sub(rewritten, text.replace("{,}", ","))


def numerals(text: str, start: int, end: int, backwards: bool = False) -> Iterator[Numeral]:
    matches = list(_NUMERAL.finditer(text, start, end))
    for match in reversed(matches) if backwards else matches:
        if _is_quantity(text[max(0, match.start() - 16) : match.start()]):
            try:
                value = _value(match)
            except (ValueError, ArithmeticError):
                value = None
            yield Numeral(*match.span(), -value if value and match["sign"] else value)


def _is_quantity(before: str) -> bool:
    if before.endswith((" ", "*", "$")):
        return not f" {before}".lower().rstrip(" *$").endswith(_DENIALS)
    return not _PART_OF_A_NAME.search(before)


def plain_number(text: str, grouping: bool = False) -> Number | None:
    """The value of a text that is one number and nothing else."""
    if len(text) > MAX_DIGITS:
        return None
    if text.isdecimal():
        return int(text)
    text = untypeset(text).replace("−", "-")
    if grouping and _GROUPED.fullmatch(text.lstrip("+-")):
        text = text.replace(",", "")
    if not (match := _PLAIN.fullmatch(text)):
        return None
    try:
        return Fraction(Decimal(match[1])) * _raised(10, match[2] or "0") / int(match[3] or 1)
    except (ValueError, ArithmeticError):
        return None


def spell(value: Number) -> str:
    """A text that `plain_number` reads back: a decimal where one is exact, else a fraction."""
    if value.denominator == 1:
        return str(value.numerator)
    places = value.denominator.bit_length()
    scaled = value * 10**places
    if scaled.denominator != 1 or places > MAX_DIGITS // 2:
        return str(value)
    return format(Decimal(f"{scaled.numerator}e-{places}"), "f").rstrip("0")


def _value(match: re.Match[str]) -> Number | None:
    if match["root"] or match["irrational"] or match["date"]:
        return None
    if match["run"]:
        value = _run(match["run"]) * _factor(match)
        value = _raised(value, match["power"]) if match["power"] else value
    elif match["korean"]:
        value = _korean(match["korean"])
    else:
        value = int(match["whole"] or match["mixed"] or 0) + _fraction(match)
    size = value.numerator.bit_length() + value.denominator.bit_length()
    return value if size < 3 * MAX_DIGITS else None


def _run(run: str) -> Number:
    """Digits with their commas and points. Of a list such as 1,2,3, the last."""
    if len(run) > MAX_DIGITS:
        raise ValueError(run)
    if run.isdecimal():
        return int(run)
    if _GROUPED.fullmatch(run):
        run = run.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(run):
        run = run.replace(".", "").replace(",", ".")
    return Fraction(Decimal(run.rpartition(",")[2]))


def _factor(match: re.Match[str]) -> Number:
    if exponent := match["exponent"] or match["tens"]:
        return _raised(10, exponent)
    if match["divisor"]:
        return 1 / Fraction(_run(match["divisor"]))
    return _SCALES.get(match["scale"].lower(), 1) if match["scale"] else 1


def _raised(base: Number, exponent: str) -> Number:
    power = int(exponent.translate(_SUPERSCRIPT).replace("−", "-").strip("^{}()"))
    if abs(power) * (base.numerator * base.denominator).bit_length() > 4 * MAX_DIGITS:
        raise ValueError(exponent)
    return Fraction(base) ** power


def _fraction(match: re.Match[str]) -> Fraction:
    if match["vulgar"]:
        return Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
    over = plain_number((match["over"] or match["over1"] or match["top"]).strip(), True)
    under = plain_number((match["under"] or match["under1"] or match["bottom"]).strip(), True)
    if over is None or under is None:
        raise ValueError(match[0])
    return Fraction(over, under)


def _korean(text: str) -> Number:
    """2만 7천 450 is 27450: 만 and 억 scale all that was gathered since the last of them."""
    total: Number = 0
    group: Number = 0
    digits: Number = 0
    for part in re.findall(r"[\d,.]+|\S", text):
        if part not in _KOREAN:
            digits = _run(part)
        elif _KOREAN[part] < 10**4:
            group, digits = group + digits * _KOREAN[part], 0
        else:
            total, group, digits = total + (group + digits) * _KOREAN[part], 0, 0
    return total + group + digits


_MARK = regexes.lazy(
    rf"(?=[\\#acjruоđउज답答正])(?:(?P<box>{marks.BOX})|(?P<hashes>####)|{marks.PHRASE})",
    re.IGNORECASE,
)
_FILLER = regexes.lazy(
    r"(?:[\s:：*_`\"'$€£₹₩¥(\[{~≈=+]|\\[(\[]|\\approx|rs\.?|[a-z] ?="
    r"|about|approximately|exactly|therefore,?){0,30}",
    re.IGNORECASE,
)
_LIST_ITEM = regexes.lazy(r"\d{1,2}[.)]\**[ ]+\**[^\W\d]")
_OPERATOR = regexes.lazy(
    r"(?:[ ]?[^\W\d]{1,15})?[ $%()*]{0,6}(?:[-−+*/x×÷·=≈]|\\times|\\cdot|\\div|\\approx)"
    r"[ $€£₹₩(*]{0,6}"
)
_SENTENCE_END = regexes.lazy(r"(?<!Rs)(?<!Mr)(?<!Mrs)(?<!Dr)[.!?।](?!\S)|[。\n]|\Z")
_LAST_DIGIT = regexes.lazy(r".*[\d¼-¾⅐-⅞]", re.DOTALL)
_SPACED_GROUPS = regexes.lazy(r"(?<![\w.,/])(?<!\d )[1-9]\d{0,2}(?: \d{3})++(?![\d/]|-[a-z])")
_SEARCHED = 2 * MAX_DIGITS  # characters around an answer: enough to hold the longest numeral


def final_number(text: str) -> Number | None:
    """The last marked answer, else the last number."""
    if text.isdecimal() and len(text) <= MAX_DIGITS:
        return int(text)
    text = untypeset(_SPACED_GROUPS.sub(lambda groups: groups[0].replace(" ", ""), text))
    may_be_marked = any(map(text.lower().__contains__, marks.WORDS))
    for mark in marks.last_matches(_MARK, text) if may_be_marked else ():
        if mark["box"]:
            if box := marks.braced(text, mark.end()):
                found = list(numerals(box, box.rfind("=") + 1, len(box)))
                return _worked_out(box, found).value if found else None
        elif marked := _marked(text, mark):
            return marked.value
    return _last(text)


def _marked(text: str, mark: re.Match[str]) -> Numeral | None:
    filler = _FILLER.match(text, mark.end())
    start = filler.end() if filler else mark.end()
    on_new_line = "\n" in text[mark.end() - 1 : start]
    if (mark["hashes"] or on_new_line) and _LIST_ITEM.match(text, start):
        return None  # a heading or the first step of the work
    stop = _SENTENCE_END.search(text, start, start + _SEARCHED)
    found = list(numerals(text, start, stop.start() if stop else start))
    if found and found[0].start == start:
        return _worked_out(text, found)
    opens_the_work = mark.start() < len("**Final ") and not mark[0].endswith("is")
    if not found or mark["hashes"] or opens_the_work:
        return None
    return next((each for each in found if _is_bold(text, each)), found[-1])


def _worked_out(text: str, found: list[Numeral]) -> Numeral:
    """The first number, unless it starts a sum such as 12 + 30 = 42: then where that ends."""
    answer = found[0]
    for following in found[1:]:
        between = text[answer.end : following.start]
        if not _OPERATOR.fullmatch(between):
            break
        if answer is found[0] and "=" in between and answer.value != following.value:
            break  # 42 = 6 × 7 explains 42
        answer = following
    return answer


def _is_bold(text: str, numeral: Numeral) -> bool:
    return text[max(0, numeral.start - 3) : numeral.start].rstrip("$€£₹₩").endswith("**")


def _last(text: str) -> Number | None:
    digit = _LAST_DIGIT.match(text)
    end = digit.end() if digit else 0
    while end > 0 and digit and digit.end() - end < _SEARCHED:
        start = max(text.rfind("\n", 0, end) + 1, end - _SEARCHED)
        for numeral in numerals(text, start, end + 20 * (end == digit.end()), backwards=True):
            return numeral.value
        end = start - 1
    return None
