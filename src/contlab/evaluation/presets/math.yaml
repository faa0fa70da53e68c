version: 1
summary: A worked solution; its last box must match the answer as text, once both are normalised.
source: Hendrycks et al. 2021, https://github.com/hendrycks/math
download: hf://datasets/EleutherAI/hendrycks_math/*/test-*.parquet
convert: contlab.evaluation.datasets.layouts:math
input: problem
prompt: "{problem}\n\nWork it out step by step, then give the final answer in \\boxed{}."
examples: {split: train, reply: solution}
max_tokens: 2048
stop: ["\nProblem:", "\nWork it out step by step, then"]
verifier: {type: latex_match}
metrics:
  # Equal as mathematics, as most recent papers score it: 0.25 is \frac{1}{4}.
  equivalent: math
