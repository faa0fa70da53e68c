version: 1
summary: The subject's five dev examples, then the letter that the reply picks.
source: Hendrycks et al. 2021, https://github.com/hendrycks/test
download: hf://datasets/cais/mmlu/all/test-*.parquet
header: [question, a, b, c, d, answer]
convert: contlab.evaluation.datasets.layouts:mmlu
prompt: "{question}\n\nAnswer with the letter of the correct option."
shots: 5
examples: {split: dev, share: subject, order: first}
verifier: {type: exact, extract: mmlu}

loglikelihood:
  summary: The subject's five dev examples, then the most probable of the four letters.
  convert: contlab.evaluation.datasets.layouts:mmlu_weighed
  preamble: "The following are multiple choice questions (with answers) about {topic}.\n\n"
  prompt: "{question}\nAnswer:"
  examples: {split: dev, share: subject, order: first, inline: true}
