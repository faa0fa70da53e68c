"""A brief round of the fuzzer on every parser. benchmarks/fuzz.py runs the long one."""

import signal

import pytest

from contlab.errors import InputError
from tests.fuzz.fuzzing import HangError, Parser, attempt, replay_command, variant
from tests.fuzz.parsers import PARSERS

SEED, INPUTS = 0, 2
LIMIT = 60  # seconds; only a guard against a hang


@pytest.mark.parametrize("name", PARSERS)
def test_a_sample_is_accepted_and_changed_ones_give_no_traceback(name):
    parser, samples = PARSERS[name], PARSERS[name].samples()
    first = attempt(parser, samples[0], LIMIT)
    assert (first.refusal, first.fault) == (None, None)
    for number in range(INPUTS):
        if fault := attempt(parser, variant(samples, name, SEED, number), LIMIT).fault:
            raise AssertionError(f"See it again: {replay_command(name, SEED, number)}") from fault


def test_a_seed_gives_the_same_inputs_and_another_gives_others():
    def inputs(seed):
        samples = {name: parser.samples() for name, parser in PARSERS.items()}
        return [variant(samples[name], name, seed, n) for name in PARSERS for n in range(2)]

    assert inputs(1) == inputs(1) != inputs(2)


def outcome_of(use, limit=LIMIT):
    return attempt(Parser(use, list), {"a.txt": "a"}, limit)


def test_only_our_own_error_is_a_refusal():
    def refuse(name):
        raise InputError(name)

    assert outcome_of(refuse).fault is None
    assert isinstance(outcome_of(int).fault, ValueError)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="Windows has no such timer")
def test_a_hang_is_a_fault():
    assert isinstance(outcome_of(lambda _: [0 for _ in iter(int, 1) if _], 0.02).fault, HangError)
