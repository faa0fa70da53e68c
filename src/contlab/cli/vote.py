"""`vote` and `routing`: ballots and standings in the terminal."""

import sys
from collections.abc import Callable

from rich.panel import Panel
from rich.text import Text

from contlab.analyze import wording
from contlab.analyze.figures import Rate
from contlab.analyze.names import ShortNames
from contlab.cli.flags import flattened
from contlab.cli.output import (
    Json,
    RunRef,
    emit,
    open_lab,
    print_bytes,
    print_error,
    print_json,
    print_next,
)
from contlab.cli.report_parts import print_legend, print_warnings
from contlab.errors import InputError
from contlab.lab.workflows import VoteOptions
from contlab.preference import voting
from contlab.preference.contest import Move
from contlab.preference.results import VoteResult, result
from contlab.preference.routing import routing_labels
from contlab.preference.trust import Correction, Trust
from contlab.preference.votes import Ballot, Vote, cast_ballot, next_ballot
from contlab.terminal import err, out, plain, print_prose, print_table

_LETTERS = "abcd"
_KEYS = "a: pick A   bac: rank all   -a: eliminate A   =: tie   u: undo   q: stop"
_GRADING_KEYS = "y: pass   n: fail   u: undo   q: stop"
_WORDS: dict[str, Move] = {"=": "tie", "t": "tie", "tie": "tie", "y": "pass", "n": "fail"}


@flattened(without=("timeout",))
def vote(
    options: VoteOptions, *, grade: bool = False, again: int | None = None, json: Json = False
) -> int:
    """Pick the better of a comparison's replies with the names hidden, or have a judge pick.

    The same command goes on with an unfinished vote.

    Args:
        grade: Pass or fail each answer by itself, to check the run's judge or verifier.
        again: Vote again on the prompt with this number.
    """
    with open_lab() as store:
        opened = options.open(store, grading=grade)
        made = voting.judge(opened, options) if opened.terms.judge else None
        if made is None:
            _take_votes(opened, _undone(opened, again - 1) if again else next_ballot(opened))
        emit(made or result(opened), json, render)
    return 4 if made and made.decided < made.prompts else 0


def routing(run: RunRef, /, *, small: str, large: str, json: Json = False) -> None:
    """Print JSONL labels for a router: `small` where the cheap model won or tied, else `large`.

    Args:
        run: A scored comparison, or a vote.
        small: The cheap model.
        large: The fallback.
    """
    with open_lab() as store:
        labels = routing_labels(store, run, small, large)
        if json:
            print_json(list(labels))
        else:
            print_bytes(each.model_dump_json().encode() + b"\n" for each in labels)


def _take_votes(opened: Vote, ballot: Ballot) -> None:
    voted: list[int] = []
    while ballot.options:
        _show(opened, ballot)
        line = sys.stdin.readline()
        if not line or (typed := "".join(line.lower().replace(",", "").split())) == "q":
            return
        try:
            if typed == "u":
                ballot = _undone(opened, voted.pop() if voted else ballot.prompt)
                continue
            number = ballot.prompt
            ballot = cast_ballot(opened, number, ballot.seen, *_move(typed, ballot))
            voted += [number] * (number not in voted)
        except InputError as error:
            print_error(str(error))
            ballot = next_ballot(opened)


def _undone(opened: Vote, number: int) -> Ballot:
    return cast_ballot(opened, number, len(opened.log(number)), "undo", [])


def _move(typed: str, ballot: Ballot) -> tuple[Move, list[int]]:
    if typed in _WORDS:
        return _WORDS[typed], []
    answers = dict(zip(_LETTERS, (option.answer for option in ballot.options), strict=False))
    letters = typed.removeprefix("-")
    if not letters or not set(letters) <= answers.keys():
        raise InputError("Type one of the keys below.")
    move: Move = "eliminate" if typed != letters else "rank" if letters[1:] else "pick"
    return move, [answers[letter] for letter in letters]


def _show(opened: Vote, ballot: Ballot) -> None:
    err.rule(f"Prompt {ballot.prompt + 1} of {len(ballot.decided)}")
    err.print(plain(ballot.asked), style="bold")
    for letter, option in zip(_LETTERS.upper(), ballot.options, strict=False):
        if option.standing:
            said = str(opened.images.path(option.image)) if option.image else option.text
            title = letter + " (cut off by the token cap)" * option.truncated
            err.print(Panel(Text(plain(said)), title=title, title_align="left"))
    err.print(f"{_GRADING_KEYS if ballot.grading else _KEYS}\n> ", style="dim", end="")


def render(made: VoteResult) -> None:
    print_prose(f"Vote {made.run_id}, by {made.judge or 'you'}", "bold")
    short = print_legend([*(each.model for each in made.standings), *made.grades])
    _standings(made, short)
    rates = {"model": [*map(short, made.grades)], "you passed": [*map(_rate, made.grades.values())]}
    print_table(rates)
    if made.trust:
        _trust(made.trust, short, made.grading)
    print_warnings(made.warnings, short)
    out.print()
    print_prose(short.within(made.verdict), "bold green" if made.winner else "bold")
    if made.decided < made.prompts:
        print_next("Go on", "vote", made.run_id)
    elif made.judge and not (made.trust and made.trust.agreement):
        print_next(
            "Check the judge with your own votes", "vote", made.parent_id or "", "--sample=30"
        )
    else:
        print_next("See the comparison that it was on", "show", made.parent_id or "")


def _rate(rate: Rate) -> str:
    return f"{rate.passed}/{rate.n}, {wording.percent(rate.value)} ({wording.span(rate.interval)})"


def _standings(made: VoteResult, short: ShortNames) -> None:
    rows, pairs = made.standings, made.head_to_head
    ratings = {
        "model": [short(row.model) for row in rows],
        "rating": [f"{row.rating:.0f}" for row in rows],
        "95% interval": ["{:.0f}–{:.0f}".format(*row.interval) for row in rows],
        "won/tied/lost": [f"{row.wins}/{row.ties}/{row.losses}" for row in rows],
    }
    print_table(ratings)
    records = {
        "head to head": [f"{short(pair.a)} vs {short(pair.b)}" for pair in pairs],
        "won/tied/lost": [f"{pair.a_wins}/{pair.ties}/{pair.b_wins}" for pair in pairs],
        "p (Holm)": [wording.p_value(pair.p_holm) for pair in pairs],
    }
    print_table(records)


def _trust(trust: Trust, short: Callable[[str], str], grading: bool) -> None:
    rates = {
        "changed its mind when swapped": trust.flips,
        "chose the longer answer": trust.longer_wins,
        "you chose the longer answer": trust.longer_wins_for_you,
    }
    facts = {name: _rate(rate) for name, rate in rates.items() if rate}
    if found := trust.agreement:
        ends = "{:.2f} to {:.2f}".format(*found.interval)
        facts["agrees with you, kappa"] = f"{found.kappa:.2f} ({ends}) on {found.n}"
    print_table({"the judge": [*facts], "figure": [*facts.values()]}, text=2)
    rows = trust.corrections
    corrected = {
        "pass rate, or lead" if grading else "win rate": [
            " over ".join(map(short, filter(None, (row.a, row.b)))) for row in rows
        ],
        "judged": [wording.percent(row.judged) for row in rows],
        "corrected": [wording.percent(row.corrected) for row in rows],
        "95% interval": [wording.span(row.interval) for row in rows],
        "labels": [f"{row.labels:,}" for row in rows],
        "to settle it": list(map(_needed, rows)),
    }
    print_table(corrected)


def _needed(row: Correction) -> str:
    more = f"{row.labels_needed:,} more" if row.labels_needed else "more prompts"
    return "settled" if row.settled else more
