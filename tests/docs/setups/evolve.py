import json
from importlib.resources import files

from tests.docs.setups._evaluations import says


def set_up(reader):
    """The model is wordy, and so fails an exact match, until it is told to use digits."""
    lines = files("contlab.evaluation.builtin").joinpath("demo.jsonl").read_text().splitlines()
    targets = {row["input"]: row["target"] for row in map(json.loads, lines)}

    def respond(call):
        if call.model == "gpt-6-luna":
            return "The answers were right but wordy.\n```\nReply with digits only.\n```"
        is_told = "digits" in call.body["messages"][0]["content"]
        target = targets[call.prompt]
        return target if is_told or int(target) % 3 == 0 else f"It is {target}."

    reader.server.respond = respond


def check(reader):
    says(reader, "contlab evolve", "Reply with digits only.", "A gain")
