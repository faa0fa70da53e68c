version: 1
summary: The prompt alone; a reply passes if it strictly follows all of the prompt's instructions.
source: Zhou et al. 2023, https://arxiv.org/abs/2311.07911
download: hf://datasets/google/IFEval/ifeval_input_data.jsonl
id: key
input: prompt
max_tokens: 4096
verifier:
  type: ifeval
  instruction_id_list: {column: instruction_id_list}
  kwargs: {column: kwargs}
drop: [instruction_id_list, kwargs]
