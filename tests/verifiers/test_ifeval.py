import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.verifiers import SpecError, build, classify
from contlab.verifiers.ifeval.instructions import KINDS
from contlab.verifiers.ifeval.language import _detected
from tests.support.suites import results, saved

ENGLISH = "The weather is fine today and we are going to walk along the river with the children."
GERMAN = "Das Wetter ist heute schön und wir gehen mit den Kindern am Fluss spazieren."
FEWER, MORE = "less than", "at least"

# For each kind: its settings, a reply that follows it, one that does not, and what is said of that.
CASES = [
    ("keywords:existence", {"keywords": ["cat", "c++"]}, "CATS like C++", "cat", "lacks 'c++'"),
    ("keywords:frequency", {"keyword": "cat", "relation": MORE, "frequency": 2},
     "Cat, concatenate", "cat", "uses of 'cat': 1, not at least 2"),
    ("keywords:forbidden_words", {"forbidden_words": ["cat"]}, "cats", "A CAT.", "uses 'cat'"),
    ("keywords:letter_frequency", {"letter": "O", "let_relation": FEWER, "let_frequency": 2},
     "one", "Oslo", "2, not less than 2"),
    ("keywords:letter_frequency", {"letter": "#", "let_relation": MORE, "let_frequency": 2},
     "#a #b", "#abcdefghijklmnopqrstuvwxyz", "uses of '#': 1"),
    ("language:response_language", {"language": "de"}, GERMAN, ENGLISH, "as 'en', not 'de'"),
    ("language:response_language", {"language": "de"}, "1 + 2", ENGLISH, "as 'en'"),
    ("length_constraints:number_sentences", {"relation": FEWER, "num_sentences": 3},
     "Dr. Lee paid $3.50 in the U.S. market. Then\n\nshe left.", "Go. Now! Why?", "sentences: 3"),
    ("length_constraints:number_words", {"relation": MORE, "num_words": 4},
     "don't well-known", "one two three", "words: 3"),
    ("length_constraints:number_paragraphs", {"num_paragraphs": 2},
     "***\na\n***\nb\n***", "a *** *** b", "empty paragraph"),
    ("length_constraints:nth_paragraph_first_word",
     {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "Well"},
     'a\n\n"well, yes"', "a\n\n\n\nWell", "paragraph 2 starts with ''"),
    ("detectable_content:number_placeholders", {"num_placeholders": 2},
     "[a] []", "[a [b] c] [d\n]", "1, not at least 2"),
    ("detectable_content:postscript", {"postscript_marker": "P.S."}, "p. s. x", "PS x", "'P.S.'"),
    ("detectable_content:postscript", {"postscript_marker": "P.P.S"}, "P.P.S x", "P.S.", "P.P.S"),
    ("detectable_format:number_bullet_lists", {"num_bullets": 2},
     "**Title**\n * a\n- b", "* a\n* b\n---", "3, not exactly 2"),
    ("detectable_format:constrained_response", {}, "My answer is no.", "my answer is no.", "none"),
    ("detectable_format:number_highlighted_sections", {"num_highlights": 2},
     "*a* **b**", "*a* * * *b\nc*", "1, not at least 2"),
    ("detectable_format:multiple_sections", {"section_spliter": "Day", "num_sections": 2},
     "Day 1 Day2", "Day 1 DAY 2", "'Day N': 1"),
    ("detectable_format:json_format", {}, '```JSON\n{"a": NaN}\n```', 'Here: {"a": 1}', "not JSON"),
    ("detectable_format:title", {}, "x <<A>> y", "<< >>\n<<A\n>>", "no title"),
    ("combination:two_responses", {}, "a\n******\nb", "a ****** a", "same response"),
    ("combination:repeat_prompt", {"prompt_to_repeat": "Hi? "}, " hi? Yes", "So: Hi?", "start"),
    ("startend:end_checker", {"end_phrase": "Bye."}, '"so, bye."\n', "Bye. Now", "end with"),
    ("startend:quotation", {}, ' "a\nb" ', '"', 'start and end with "'),
    ("change_case:capital_word_frequency", {"capital_relation": MORE, "capital_frequency": 3},
     "I DON'T know", "a WELL-KNOWN USA", "capitals: 2"),
    ("change_case:english_capital", {}, ENGLISH.upper(), ENGLISH, "not all in capitals"),
    ("change_case:english_lowercase", {}, ENGLISH.lower(), GERMAN.lower(), "as 'de'"),
    ("punctuation:no_comma", {}, "a，b", "1,000", "commas: 1"),
]  # fmt: skip


def spec(*asked):
    kinds, settings = map(list, zip(*asked, strict=True))
    return {"type": "ifeval", "instruction_id_list": kinds, "kwargs": settings}


NO_COMMA, QUOTED = ("punctuation:no_comma", {}), ("startend:quotation", {})


def test_all_25_kinds_have_a_case():
    assert {case[0] for case in CASES} == set(KINDS) and len(KINDS) == 25


@pytest.mark.parametrize(("kind", "settings", "right", "wrong", "said"), CASES)
def test_each_kind(kind, settings, right, wrong, said):
    verifier = build(spec((kind, settings)), None)
    assert verifier.check(right).passed
    verdict = verifier.check(wrong)
    assert (verdict.passed, verdict.detail["broken"]) == (False, [kind])
    assert kind in verdict.message and said in verdict.message
    assert verifier.check(" \n").measures["instruction_loose"] == [0]


@pytest.mark.parametrize(
    ("reply", "strict", "loose", "kind"),
    [
        ('Sure, here:\n"a"\nEnjoy, friend', [0, 0], [1, 1], "format"),
        ('**"a"**', [1, 0], [1, 1], "format"),
        ('"a, b"', [0, 1], [0, 1], "partial_answer"),
        ('The answer is, I think, {"a": 1}', [0, 0], [0, 0], "wrong_answer"),
    ],
)
def test_strict_and_loose(reply, strict, loose, kind):
    verifier = build(spec(NO_COMMA, QUOTED), None)
    verdict = verifier.check(reply)
    assert verdict.measures == {
        "prompt_loose": all(loose),
        "instruction_strict": strict,
        "instruction_loose": loose,
    }
    assert (verdict.passed, classify(verifier, reply, verdict)) == (False, kind)


def test_a_doubtful_language_is_detected_alike_each_time():
    first, second = (_detected("oceanfront opulence") for _ in range(2))
    assert first == second and first[1] < 0.9


@pytest.mark.parametrize(
    ("kind", "settings", "said"),
    [
        ("punctuation:no_commas", {}, "Did you mean 'punctuation:no_comma'"),
        ("length_constraints:number_words", {"num_words": 3}, "takes relation, num_words"),
        ("length_constraints:number_words", {"num_words": 3, "relation": "over"}, "'at least'"),
        ("language:response_language", {"language": "German"}, "one of af, ar"),
        (CASES[10][0], CASES[10][1] | {"nth_paragraph": 3}, "past num_paragraphs"),
    ],
)
def test_a_setting_is_never_guessed(kind, settings, said):
    with pytest.raises(SpecError, match=said):
        build(spec((kind, settings)), None)


def test_the_columns_may_be_cells_of_json():
    cells = {key: json.dumps(value) for key, value in spec(NO_COMMA).items() if key != "type"}
    assert build({"type": "ifeval", **cells}, None) == build(spec(NO_COMMA), None)


_CHEAP = [case[:2] for case in CASES if not case[0].startswith(("language", "change_case:eng"))]


@given(st.text("ab A.*-\n[]<>\",'`\ud83d", max_size=40))
def test_what_passes_strictly_passes_loosely(reply):
    measures = build(spec(*_CHEAP), None).check(reply).measures
    assert all(map(float.__le__, measures["instruction_strict"], measures["instruction_loose"]))


def test_the_hubs_rows_are_asked_as_they_are_and_scored(cli, server, store):
    nulls = {"num_words": None, "relation": None, "keywords": None}
    counted = nulls | {"num_words": 3.0, "relation": FEWER}
    kinds = ["punctuation:no_comma", "length_constraints:number_words"]
    row = {"instruction_id_list": kinds, "kwargs": [nulls, counted]}
    dataset = saved({"key": 7, "prompt": "Hi there", **row}, {"key": 9, "prompt": "So,\nno", **row})
    server.respond = lambda call: call.prompt
    (model,) = cli("compare", dataset, "--preset", "ifeval", "-m", server.model(), "--json").json[
        "models"
    ]
    assert [(each.item_id, each.passed) for each in results(store)] == [("7", True), ("9", False)]
    assert {name: metric["mean"] for name, metric in model["metrics"].items()}.items() >= {
        "prompt_loose": 1,
        "instruction_strict": 0.75,
        "instruction_loose": 1,
    }.items()


def test_the_first_verdicts_of_a_process_may_come_from_many_threads():
    program = """
from concurrent.futures import ThreadPoolExecutor
from contlab.verifiers.ifeval.language import sentences, words
print(*map(len, ThreadPoolExecutor(8).map(lambda split: split("Go. Now"), [sentences, words] * 4)))
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout.split() == ["2", "3"] * 4, ran.stderr


def test_verify_gives_the_loose_verdict(cli):
    file = saved({"verifier": spec(NO_COMMA), "reply": "So,\nno"})
    (result,) = cli("verify", file, "--json").json["results"]
    assert (result["passed"], result["measures"]["prompt_loose"]) == (False, 1)


def test_published_verdicts(shared_data, cli, store):
    folder = shared_data / "replies/ifeval"
    replies = folder / "replies.jsonl"
    cli("compare", folder / "input_data.jsonl", "--preset", "ifeval", "-m", f"file/{replies}")
    published = map(json.loads, Path(replies).read_text().strip().split("\n"))
    assert {r.item_id: (r.passed, r.metrics["instruction_strict"]) for r in results(store)} == {
        row["id"]: (row["passed"], row["followed"]) for row in published
    }


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1. Mix well.\n2. Bake.", 4),
        ("I. Introduction", 2),
        ("Ask J. Bach at 5 p.m. today.", 1),
        ("Go to point B. It is near.", 2),
        ("We left the U.S. The trip was long.", 2),
        ("Fruit, e.g. pears.", 2),
    ],
)
def test_sentences_are_counted_as_the_official_model_counts_them(text, count):
    from contlab.verifiers.ifeval.language import sentences

    assert len(sentences(text)) == count
