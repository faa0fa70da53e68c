import json
import sys

import pytest

from contlab.errors import InputError
from contlab.evaluation.acting.plan import Source
from contlab.evaluation.acting.python import PythonToolbox
from contlab.evaluation.acting.session import BadArgumentsError
from contlab.evaluation.acting.trajectory import NOT_JSON
from tests.support.acting import code


def toolbox(text, *names):
    code(text)
    return PythonToolbox([Source(python=f"tools.py{n}", folder="..") for n in names or [""]])


async def declared(text, *names):
    return {t["name"]: t for each in await toolbox(text, *names).listings() for t in each.tools}


FORMS = {
    "parameter": ("", "def add(state, item: str):\n    state['cart'].append(item)"),
    "global": ("", "state = {'cart': []}\ndef add(item: str):\n    state['cart'].append(item)"),
    "attributes": (
        "",
        "class Shop:\n    def __init__(self):\n        self.cart = []\n"
        "    def add(self, item: str):\n        self.cart.append(item)",
    ),
    "dataclass": (
        ":Shop",
        "from __future__ import annotations\nfrom dataclasses import dataclass\n@dataclass\n"
        "class Shop:\n    cart: list\n    async def add(self, item: str):\n"
        "        self.cart.append(item)",
    ),
    "pydantic": (
        "",
        "from pydantic import BaseModel\nclass Shop(BaseModel):\n    cart: list = []\n"
        "    def add(self, item: str):\n        self.cart.append(item)",
    ),
    "whole state": (
        ":Shop",
        "class Shop:\n    def __init__(self, state):\n        self._held = state\n"
        "    def add(self, item: str):\n        self._held['cart'].append(item)",
    ),
    "object": (
        ":shop",
        "class Shop:\n    cart = []\n    def add(self, item: str):\n"
        "        self.cart.append(item)\nshop = Shop()",
    ),
    "method": (
        ":Shop.add",
        "class Shop:\n    def __init__(self, cart):\n        self.cart = cart\n"
        "    def add(self, item: str):\n        self.cart.append(item)\n    def rob(self): ...",
    ),
    "database": (
        "",
        "import sqlite3\nclass Shop:\n    def __init__(self, cart):\n"
        "        self.db = sqlite3.connect(':memory:')\n"
        "        self.db.execute('create table cart as select ? item', cart)\n"
        "    def add(self, item: str):\n"
        "        self.db.execute('insert into cart values (?)', [item])\n"
        "    def state(self):\n"
        "        return {'cart': [i for (i,) in self.db.execute('select * from cart')]}",
    ),
    "list": (":TOOLS", "def add(state, item: str):\n    state['cart'] += [item]\nTOOLS = [add]"),
}


@pytest.mark.parametrize(("name", "text"), FORMS.values(), ids=FORMS)
async def test_attempts_that_overlap_never_share_a_state(name, text):
    box, start = toolbox(text, name), {"cart": ["tea"]}
    (listing,) = await box.listings()
    assert ([tool["name"] for tool in listing.tools], listing.keeps_state) == (["add"], True)
    assert list(listing.tools[0]["parameters"]["properties"]) == ["item"]
    async with box.session(start) as one, box.session(start) as other:
        await one.call("add", {"item": "milk"})
        await other.call("add", {"item": "jam"})
        assert await one.state() == {"cart": ["tea", "milk"]}
        assert await other.state() == {"cart": ["tea", "jam"]}
    assert start == {"cart": ["tea"]}
    assert not [name for name in sys.modules if name.endswith("_copy") and "tools" in name]


async def test_any_global_of_the_file_starts_afresh():
    box = toolbox("seen = []\ndef note():\n    seen.append(1)\n    return len(seen)")
    for _ in range(2):
        async with box.session({}) as session:
            assert await session.call("note", {}) == "1"


async def test_a_schema_comes_from_the_signature_and_the_docstring():
    tools = await declared('''
        from os.path import join
        from typing import Annotated, Literal
        from pydantic import Field

        def weather(city, state, /, unit: Literal["c", "f"] = "c", *,
                    json: Annotated[int, Field(ge=1, description="Days.")] = 1):
            """The forecast.

            :param city: Its English name.
            """
        def tax(state: str): ...
        def _private(): ...
        def main(): ...
    ''')
    assert list(tools) == ["weather", "tax"]
    assert tools["tax"]["parameters"]["required"] == ["state"]
    assert tools["weather"] == {
        "name": "weather",
        "description": "The forecast.",
        "parameters": {
            "type": "object",
            "additionalProperties": False,
            "required": ["city", "state"],
            "properties": {
                "city": {"description": "Its English name."},
                "state": {},
                "unit": {"type": "string", "enum": ["c", "f"], "default": "c"},
                "json": {"type": "integer", "minimum": 1, "default": 1, "description": "Days."},
            },
        },
    }


async def test_arguments_arrive_as_the_types_that_the_function_asks_for():
    box = toolbox("""
        from __future__ import annotations
        from datetime import date
        from enum import Enum
        from pydantic import BaseModel

        class Size(Enum):
            BIG = "big"
        class Parcel(BaseModel):
            size: Size
        def send(parcel: Parcel, on: date, /, **rest):
            return [parcel.size is Size.BIG, on.year, rest, on]
    """)
    async with box.session({}) as session:
        sent = await session.call("send", {"parcel": {"size": "big"}, "on": "2020-02-03", "x": 1})
        assert json.loads(sent) == [True, 2020, {"x": 1}, "2020-02-03"]
        with pytest.raises(BadArgumentsError, match="on: Input should be a valid date"):
            await session.call("send", {"parcel": {"size": "big"}, "on": "soon"})


async def test_an_end_state_is_plain_json_or_says_where_it_is_not():
    box = toolbox("""
        from decimal import Decimal
        import threading
        class Order:
            def __init__(self):
                self.status = "new"
        class Shop:
            def __init__(self):
                self.seen, self.orders = {"b", "a", "c"}, [Order()]
                self.lock, self.cash = threading.Lock(), Decimal("1.50")
            def add(self): ...
    """)
    async with box.session({}) as session:
        assert await session.state() == {
            "seen": ["a", "b", "c"],
            "orders": [{"status": "new"}],
            "lock": NOT_JSON,
            "cash": 1.5,
        }


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("x = 1", "", "has no tool"),
        ("def add(: ...", "", "tools.py cannot be loaded. tools.py, line 1: SyntaxError"),
        ("def add(): ...", ":ad", "Did you mean 'add'?"),
        ("import socket\ndef add(to: socket.socket): ...", "", "cannot be offered as tools"),
    ],
)
async def test_a_file_that_offers_nothing_says_why(text, name, said):
    with pytest.raises(InputError, match=said.replace("?", r"\?")):
        await declared(text, name)
