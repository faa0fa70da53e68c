"""Apart from `stored`, so that telling a comparison from other runs loads no verifier."""

KINDS = ("compare", "rescore")
DOMAIN = "llm_evaluation"
