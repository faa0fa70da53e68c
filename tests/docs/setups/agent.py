import json

from tests.support.agent_mocks import envelope

ANSWER = "The penalty keeps the network from memorising its training points."


def set_up(reader):
    reader.server.respond = lambda _: json.dumps(envelope(message=ANSWER))


def check(reader):
    *_, by_rules, by_model = reader.ran.values()
    assert "weight_decay: 0.0 → 0.01" in by_rules.out
    assert ANSWER in by_model.out
