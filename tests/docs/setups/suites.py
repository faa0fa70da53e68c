from tests.docs.pages import ROOT
from tests.docs.setups._evaluations import says, write_lines

CITY = {"type": "dict", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def set_up(reader):
    question = [[{"role": "user", "content": "What is the weather in Oslo and in Rome?"}]]
    tool = {"name": "weather", "description": "The weather in a city.", "parameters": CITY}
    calls = [{"weather": {"city": [city]}} for city in ("Oslo", "Rome")]
    for path, row in {
        "BFCL_v4_parallel.json": {"question": question, "function": [tool]},
        "possible_answer/BFCL_v4_parallel.json": {"ground_truth": calls},
        "BFCL_v4_parallel_result.json": {"result": "[weather(city='Rome'), weather(city='Oslo')]"},
    }.items():
        write_lines(path, {"id": "parallel_0", **row})


def check(reader):
    says(reader, "contlab compare routing.jsonl", "1/2", "missed_abstention")
    says(reader, "contlab compare chats.jsonl", "correction_ignored")
    says(reader, "contlab compare BFCL_v4_parallel.json --preset bfcl -m file/", "1/1")
    examples = sorted(ROOT.glob("examples/datasets/*"))
    assert [reader.cli("check", each).code for each in examples] == [0, 0, 0]
