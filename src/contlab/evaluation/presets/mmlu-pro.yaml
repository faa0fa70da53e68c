version: 1
summary: >-
  The category's five worked examples, then the first "answer is (X)", else "Answer: X", else
  the last lone letter. A reply with no letter fails, where the official scorer guesses.
source: Wang et al. 2024, https://github.com/TIGER-AI-Lab/MMLU-Pro
download: hf://datasets/TIGER-Lab/MMLU-Pro/data/test-*.parquet
convert: contlab.evaluation.datasets.layouts:mmlu_pro
preamble: "The following are multiple choice questions (with answers) about {category}. \
  Think step by step and then finish your answer with \"the answer is (X)\" \
  where X is the correct letter choice.\n\n\n\n"
prompt: "Question:\n{question}\nAnswer: Let's think step by step."
shots: 5
examples: {split: validation, share: category, reply: cot_content, order: first, inline: true}
max_tokens: 2048
stop: ["Question:"]
verifier: {type: exact, extract: mmlu-pro}
metrics:
  # The first step alone, by which the benchmark's earlier runs were scored.
  first_step: {type: exact, extract: {regex: '(?s)\A.*?answer is \(?([A-J])'}}
