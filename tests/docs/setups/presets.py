from tests.docs.setups._evaluations import publish, says


def set_up(reader):
    publish(reader, "openai/gsm8k/main/test-0.parquet", {"question": "1 + 1?", "answer": "#### 2"})
    reader.server.respond = lambda call: "#### 2" if "1 + 1" in call.prompt else "Billing."


def check(reader):
    says(reader, "contlab compare preset:gsm8k", "1/1")
    says(reader, "contlab compare test.jsonl", "1/2", "Cobbe")
    says(reader, "contlab compare tickets.csv", "1/1")
