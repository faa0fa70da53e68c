from types import SimpleNamespace

import pytest

from contlab.models.calls import Request
from contlab.models.local.batching import Generation, Params

CHARACTERS = SimpleNamespace(
    vocabulary=128, context=999, end_tokens=[0], reply_text=lambda _, ids: bytes(ids).decode()
)


@pytest.mark.parametrize(
    ("prompt", "written", "kept"),
    [
        ("A:", " 4\nQ: more", " 4"),
        ("A:", "\nmore", ""),
        ("A:", "Q: is 4. Q: more", "Q: is 4. "),
        ("A:", "<think>a\nb</think>\n4\nmore", "<think>a\nb</think>\n4"),
        ("<think>\n", "a\nb</think>4\nmore", "a\nb</think>4"),
    ],
)
def test_a_stop_word_ends_the_answer_and_neither_thinking_nor_an_echo(prompt, written, kept):
    job = Generation.of(Request([]), Params(stop=["\n", "Q:"]), list(prompt.encode()), CHARACTERS)
    for token in written.encode() + b"\0":
        if not job.reply.done():
            job.write(token, 0)
    assert job.reply.result().text == kept
