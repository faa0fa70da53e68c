"""A bank as tools, and a model that follows a script."""

import json
from pathlib import Path
from textwrap import dedent

from contlab.evaluation.acting.trajectory import Trajectory
from tests.support.server import Say
from tests.support.suites import results

BANK = '''
from pathlib import Path


def deposit(state, amount: int, note: str = "none"):
    """Pay money in.

    Args:
        amount: In dollars.
    """
    with Path("ran.log").open("a") as log:
        print("deposit", amount, file=log)
    if amount < 0:
        raise ValueError("the amount is negative")
    state["balance"] += amount
    return {"balance": state["balance"]}


async def balance(state):
    """Tell the balance."""
    return state["balance"]
'''
DEPOSIT, BALANCE = ("deposit", {"amount": 5}), ("balance", {})
TASK = {
    "input": "Pay in 5.",
    "initial_state": {"balance": 10},
    "expected_calls": [{"tool": "deposit", "arguments": {"amount": 5}}],
    "expected_state": {"balance": 15},
    "target": "15",
}


def code(text=BANK, name="tools.py"):
    Path(name).write_text(dedent(text))
    return name


def tool_runs():
    return Path("ran.log").read_text().splitlines() if Path("ran.log").exists() else []


def scripted(*steps):
    """A step is a text, a `Say`, or a list of calls. The last one repeats."""

    def respond(call):
        taken = sum(message["role"] == "assistant" for message in call.body["messages"])
        step = steps[min(taken, len(steps) - 1)]
        if not isinstance(step, list):
            return step(call) if callable(step) else step
        if "tools" not in call.body:
            return "\n".join(json.dumps({"tool": n, "arguments": given}) for n, given in step)
        as_object = call.request.path.endswith("messages")
        return Say(tool_calls=[(n, given if as_object else json.dumps(given)) for n, given in step])

    return respond


def only(store):
    (result,) = results(store)
    return result


def uses(result):
    return [use for _, use in Trajectory.of(result).calls]
