version: 1
summary: >-
  The task and its tests, after tasks 2, 3 and 4 as examples. The reply's code must pass those
  tests in 10 s. Prose around the code is left out.
source: Austin et al. 2021, https://github.com/google-research/google-research/tree/master/mbpp
download: hf://datasets/google-research-datasets/mbpp/full/test-*.parquet
convert: contlab.evaluation.datasets.code_tasks:mbpp
drop: [tests]
published: {split: test}
prompt: "You are an expert Python programmer, and here is your task: {question} \
  Your code should pass these tests:\n\n{asserts}\n[BEGIN]\n"
shots: 3
examples: {split: prompt, ids: ["2", "3", "4"], reply: solution, inline: true}
stop: ["[DONE]"]
verifier: {type: python_completion, test_source: {column: tests}}
