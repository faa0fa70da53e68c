"""Lines that never come again and name no metric, such as samples of text or lists of files.

Learning a line takes as long as scanning hundreds, so past a few thousand these are skipped.
"""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from contlab.training.log import is_axis
from contlab.training.readers.printed import names

_MOST_READ = 2000
_FEWEST_WORDS = 5  # a shorter line may be a pair or a row under a name that we do not know
_REMEMBERED = 200_000
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_ASSIGNED = re.compile(rb"[:=|] *+['\"]?-?0\.0")
_TELLING = re.compile(r"epoch|step|iter|^(?:itr|updates|nan|inf|infinity)$", re.IGNORECASE)


class Chatter:
    def __init__(self) -> None:
        self.has_skipped, self._left = False, _MOST_READ
        self._seen: set[int] = set()
        self._idle_words: set[bytes] = set()

    def to_read(self, outlines: list[bytes], sizes: NDArray[np.intp]) -> list[int]:
        """The places of those to learn, among new outlines that stand for `sizes` lines each."""
        for remembered in (self._seen, self._idle_words):
            if len(remembered) > _REMEMBERED:
                remembered.clear()
        chosen, times = [], Counter(outlines)
        for at, (outline, size) in enumerate(zip(outlines, sizes.tolist(), strict=True)):
            is_once = size == times[outline] == 1 and hash(outline) not in self._seen
            if is_once and self._is_idle(outline):
                self._left -= 1
                if self._left < 0:
                    self._seen.add(hash(outline))
                    self.has_skipped = self.has_skipped or b"0" in outline
                    continue
            chosen.append(at)
        return chosen

    def _is_idle(self, outline: bytes) -> bool:
        words = outline.translate(_LETTERS).split()
        if len(words) < _FEWEST_WORDS:
            return False
        if not self._idle_words.issuperset(words):
            for word in set(words) - self._idle_words:
                if _tells(word.decode(errors="replace")):
                    return False
                self._idle_words.add(word)
        # `F1 0.83` has no word at all.
        return not (b"0.0" in outline and (b"0 0.0" in outline or _ASSIGNED.search(outline)))


def _tells(word: str) -> bool:
    return bool(
        _TELLING.search(word) or is_axis(word) or names.is_metric(word) or names.side_of(word)
    )
