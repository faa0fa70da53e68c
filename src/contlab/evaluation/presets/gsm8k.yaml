version: 1
summary: "A worked solution; the first number after ####, else its final number."
source: Cobbe et al. 2021, https://github.com/openai/grade-school-math
download: hf://datasets/openai/gsm8k/main/test-*.parquet
convert: contlab.evaluation.datasets.layouts:gsm8k
prompt: "{question}\n\nWork it out step by step, then give the final number after ####."
stop: ["\nQuestion:", "\nQ:"]
verifier: {type: numeric_tolerance, extract: gsm8k}
