version: 1
summary: >-
  The function's start, with no examples. A reply that finishes or repeats it must pass all the
  task's tests in 3 s. Prose around the code is left out.
source: Chen et al. 2021, https://github.com/openai/human-eval
download: hf://datasets/openai/openai_humaneval/openai_humaneval/test-*.parquet
convert: contlab.evaluation.datasets.code_tasks:humaneval
input: prompt
drop: [tests]
verifier:
  type: python_completion
  prompt: {column: prompt}
  test_source: {column: tests}
  timeout_seconds: 3
