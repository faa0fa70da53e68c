from tests.docs.setups._evaluations import publish, says, use_tiny_models
from tests.support.eval_logs import lm_eval_log, lm_row


def set_up(reader):
    lm_eval_log("results/org__a", {"sums": [lm_row(n, exact_match=n % 2) for n in range(4)]})
    choices = {"text": ["ice", "steam"], "label": ["A", "B"]}
    row = {"id": "1", "question": "what is frozen water", "choices": choices, "answerKey": "A"}
    publish(reader, "allenai/ai2_arc/ARC-Challenge/test-0.parquet", row)
    use_tiny_models(reader, "HuggingFaceTB/SmolLM2-135M")


def check(reader):
    says(reader, "contlab import", "2/4")
    says(reader, "contlab compare", "acc_norm")
