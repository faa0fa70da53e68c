from tests.docs.setups._evaluations import says


def check(reader):
    says(reader, "contlab compare tasks.jsonl -m stand_in.py:model --toolbox", "1/2")
    says(reader, "contlab failures", "wrong_state")
