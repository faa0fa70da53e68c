"""Send a support ticket to its team, and pick out the order that it is about."""

import json
import os
from urllib.request import Request, urlopen

URL = os.environ.get("LLM_URL", "http://127.0.0.1:11434/v1")
MODEL = os.environ.get("LLM_MODEL", "smollm2")
LONGEST_TICKET = 2000  # characters

FORM = {
    "type": "object",
    "properties": {
        "team": {"enum": ["billing", "delivery", "repair"]},
        "order": {"type": "integer"},
    },
    "required": ["team", "order"],
    "additionalProperties": False,
}
SOLVED = [
    ("I paid too much for order 1010.", "billing", 1010),
    ("Where is my parcel? Order 2020.", "delivery", 2020),
    ("The saddle is broken, order 3030.", "repair", 3030),
    ("The courier never came with order 4040.", "delivery", 4040),
    ("My tyre bursts and the bell does not work. It was order 5050.", "repair", 5050),
    ("Please refund the charge on my card for order 6060.", "billing", 6060),
]


def triage(ticket):
    messages = [{"role": "system", "content": "Give each ticket's team and order number as JSON."}]
    for text, team, order in SOLVED:
        messages.append({"role": "user", "content": text})
        messages.append(
            {"role": "assistant", "content": json.dumps({"team": team, "order": order})}
        )
    messages.append({"role": "user", "content": ticket[:LONGEST_TICKET]})
    form = {"type": "json_schema", "json_schema": {"name": "ticket", "schema": FORM}}
    body = {"model": MODEL, "messages": messages, "response_format": form}
    body |= {"temperature": 0, "max_tokens": 40}
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"{URL}/chat/completions", json.dumps(body).encode(), headers)) as sent:
        return json.load(sent)["choices"][0]["message"]["content"]
