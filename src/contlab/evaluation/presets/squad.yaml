version: 1
summary: The passage and no examples; normalised exact match against any listed answer, and token F1.
source: Rajpurkar et al. 2016 and 2018, https://github.com/rajpurkar/SQuAD-explorer
download: hf://datasets/rajpurkar/squad/plain_text/validation-*.parquet
convert: contlab.evaluation.datasets.layouts:squad
drop: [is_impossible, plausible_answers]
prompt: "Passage: {context}\n\nQuestion: {question}\n\n\
  Reply with the answer alone: the shortest span of the passage that gives it."
stop: ["\nPassage:", "\nQuestion:"]
verifier: qa
metrics: {f1: f1}

# For SQuAD 2.0.
unanswerable:
  target: unanswerable
  prompt: "Passage: {context}\n\nQuestion: {question}\n\n\
    Reply with the answer alone: the shortest span of the passage that gives it. \
    If the passage does not give it, reply: unanswerable"
