"""What makes large printed output quick to read must not change what is read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contlab.training.readers import printed
from contlab.training.readers.printed import chatter, scanning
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
