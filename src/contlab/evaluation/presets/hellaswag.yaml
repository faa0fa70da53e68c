version: 1
summary: >-
  No examples; the letter of the ending that the reply picks. Published scores mostly weigh
  the endings instead, as --scoring loglikelihood does.
source: Zellers et al. 2019, https://github.com/rowanz/hellaswag
download: hf://datasets/Rowan/hellaswag/data/validation-*.parquet
convert: contlab.evaluation.datasets.layouts:hellaswag
drop: [ind, ctx, ctx_a, ctx_b, source_id, split]
prompt: "Which ending is the most likely?\n\n{question}\n\nAnswer with the letter of the correct option."
verifier: {type: exact, extract: mmlu}

loglikelihood:
  summary: No examples; the most probable ending, as lm-eval's hellaswag, whose usual figure is acc_norm.
  convert: contlab.evaluation.datasets.layouts:hellaswag_weighed
  prompt: "{question}"
