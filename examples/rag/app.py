"""Answer questions from a handbook: find passages by their words, then ask a model."""

import csv
import json
import math
import os
import re
from pathlib import Path
from urllib.request import Request, urlopen

URL = os.environ.get("LLM_URL", "http://127.0.0.1:11434/v1")
MODEL = os.environ.get("LLM_MODEL", "smollm2")

with Path(__file__).with_name("handbook.csv").open(encoding="utf-8") as file:
    HANDBOOK = list(csv.DictReader(file))


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def retrieve(question, count=2):
    """The passages that share the rarest words with the question."""

    def score(passage):
        shared = words(question) & words(passage["text"])
        uses = (sum(word in words(each["text"]) for each in HANDBOOK) for word in shared)
        return sum(math.log(len(HANDBOOK) / each) for each in uses)

    return sorted(HANDBOOK, key=score, reverse=True)[:count]


def ask(prompt):
    body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}]}
    body |= {"temperature": 0, "max_tokens": 24}
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"{URL}/chat/completions", json.dumps(body).encode(), headers)) as sent:
        return json.load(sent)["choices"][0]["message"]["content"]


def answer(question):
    passages = retrieve(question)
    notes = "\n".join(passage["text"] for passage in passages)
    reply = ask(f"{notes}\n\nAnswer in one short sentence. {question}")
    return {"reply": reply, "contexts": passages}
