version: 1
summary: >-
  Two turns, at each category's temperature. A judge rates each turn from 1 to 10, against a
  reference for math, reasoning and coding, and `rating` is the mean. The judge's instructions
  are not the published wording.
source: Zheng et al. 2023, https://github.com/lm-sys/FastChat/tree/main/fastchat/llm_judge
download: hf://datasets/HuggingFaceH4/mt_bench_prompts/raw/question.jsonl
id: [question_id, prompt_id, id]
join: reference_answer/gpt-4.jsonl
convert: contlab.evaluation.multi_turn.mt_bench:conversation
drop: [answer_id, model_id, tstamp]
max_tokens: 1024
rubric: >-
  You grade an AI assistant's response to a user, fairly and with no stake in the result. Weigh how
  helpful, relevant and accurate it is, and how much depth, creativity and detail it has. Give your
  reason first. Then rate it from 1, for useless, to 10, for as good as it could be.
