"""The names, counters and values in one printed line, each with the place of its number."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal, NamedTuple

from contlab.training.readers.printed import names
from contlab.training.readers.printed.kinds import Field, Kind, Shape, Slot, Style
from contlab.training.stored import Split

_NAN = float("nan")  # one object, so that shapes with it are equal
_DECIMAL = r"[-+]?(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+|(?=\.[0-9]))(?:\.[0-9]+)?"
NUMBER = rf"(?>{_DECIMAL}(?:[eE][-+]?[0-9]+)?)"
_COUNT = rf"(?!-)(?>{_DECIMAL}(?:e\+[0-9]+)?[kKM]?)"
_WORD = (
    r"(?:(?i:top|class|task|layer|label|client|head|level) [0-9]+(?= [^\W\d])|[^\W\d])"
    r"(?:\w|[/.'-](?=\w)|@[0-9]+(?=:[0-9]+\.)|@\[?[0-9.:]*[0-9]\]?|[@%]|"
    r"\([^\W\d][\w%]{0,11}\)(?=\s*[:=])){0,80}+"
)
_TOKEN = re.compile(
    rf"(?P<number>(?<![\w.]){NUMBER}|(?<!\w)[-+]?(?i:nan|inf|infinity)\b)"
    rf"(?P<unit>\.?[0-9]\S*|,[0-9]+|\.?%|[^\W\d][\w/]*)?|{_WORD}"
)
_LABEL = re.compile(
    rf"(?<!\w)(?P<name>{_WORD}(?: (?:{_WORD}|\([\w %]{{1,20}}\))){{0,6}}?)(?:['\"]|\.(?=:))?"
    r"\s*+(?P<sign>[:=：]+>?|-+>?(?= ))?\s*+['\"]?(?:(?:tensor|np\.float[0-9]+|[aA]rray)\()?\[?$"
)
_MEAN = re.compile(rf"[a-z%]{{0,2}} ?\( *(?:avg:? *)?({NUMBER}|nan|inf)[a-z%]{{0,2}}\)")
_FRACTION = re.compile(rf" ?/ ?({NUMBER})(?: *\( *({NUMBER}) ?%\))?")
_GOES_ON = re.compile(r" +[-+]?[0-9.]++(?:\s|$)(?! ?[^\W\d])| ?(?:\*+ ?\w|-+>|→|=>)|, ?[0-9.]+[],]")
_WHOLE_GOES_ON = re.compile(rf"{_GOES_ON.pattern}| +[0-9]*\.[0-9]")
_COUNTER = re.compile(
    r"(?P<link>\b(?:at|after|in|for|of|on) )?(?<![\w/])(?<!best )(?<!per )(?P<word>"
    r"(?:global[ _]|total[ _]|(?:train_|valid_)?num[ _]|"
    r"(?:train|trainer|time)[/_](?:global_|total_)?)?"
    r"(?:(?P<epoch>epoch|ep|episode|(?-i:E)(?= *[0-9]+/[0-9]))|"
    r"(?P<batch>(?:mini-?)?batch(?:_idx?)?)|"
    r"(?:time)?steps?|iter(?:ation)?s?|iter_num|itr|it|updates?|round))"
    r"(?:\((?P<side>train|val|test)\))?['\"]?\s{0,40}[:=#.]?\s{0,40}['\"\[(]? {0,9}"
    rf"(?P<count>{_COUNT})(?: {{0,9}}(?:/|of) {{0,9}}(?P<total>{_COUNT}))?(?![\w%])['\"\])]?",
    re.IGNORECASE,
)
_TERSE = re.compile(r"s:([0-9]+) (?=[a-z]+:)")  # llm.c's and its forks'
_SPELLED_OUT = {"tel": "val loss", "trl": "train loss"}
_TIMM_EPOCH = re.compile(r"\bTrain: ([0-9]+) (?=\[)")
_PLACE = re.compile(r"(?<![\w./])([0-9]+) {0,9}/ {0,9}([0-9]+|Unknown|\?)(?![\w./])")
_EPOCH_AND_BATCH = re.compile(r"\[ *([0-9]+), +([0-9]+)\]")
_ROUND = re.compile(r"\[ *([0-9]+)\](?=\s)|^([0-9]+):\t|^([0-9]+) (?=[a-z_]+ \S+$)")
_POSTFIX = re.compile(
    rf"(?:, |\[)([^\W\d][^=,\]]{{0,60}})=(?:tensor\()?({NUMBER}|nan|inf)%?(?=[,\])])"
)
_BAR_THEN_PLACE = re.compile(r" *\[[=>.]{5,}\].* ([0-9]+)/([0-9]+) *")
_BOTH_SIDES = re.compile(
    r"(train(?:ing)?) ?/ ?(val(?:id(?:ation)?)?|test|dev|eval)\b", re.IGNORECASE
)
_KERAS = re.compile(r" *[0-9]+/(?:[0-9]+|Unknown) +(?:\[[=>.]+\]|━|- [0-9]+s)")
_NOISE = re.compile(
    r"(?<![\w.])(?:[0-9]{2,4}[-/][0-9]{1,2}[-/][0-9]{2,4}[T_ ]?|[0-9]{2}[-/][0-9]{2} (?=[0-9]+:))"
    r"(?:[0-9]+:[0-9:]+(?:[.,][0-9]+)?(?: [AP]M\b)?)?|slurmstepd.*|\b\w+:\w+:[0-9]+ - |"
    r"(?<![\w.@])[0-9]+:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?![0-9.])(?: [AP]M\b)?|"
    r"(?<![^\s'\"(\[=|])(?:[^\s'\"(\[=|]{0,300}\.(?:py|cc|cpp|pth?|ckpt|h5|keras|tar|json)\b"
    r"(?:[: ](?:line:? ?)?[0-9]+(?=[\]):]| -))?|(?:\w{1,9}:/|~|\.{1,2})?/[^\W\d][^\s'\",]*)"
)
_NOT_METRICS = re.compile(
    r"Namespace\(|Arguments\(|Config\(|Warning\b|WARN|(?<=\w)(?:Error|Exception): |^\s*File \"|"
    r"^wandb:|\bimproved? (?:from|by|in)|^\s*(?:\(\w+\): |[│❱] +[0-9❱]|>>> |\$ |# |"
    r"(?:def|class|import|return|if|for|assert|print|python3?)[ (])|self\.|\s--[a-z]|"
    r"\bf['\"][^{]{0,200}\{|"
    r"(?:Total|rainable) params: |"
    r"- ETA: .*- val_"  # Keras's bar, drawn over an older line
)
_ASIDE = re.compile(
    r"\b(?:best|sav(?:ing|ed)|stored|restor\w+|load(?:ing|ed)|resum\w+|early.?stop\w*)\b", re.I
)
_OVER = re.compile(r"\b(?:takes|took|completed?|finished|end(?:ed)?|done)\b", re.IGNORECASE)
_ON_A_SIDE = re.compile(r"\b(accuracy|loss|error)( (?:of|on) [\w ]{1,60})(?=:)", re.IGNORECASE)
_WINDOW = re.compile(
    r" \(?(?:(?:over|in|of|for) )?(?:the )?(?:(?:last|past) [0-9]+(?: [a-z]+)?|"
    r"[0-9]+ (?:batches|steps|epochs|episodes|iterations))\)?(?= ?[:=])"
)
_DIGITS = re.compile(r"[0-9]+")
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6}
LOOKED_BACK = 120
_MOST_LOOSE_WORDS = 7  # with more words than its names, a line is a sentence


class _Pair(NamedTuple):
    name: str
    start: int
    number: re.Match[str]
    is_loose: bool
    """A whole number with no sign before it, as any sentence may hold."""


class Line:
    def __init__(self, line: str, start: int = 0) -> None:
        self.runs = [found.start() for found in _DIGITS.finditer(line)]
        self.line = " " * start + line[start:]
        self.text = _NOISE.sub(lambda found: "|" * len(found[0]), self.line)
        self.fields: dict[Field, Slot] = {}
        self.spelled: list[int] = []

    def as_cell(self, cell: re.Match[str]) -> Shape | None:
        name = cell["name"].strip()
        self._spell(*cell.span("name"))
        if not cell["number"]:
            return self._shape("group", label=name) if name.endswith("/") else None
        if re.fullmatch(r"(?:\w+/)?(?:total[ _]timesteps|(?:global_)?steps?|epoch)", name):
            self._add(Field("epoch" if "epoch" in name else "step", name), cell, "number")
        elif name[:1].isalpha() and names.trimmed([name]):
            self._add(Field("value", name), cell, "number")
        return self._shape("cell", label="grouped" if len(cell["indent"]) > 1 else "bare")

    def as_checkpoint(self, saved: re.Match[str]) -> Shape | None:
        self._spell(*saved.span("name"))
        self._add(Field("epoch", "epoch"), saved, "epoch")
        self._add(Field("value", saved["name"] + names.SAVED), saved, "number")
        return self._shape("plain", label="bare")

    def as_header(self, titles: list[re.Match[str]]) -> Shape:
        self._spell(0, titles[-1].end())
        fields = tuple(Field("title", title[0]) for title in titles)
        return Shape(Kind(fields, "header"), (Slot(),) * len(fields), tuple(self.spelled))

    def as_row(self, entries: list[re.Match[str]]) -> Shape | None:
        for at, entry in enumerate(entries):
            if entry["number"]:
                self._add(Field("value", str(at)), entry, "number")
            if entry["total"]:
                self._add(Field("total", str(at)), entry, "total")
        return self._shape("row", label=entries[0]["word"] or "", title="# " * len(entries))

    def as_bar(self, bar: re.Match[str]) -> Shape | None:
        title = self.text[: bar.start()]
        side = names.side_of(title)
        if (described := Line(self.line[: bar.start()])).as_pairs():
            self.fields = {f: slot for f, slot in described.fields.items() if f.role != "total"}
            self.spelled = described.spelled
        for pair in _POSTFIX.finditer(self.line, bar.end() - 1):
            if counter := _COUNTER.match(self.line, pair.start(1)):
                self._count(counter)
            elif name := names.trimmed(pair[1].split()):
                self._spell(*pair.span(1))
                self._add(Field("value", name, None if names.side_of(name) else side), pair, 2)
        if bar["count"] and any(field.role == "value" for field in self.fields):
            self.fields = {f: slot for f, slot in self.fields.items() if f.role != "batch"}
            self._add(Field("batch", "step"), bar, "count")
            self._add(Field("total", ""), bar, "total")
        return self._shape("tqdm", side)

    def as_pairs(self) -> Shape | None:
        if _NOT_METRICS.search(self.line):
            return None
        counters = self._take_counters()
        self.text = _ON_A_SIDE.sub(_side_first, self.text)
        self.text = _WINDOW.sub(lambda found: " " * len(found[0]), self.text)
        pairs = list(self._pairs())
        if names.are_settings([pair.name for pair in pairs]):
            return None
        measured = [pair for pair in pairs if not pair.is_loose]
        begins = measured[0].start if measured else len(self.text)
        aside = _ASIDE.search(self.text, 0, measured[0].number.start() if measured else begins)
        if not measured:
            return None if aside else self._as_position(counters)
        if aside and aside.start() >= begins and counters and counters[0].start() < begins:
            aside = None  # as in `epoch 3 best acc 0.9 loss 0.4`, it is of one name alone
        if not aside:
            self._count_all(counters, begins)
        pairs = [p for p in pairs if not p.is_loose or (self.fields and p.start > begins)]
        loose = self._loose_words(pairs)
        if loose > _MOST_LOOSE_WORDS * (1 + len(pairs) // 3):
            return None
        side = names.side_of(self.text[:begins])
        self._add_pairs(pairs, side, "best " if aside else "")
        style: Style = "keras" if _KERAS.match(self.line) else "plain"
        if bar := _BAR_THEN_PLACE.fullmatch(self.line):
            self.fields = {f: slot for f, slot in self.fields.items() if f.role == "value"}
            self._add(Field("batch", ""), bar, 1)
            self._add(Field("total", ""), bar, 2)
            return self._shape("keras", side, "in turn")
        if any(pair.name == "train_runtime" for pair in pairs):
            style = "closing"
        title = " ".join(re.findall(r"[^\W\d_]{2,}", self.text[:begins].rpartition("INFO")[2])[-2:])
        return self._shape(style, side, "bare" if loose < 2 else "", title)

    def _as_position(self, counters: list[re.Match[str]]) -> Shape | None:
        """`Epoch 3/10` says where the run is, and `steps: 500` does not."""
        if len(re.findall(r"[^\W\d_]{2,}", self.text)) <= _MOST_LOOSE_WORDS:
            for counter in counters:
                if not counter["word"].lower().endswith(("s", "it", "batch")):
                    self._count(counter)
        return self._shape(
            "plain", names.side_of(self.text), "over" * bool(_OVER.search(self.text))
        )

    def _take_counters(self) -> list[re.Match[str]]:
        counters = list(_COUNTER.finditer(self.text))
        text = list(self.text)
        for found in counters:
            # In `loss after epoch 3: 0.5`, the name still reaches its number.
            is_inside = found["link"] and re.match(r" ?[:=] ?[-0-9]", self.text[found.end() :][:4])
            filler = (found["side"] or "").center(len(found[0]), " " if is_inside else "|")
            text[found.start() : found.end()] = filler
        self.text = "".join(text)
        if timm := _TIMM_EPOCH.search(self.text):
            self._add(Field("epoch", "epoch"), timm, 1)
        if terse := _TERSE.match(self.text):
            self._add(Field("step", "step"), terse, 1)
            self.text = "|" * terse.end() + self.text[terse.end() :]
        return counters

    def _count(self, counter: re.Match[str]) -> None:
        role: Literal["epoch", "batch", "step"] = "batch" if counter["batch"] else "step"
        role = "epoch" if counter["epoch"] else role
        held = next((field for field in self.fields if field.role == role), None)
        word = counter["word"].lower()
        if held and re.search("global|total|num", word) and role == "step":
            del self.fields[held]
        elif held:
            return
        self._add(Field(role, word), counter, "count")
        if counter["total"]:
            self._add(Field("epochs" if role == "epoch" else "total", ""), counter, "total")

    def _count_all(self, counters: list[re.Match[str]], begins: int) -> None:
        """Counters without a name stand before the first pair: `[3/90][20/500]`, `[20]`."""
        for counter in counters:
            self._count(counter)
        has = {field.role for field in self.fields}
        places = list(_PLACE.finditer(self.text, 0, begins))
        if places[1:] and "epoch" not in has:
            self._add(Field("epoch", "epoch"), places[0], 1)
        if places and "batch" not in has:
            self._add(Field("batch", ""), places[-1], 1)
            if places[-1][2].isdigit():
                self._add(Field("total", ""), places[-1], 2)
        elif not has and (both := _EPOCH_AND_BATCH.search(self.text, 0, begins)):
            self._add(Field("epoch", "epoch"), both, 1)
            self._add(Field("batch", "batch"), both, 2)
        elif not has and (only := _ROUND.search(self.text)) and only.end() <= begins:
            self._add(Field("step", "step"), only, only.lastindex or 1)

    def _pairs(self) -> Iterator[_Pair]:
        since = 0
        for token in _TOKEN.finditer(self.text):
            if not token["number"]:
                continue
            gap, since = max(since, token.start() - LOOKED_BACK), token.end()
            label = _LABEL.search(self.text, gap, token.start())
            if not label or not (name := names.trimmed(label["name"].split())):
                continue
            is_whole = token["number"].lstrip("+-").replace(",", "").isdigit()
            if self._is_a_value(name, label["sign"] or "", token, is_whole):
                is_loose = is_whole and not (label["sign"] or names.is_metric(name))
                is_loose &= not ("_" in name and self.text.split() == [name, token[0]])
                start = max(label.start(), self.text.rfind(name, gap, label.end("name")))
                yield _Pair(name, start, token, is_loose)

    def _is_a_value(self, name: str, sign: str, token: re.Match[str], is_whole: bool) -> bool:
        """Not a version, a row of a table, a list, a sum or a change from one value to another."""
        if re.match(r"[.,]?[0-9]|.*[0-9_]", token["unit"] or ""):
            return False
        if (_WHOLE_GOES_ON if is_whole else _GOES_ON).match(self.text, token.end()):
            return False
        if fraction := _FRACTION.match(self.text, token.end()):
            is_share = is_whole and fraction[1].isdigit()
            return names.is_metric(name) and (is_share or bool(_BOTH_SIDES.search(name)))
        if is_whole and (
            name.lower() in names.SIDES or ("," in token["number"] and names.is_metric(name))
        ):
            return False
        is_word = token["number"][-1].isalpha()
        return names.is_metric(name) or not (sign.startswith("-") or (is_word and not sign))

    def _loose_words(self, pairs: list[_Pair]) -> int:
        starts = [0, *(pair.number.end() for pair in pairs)]
        ends = [*(pair.start for pair in pairs), len(self.text)]
        between = " ".join(self.text[start:end] for start, end in zip(starts, ends, strict=True))
        return len(re.findall(r"(?<!\S)[^\W\d_]{2,}[.,]?(?!\S)", between.rpartition("INFO")[2]))

    def _add_pairs(self, pairs: list[_Pair], side: Split | None, prefix: str) -> None:
        """A side holds for the metrics after it, as in `val loss 0.4 acc 0.9`."""
        suffix = " (EMA)" if re.search(r"\bema\b", self.text[: pairs[0].start], re.I) else ""
        since, named, stems = pairs[0].start, None, set[str]()
        for name, start, number, _ in pairs:
            if between := names.side_of(self.text[since:start]):
                side, named = between, None
            own, since = names.side_of(name), number.end()
            if own:
                stems = (stems if own == named else set()) | {names.stem_of(name)}
                leads = " " in name or (own != "train" and "/" not in name)
                named = own if leads and "{" not in self.text else None
            follows = names.is_metric(name) and name.lower() not in stems and "/" not in name
            shown = name if names.is_record(name) else prefix + name
            shown = _SPELLED_OUT.get(shown, shown) if _TERSE.match(self.line) else shown
            field = Field("value", shown + suffix, None if own else (follows and named) or side)
            if field not in self.fields:
                self._spell(start, start + len(name))
                self._add_value(field, number)

    def _add_value(self, field: Field, number: re.Match[str]) -> None:
        end = number.end("number")
        fraction, mean = _FRACTION.match(self.text, end), _MEAN.match(self.text, end)
        if fraction and (both := _BOTH_SIDES.search(field.name)):
            first, second = (field.name.replace(both[0], side) for side in both.groups())
            self._add(Field("value", first), number, "number")
            self._add(Field("value", second), fraction, 1)
            return
        if fraction and "." in (fraction[2] or ""):
            self._add(field, fraction, 2)
            return
        self._add(field, number, "number", _FACTORS.get(number["unit"], 1))
        if fraction:
            self._add(field._replace(role="percent_of" if fraction[2] else "of"), fraction, 1)
        elif mean and not mean[1].isdigit() and mean[0].count("%") != 1:
            self._add(field._replace(role="mean"), mean, 1)

    def _add(self, field: Field, found: re.Match[str], group: int | str, factor: float = 1) -> None:
        start, end = found.span(group)
        first, after = bisect_left(self.runs, start), bisect_left(self.runs, end)
        if first == after:
            word = float(found[group])
            self.fields[field] = Slot(factor=_NAN if word != word else word)
        else:
            factor = _FACTORS.get(found[group][-1], factor)
            form = _DIGITS.sub("0", found[group]).rstrip("kKM").lower()
            self.fields[field] = Slot(first, form, factor)

    def _spell(self, start: int, end: int) -> None:
        if _DIGITS.search(self.text, start, end):
            self.spelled += range(bisect_left(self.runs, start), bisect_left(self.runs, end))

    def _shape(
        self, style: Style, side: Split | None = None, label: str = "", title: str = ""
    ) -> Shape | None:
        if not self.fields and style != "group":
            return None
        kind = Kind(tuple(self.fields), style, side, label, title)
        return Shape(kind, tuple(self.fields.values()), tuple(self.spelled))


def _side_first(found: re.Match[str]) -> str:
    """`Accuracy on the 10000 test images` reads as `test: Accuracy`."""
    side = next((word for word in found[2].split() if word.lower() in names.SIDES), None)
    return f"{side}: {found[1]}".rjust(len(found[0])) if side else found[0]
