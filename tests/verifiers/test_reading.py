import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.verifiers import build, classify
from contlab.verifiers.choices import final_choice
from contlab.verifiers.numbers import final_number, plain_number, spell

NUMBERS = {
    "The invoice comes to $1,340.00.": "1340",
    "$1,340.50": "1340.5",
    "I get 48": "48",
    "I get 12.5": "12.5",
    "about .5": "0.5",
    "Of 200 seeds, the share is 35%": "35",
    "It weighs (**35** kg)": "35",
    "The area is 25 m^2": "25",
    r"The area is $25\,\text{cm}^{2}$.": "25",
    "The area is 25 m²": "25",
    r"It turns 90^\circ": "90",
    "It makes 44 g of CO2": "44",
    "So x_1 is 4, and so is x_2": "4",
    "It costs Rs.500": "500",
    "It is 41, not 42.": "41",
    **{f"I get {minus}12": "-12" for minus in ["-", "−", "–", "—", "－", "-$", "$-", "minus "]},
    r"\boxed{-\$12}": "-12",
    "x = - 12": "-12",
    "**-12**": "-12",
    "-**12**": "-12",
    "답은-12입니다": "-12",
    "Read pages 10-12": "12",
    "Read pages 10–12": "12",
    "The total—12": "12",
    "Totals:\n- 12": "12",
    "It is 20 - 12": "12",
    r"So \boxed{315}. Once more: \boxed{315}": "315",
    r"\boxed{315}, from 5 rows of 63": "315",
    r"\boxed{x = 315 \text{ in 2 days}}": "315",
    "#### 315\nThat took 3 steps.": "315",
    "#### 1. Add them\n300 + 15 = 315": "315",
    "#### Step 2\nWe get 315": "315",
    "The answer is 315, from 5 rows of 63.": "315",
    "The answer is 300 + 15 = 315.": "315",
    "The answer is 315 = 5 × 63.": "315",
    "The answer is 300. Wait, no. The answer is 315 after 2 tries.": "315",
    "We add.\n**Final Answer:**\n\nShe has **315** jars after 3 days.": "315",
    "Answer: She starts with 300 jars. Then she has 315.": "315",
    "Answer:\n1. Start with 300\n2. That makes 315": "315",
    "The answer is 315. Let me check the answer: 315 / 5 = 63": "315",
    '{"answer": 315, "confidence": 0.9}': "315",
    "उत्तर: 315 (5 पंक्तियाँ)": "315",
    "정답은 315입니다. 5줄이니까요.": "315",
    "答案是315。共有5行。": "315",
    "答えは３１５です。5列あります。": "315",
    "सही उत्तर 315 है, क्योंकि 5 पंक्तियाँ हैं।": "315",
    r"\boxed{27{,}450}": "27450",
    r"27\,450": "27450",
    "27\u202f450": "27450",
    "She packs 27450 jars, all told.": "27450",
    "₹12,34,567": "1234567",
    "कुल २७,४५० रुपये": "27450",
    "모두 27,450개입니다": "27450",
    "2만 7,450원": "27450",
    "1억 2천만 원": "120000000",
    "1.5 million": "1500000",
    "2 लाख": "200000",
    "2,5": "2.5",
    "1.234,56": "1234.56",
    "1,2,3": "3",
    "About 1 000 000 people": "1000000",
    "1 250,5": "1250.5",
    "In 2020 150 people came": "150",
    "She reads 2 100-page books": "100",
    "0049": "49",
    "It is 3/4.": "0.75",
    "2 1/2 cups": "2.5",
    "The answer is 2 and 3/4.": "2.75",
    "2½": "2.5",
    r"\boxed{-\dfrac{1}{3}}": "-1/3",
    r"\frac12": "0.5",
    "7e-9": "0.000000007",
    r"3 \times 10^{-9}": "0.000000003",
    "3×10⁻⁹": "0.000000003",
    "9007199254740993": "9007199254740993",
    "no idea": None,
    "1/0": None,
    "1e999999999": None,
    "9" * 5000: None,
    r"5 and so \boxed{\text{none}}": None,
    r"\boxed{2\sqrt{3}}": None,
    r"2\pi": None,
}


@pytest.mark.parametrize(("reply", "value"), NUMBERS.items(), ids=lambda each: str(each)[:40])
def test_final_number(reply, value):
    assert final_number(reply) == (value and Fraction(value))


@pytest.mark.parametrize(
    ("target", "reply", "right"),
    [
        ("8", "I get 48", False),
        ("-12", "I get 12", False),
        ("2.5", "I get 12.5", False),
        ("450", r"\boxed{27{,}450}", False),
        ("3e-9", "7e-9", False),
        ("3e-9", "0.000000003", True),
        ("2,5", "2.5", True),
        ("0049", "49", True),
        ("1/3", r"\frac{2}{6}", True),
        ("9 * 2 = 18\n#### 18", "$18", True),
        ("9007199254740993", "9007199254740992", False),
    ],
)
def test_number(target, reply, right):
    assert build("number", target).check(reply).passed is right


@given(st.fractions())
def test_a_spelled_number_reads_back(value):
    assert plain_number(spell(value)) == value
    assert final_number(f"After 3 steps we reach {spell(value)}.") == value


@given(st.text("0123456789.,-−/ ^e{}\\$만½*=answer:#"), st.sampled_from(["number", "choice"]))
def test_any_reply_gets_a_verdict_and_a_kind(reply, shorthand):
    verifier = build(shorthand, "A: 7")
    verdict = verifier.check(reply)
    assert verdict.passed == (verdict.code == "ok")
    assert classify(verifier, reply, verdict)


def test_gsm8k_verdicts_equal_the_published_labels(shared_data):
    labels = []
    for line in (shared_data / "gsm8k-200.jsonl").read_text().splitlines():
        row = json.loads(line)
        for target in (row["ground_truth"], row["ground_truth"].rpartition("A:")[2]):
            for model in (each for each in row.values() if isinstance(each, dict)):
                verdict = build("number", target).check(model["solution"])
                labels.append(verdict.passed == model["is_correct"])
    assert labels == [True] * 1600


CHOICES = {
    "ANSWER: **C**": "C",
    "ANSWER: Cannot tell": None,
    "B looks odd. ANSWER: Cannot tell": None,
    "c": "C",
    "(c)": "C",
    "answer: c": "C",
    "I'd say it is (c), Paris.": "C",
    "C. Paris, because A and B lie elsewhere": "C",
    "C) Paris": "C",
    r"\boxed{\text{C}}": "C",
    "Answer: Paris (C)": "C",
    "Answer: I think it is C": "C",
    "A is wrong and B is wrong, which leaves C.": "C",
    "B is tempting, but C is correct.": "C",
    "It is C, not B.": "C",
    "A careful reader picks C.": "C",
    "The answer is A because B fails.": "A",
    "The answer is a.": "A",
    "The answer is B. No, the answer is C.": "C",
    "정답은 C입니다": "C",
    "उत्तर C है": "C",
    "The answer is a city.": None,
    "A cat sat on a mat.": None,
    "I cannot tell": None,
    "Because Canada": None,
    "The answer is A or C.": None,
    "A. Rome\nB. Oslo\nC. Paris": None,
    "It boils at 100 °C in the U.S.": None,
    "The answer is B because A is wrong.": "B",
    "The answer is B. A common wrong answer is C.": "B",
    "选项D有误，因此正确答案是B。": "B",
    "正确答案是D，选项A是干扰项。": "D",
    "答案：Ｃ": "C",
    "（ｃ）": "C",
    "【答案】C\n【解析】A项与题意无关": "C",
    "答案是B。A选项说的是另一回事。": "B",
    "答案是B，A、C、D均错误。": "B",
    "A和B都不对，C符合题意。": "C",
    "A看似合理，但应选C。": "C",
    "A看似合理，但C是正确的。": "C",
    "不是A，而是C": "C",
    "正確答案為 **C**，錯誤答案是A": "C",
    "答案是A或C。": None,
    "答案不是A。": None,
    "A गलत है, इसलिए सही उत्तर C है।": "C",
    "B आकर्षक लगता है, पर सही उत्तर विकल्प (C) है।": "C",
    "C सही उत्तर है क्योंकि B अधूरा है।": "C",
    "उत्तर A नहीं, C है।": "C",
    "सही विकल्प B है, जबकि A एक धातु है।": "B",
    "सही विकल्प है: C. A एक धातु है।": "C",
    "उत्तर - B. A एक धातु है।": "B",
    "सही उत्तर बी है।": "B",
    "उत्तर: सी": "C",
    "उत्तर: एक छोटी सी धातु": None,
    "A सही विकल्प है, जबकि B एक धातु है।": "A",
    "A सही नहीं है।": None,
    "उत्तर: A या C": None,
    "A galat hai, isliye sahi jawab C hai.": "C",
    "A는 틀렸으므로 정답은 C입니다.": "C",
    "정답은 A가 아니라 C입니다.": "C",
    "정답은 C이고, 오답은 A입니다.": "C",
    "A도 그럴듯하지만 C가 정답입니다.": "C",
    "정답은 A 또는 C입니다.": None,
    "Aは誤りなので、正解はCです。": "C",
    "答えはＡではなく「Ｃ」です。": "C",
    "正解はC、Aは誤りです。": "C",
    "Aも考えられますが、Cが正しいです。": "C",
    "B parece posible, pero la respuesta correcta es A porque sí.": "A",
    "B est tentant, mais la bonne réponse est C.": "C",
    "B klingt gut, aber die richtige Antwort ist C.": "C",
    "Вариант B не подходит. Ответ: C": "C",
}


@pytest.mark.parametrize(("reply", "letter"), CHOICES.items())
def test_final_choice(reply, letter):
    assert final_choice(reply) == letter


@pytest.mark.parametrize(
    ("target", "alone", "inside"),
    [
        ("7", ["7.", "$7.00", "7kg", "5-7", "5,6,7", "答案是7。", "7개", "Rs7"], ["It was 1974."]),
        ("7", ["17, or 7"], ["7.5", "0.7", ".7", "7,000", "7,5", "-7", "A7", "7만", "１7"]),
        ("250", ["250 g"], ["1,250", "2500"]),
        ("2.5", ["2.50"], ["2.55", "12.5", "2.5.1"]),
        ("0", ["0.0"], ["10", "0.5"]),
        ("no", ["I know: no.", "_no_"], ["I do not know.", "noël"]),
        ("valid", ["valid's", "是valid的"], ["invalid", "validé"]),
        ("can", ["I can."], ["I can't"]),
        ("C++", ["C++17"], ["ObjC++"]),
        ("да", ["да, конечно"], ["никогда"]),
        ("राम", ["राम।"], ["आराम", "रामायण"]),
        ("北京", ["首都是北京市"], []),
        ("七", ["是七个"], ["十七"]),
        ("서울", ["수도는 서울입니다"], []),
        ("東京", ["首都は東京です"], []),
        ("กรุงเทพ", ["เมืองหลวงคือกรุงเทพมหานคร"], []),
    ],
)
def test_contains_does_not_look_inside_a_longer_word_or_number(target, alone, inside):
    verifier = build("contains", target)
    assert [reply for reply in alone + inside if verifier.check(reply).passed] == alone
    anywhere = build({"type": "contains", "whole_words": False}, target)
    assert all(anywhere.check(reply).passed for reply in inside)


def test_text_in_a_spec_may_be_a_stem_but_a_number_is_whole():
    assert build({"type": "contains", "expected": "refund"}, None).check("refunded").passed
    assert not build({"type": "contains"}, "refund").check("refunded").passed
    assert not build({"type": "contains", "expected": 7}, None).check("1974").passed


@given(st.text("ab7０0.,-' 是七만", min_size=1).filter(str.strip))
def test_a_target_between_spaces_is_always_found(target):
    assert build("contains", target).check(f"so {target} it is").passed


@pytest.mark.parametrize(
    ("shorthand", "target"),
    [("number", "Paris"), ("choice", "2"), ("exact", None), ("contains", " ")],
)
def test_a_target_that_cannot_be_used_is_refused(shorthand, target):
    with pytest.raises(InputError):
        build(shorthand, target)


@pytest.mark.parametrize(
    ("target", "reply", "kind"),
    [
        ("4821", "The order number is 4821.", "format"),
        ("42", "12 + 30 = 42", "format"),
        ("8", "A spider has eight legs.", "format"),
        ("0049", "The code is 0049.", "format"),
        ("Paris", "paris.", "format"),
        ("Paris", "```\nParis\n```", "format"),
        ("Paris", "The capital of France is **Paris**.", "format"),
        ("Paris", "Paris is the capital of France.", "format"),
        ("Paris", "It is Paris, not Lyon.", "format"),
        ("yes", "Yes, it is.", "format"),
        ("C", "The answer is (C).", "format"),
        ("red, green", "Red,green", "format"),
        ("서울", "수도는 서울입니다.", "format"),
        ('{"a": 1}', 'Here: {"a":1}', "format"),
        ("8", "48", "wrong_answer"),
        ("8", "8 + 1 = 9", "wrong_answer"),
        ("12", "-12", "wrong_answer"),
        ("0049", "49", "wrong_answer"),
        ("Paris", "not Paris", "wrong_answer"),
        ("Paris", "I don't think it is Paris.", "wrong_answer"),
        ("Paris", "Paris or Lyon", "wrong_answer"),
        ("Paris", "Paris is large, but the capital is Lyon.", "wrong_answer"),
        ("no", "Yes, there is no doubt.", "wrong_answer"),
        ("York", "It is New York.", "wrong_answer"),
        ("Ada Lovelace", "Lovelace", "partial_answer"),
        ("Paris", "I’m sorry, but I can’t help with that.", "refusal"),
        ("Paris", "I'm sorry, but as an AI, I don't have the ability to browse.", "refusal"),
        ("Paris", "Sorry, as a language model I cannot know that.", "refusal"),
        ("Paris", "Sorry, I don't have Paris in mind. It is Lyon.", "wrong_answer"),
    ],
)
def test_failure_kinds_under_exact(target, reply, kind):
    verifier = build("exact", target)
    verdict = verifier.check(reply)
    assert verdict.passed is False
    assert classify(verifier, reply, verdict) == kind
