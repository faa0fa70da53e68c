"""What makes large printed output quick to read must not change what is read."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contlab.training.cleaning import clean
from contlab.training.readers import printed
from contlab.training.readers.printed import chatter, places, rows, scanning
from contlab.training.readers.printed.transcript import Transcript

NUMBERS = st.from_regex(
    r"[-+]?([0-9]{1,26}(\.[0-9]{1,26})?|\.[0-9]{1,12}|[1-9](,[0-9]{3}){1,6}\.[0-9])"
    r"([eE][-+]?(0{8})?[0-9]{1,3})?",
    fullmatch=True,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(NUMBERS, min_size=1, max_size=12))
def test_a_number_of_any_form_is_read_to_the_last_bit(texts):
    log = printed.read_lines(f"step {at} loss: {text} | lr: 0.1" for at, text in enumerate(texts))
    expected = [float(text.replace(",", "")) for text in texts]
    assert repr(log.points["loss"].values.tolist()) == repr(expected)


def chatty(count):
    words = str.maketrans("0123456789", "bdghjkqvwz")
    return [f"wrote 3 of the files to {str(at).translate(words)}x" for at in range(count)]


@pytest.fixture
def learnt(monkeypatch):
    lines, learn = [], scanning.learn
    monkeypatch.setattr(scanning, "learn", lambda line: lines.append(line) or learn(line))
    monkeypatch.setattr(chatter, "_MOST_READ", 10)
    return lines


@pytest.mark.parametrize(
    ("lines", "name", "values"),
    [
        (["On the held out test set the accuracy is 0.93"], "accuracy", [0.93]),
        (["step 4 and here is the wobble 0.25", "step 5 wobble 0.5"], "wobble", [0.25, 0.5]),
        (["and here then comes the F1 0.83"], "F1", [0.83]),
        (["wobble: 0.5"], "wobble", [0.5]),
        (
            [f"wobble {n} sway 1 tilt 2 roll 3 yaw 4.5" for n in (0.5, 0.25, 1.5)],
            "wobble",
            [0.5, 0.25, 1.5],
        ),
    ],
)
def test_chatter_is_skipped_and_no_metric_with_it(learnt, lines, name, values):
    (transcript := Transcript()).feed("\n".join([*chatty(200), *lines, ""]).encode())
    log = transcript.read(name)[0]
    assert log.points[name].values.tolist() == values
    assert len(learnt) < 15
    assert "too_varied" in [note.code for note in log.reading.notes]


def test_a_little_chatter_is_read_in_full(learnt):
    log = printed.read_lines([*chatty(10), "epoch 1 loss 0.5"])
    assert (len(learnt), [note.code for note in log.reading.notes]) == (11, ["series_read"])


@pytest.mark.parametrize(("start", "codes"), [("val_loss 0.4", ["too_long"]), ("files", [])])
def test_a_metric_on_a_line_that_is_too_long_is_not_dropped_in_silence(start, codes):
    log = printed.read_lines(["epoch 1 loss 0.5", start + " size 3" * 3000])
    assert [note.code for note in log.reading.notes] == ["series_read", *codes]


CURVE = ["epoch 1 val_loss 0.3", "epoch 2 val_loss 0.2", "test accuracy: 0.9"]


@pytest.mark.parametrize("times", [1, 2])
def test_endless_kinds_of_line_do_not_push_out_a_metric(monkeypatch, times):
    monkeypatch.setattr(rows, "MAX_SERIES", 20)
    varied, transcript = (f"{line.split()[-1]}: 3\n" * times for line in chatty(200)), Transcript()
    for line in CURVE:
        transcript.feed(f"{''.join(next(varied) for _ in range(50))}{line}\n".encode())
    transcript.feed("".join(varied).encode())
    log = transcript.read()[0]
    assert log.points["val_loss"].values.tolist() == [0.3, 0.2]
    assert log.points["test accuracy"].values.tolist() == [0.9]
    assert "too_varied" in [note.code for note in log.reading.notes]


def ends_and_extremes(monkeypatch, lines, most):
    for module in (rows, places):
        monkeypatch.setattr(module, "MAX_ROWS", most)
    transcript = Transcript()
    for start in range(0, len(lines), 10_000):
        transcript.feed("".join(lines[start : start + 10_000]).encode())
    series = clean(log := transcript.read()[0])
    figures = {
        name: [*values[[0, -1]], np.nanmin(values), np.nanmax(values), np.isnan(values).any()]
        for name, (_, values) in series.items()
    }
    return figures, {note.code: note.message for note in log.reading.notes}


LAYOUTS = {
    "a NaN": lambda at, x: f"step {at} loss {'nan' if at == 777 else x}\n",
    "a last fall": lambda at, x: f"step {at} val_loss {x + 2 * (at == 24_998)}\n",
    "shares": lambda at, x: f"step {at} val accuracy: {round(x * (n := 50 + at % 97))}/{n}\n",
    "two data sets": lambda at, x: f"cat: step {at} loss {x}\ndog: step {at} loss {at % 89}\n",
    "a heading": lambda at, x: f"loss {x}\n" + f"Validation\nloss {x / 9 + 0.5}\n" * (at % 99 == 9),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_thinning_changes_no_figure(monkeypatch, layout):
    values = np.random.default_rng(0).uniform(0.3, 0.9, 25_000).round(4).tolist()
    lines = [LAYOUTS[layout](*each) for each in enumerate(values)]
    thinned, notes = ends_and_extremes(monkeypatch, lines, 20_000)
    assert thinned == ends_and_extremes(monkeypatch, lines, 10**6)[0]
    assert "are kept" in notes["thinned"]


@pytest.mark.parametrize("lines", ["loss 0.5\nValidation\nloss 0.7\n", "Test: [1/2] loss 0.7\n"])
def test_thinning_says_when_it_may_have_dropped_the_best(monkeypatch, lines):
    lines = [f"Epoch {at}\n{lines}Test: [2/2] loss 0.6\n" for at in range(1000)]
    assert "best value may be" in ends_and_extremes(monkeypatch, lines, 800)[1]["thinned"]
