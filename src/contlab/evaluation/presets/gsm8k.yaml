version: 1
summary: "Worked solution; its final number against the one after ####."
source: Cobbe et al. 2021, https://github.com/openai/grade-school-math
download: hf://datasets/openai/gsm8k/main/test-*.parquet
convert: contlab.evaluation.datasets.layouts:gsm8k
prompt: "{question}\n\nWork it out step by step, then give the final number after ####."
verifier: number
