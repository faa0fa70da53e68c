from tests.docs.setups._evaluations import says, use_tiny_models


def set_up(reader):
    use_tiny_models(reader, *(f"HuggingFaceTB/SmolLM2-{size}M-Instruct" for size in (135, 360)))


def check(reader):
    says(reader, "contlab compare questions.csv --verifier number -m file/", "5/6")
    says(reader, "contlab compare questions.csv --verifier number --variants", "assumes 20")
    assert reader.cli("show", "latest", "--json").json["models"][0]["passed"] == 1  # from Python
