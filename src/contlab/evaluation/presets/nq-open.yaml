version: 1
summary: No passage and no examples; SQuAD's normalised exact match against any listed answer.
source: Lee et al. 2019, https://github.com/google-research-datasets/natural-questions/tree/master/nq_open
download: hf://datasets/google-research-datasets/nq_open/nq_open/validation-*.parquet
convert: contlab.evaluation.datasets.layouts:nq_open
prompt: "Question: {question}\n\nReply with the answer alone, in as few words as possible."
stop: ["\nQuestion:", "\nQ:"]
verifier: qa
metrics: {f1: f1}
