from pathlib import Path

import pytest

from contlab.evaluation.starter.app import read_app

CLASSIFIER = """
def load_rows(path): ...

class Intents:
    def __init__(self):
        self.model = fit(load_rows("train.csv"))

    def predict(self, text):
        return self.model.predict([text])[0]
"""
LOOP = """
def clean(text): ...

def answer(question):
    return clean(question)

def talk():
    print(answer(input()))

def plot(results): ...
"""


@pytest.mark.parametrize(("source", "chosen"), [(CLASSIFIER, "Intents.predict"), (LOOP, "answer")])
def test_the_function_that_answers_is_told_from_its_helpers(source, chosen):
    Path("app.py").write_text(source)
    assert read_app(Path("app.py")).function == chosen
