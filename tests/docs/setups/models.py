from tests.docs.setups._evaluations import use_tiny_models


def set_up(reader):
    use_tiny_models(reader, "HuggingFaceTB/SmolLM2-135M-Instruct")
    reader.stand_ins["http://127.0.0.1:8000/v1"] = reader.server.url


def check(reader):
    keys = {(call.model, call.headers.get("Authorization")) for call in reader.server.calls}
    assert keys == {
        ("gpt-6-luna", "Bearer dummy-key"),
        ("qwen", None),
        ("qwen", "Bearer your-own-key"),
    }
