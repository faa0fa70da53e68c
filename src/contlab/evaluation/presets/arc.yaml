version: 1
summary: No examples; the letter that the reply picks.
source: Clark et al. 2018, https://github.com/allenai/ARC-Solvers
download: hf://datasets/allenai/ai2_arc/ARC-Challenge/test-*.parquet
convert: contlab.evaluation.datasets.layouts:arc
prompt: "{question}\n\nAnswer with the letter of the correct option."
verifier: {type: exact, extract: mmlu}

loglikelihood:
  summary: No examples; the most probable option's text, as lm-eval's arc_challenge and arc_easy.
  convert: contlab.evaluation.datasets.layouts:arc_weighed
  prompt: "Question: {question}\nAnswer:"
