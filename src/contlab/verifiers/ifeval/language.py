"""Sentences, words and languages, found with the libraries that IFEval's own scorer uses."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

_TRIALS = 7
"""The detector samples the text at random, so many times by default."""
_TRIALS_IN_DOUBT = 140
_SURE = 0.99
_CLEAR = 2 / 3
_LOADING = Lock()
"""Two threads that import NLTK at once can each find it half loaded."""


def sentences(text: str) -> list[str]:
    return list(_loaded(_sentence_tokenizer).tokenize(text))


def words(text: str) -> list[str]:
    """As the Penn Treebank splits them: DON'T is two words, and WELL-KNOWN is one."""
    tokenizer = _loaded(_word_tokenizer)
    return [word for sentence in sentences(text) for word in tokenizer.tokenize(sentence)]


def known_languages() -> list[str]:
    return sorted(_loaded(_detectors).get_lang_list())


def language_of(text: str) -> str | None:
    """The official scorer's likeliest answer, or None for a text with no letters to go by."""
    language, share = _detected(text)
    if share < _CLEAR and text.isupper():
        # The detector skips all but the first letter of a word in capitals.
        in_lower_case, share = _detected(text.lower())
        return in_lower_case if share > _SURE else language
    return language


def _detected(text: str) -> tuple[str | None, float]:
    """A language and its share of seeded trials. In doubt, enough to outweigh the seed."""
    factory = _loaded(_detectors)
    from langdetect import LangDetectException

    for trials in (_TRIALS, _TRIALS_IN_DOUBT):
        detector = factory.create()
        detector.n_trial = trials
        detector.append(text)
        try:
            share = max((each.prob for each in detector.get_probabilities()), default=0.0)
        except LangDetectException:
            return None, 1.0
        if share > _SURE:
            break
    return detector.detect(), share


def _loaded(load: Callable[[], Any]) -> Any:
    with _LOADING:
        return load()


@cache
def _sentence_tokenizer() -> Any:
    from contlab.verifiers.ifeval import punkt

    return punkt.tokenizer()


@cache
def _word_tokenizer() -> Any:
    from nltk.tokenize import NLTKWordTokenizer

    return NLTKWordTokenizer()


@cache
def _detectors() -> Any:
    from langdetect import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory
