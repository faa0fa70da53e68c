dataset: tasks.jsonl
models: [local/HuggingFaceTB/SmolLM2-135M-Instruct]
toolbox: tools.py
verifier: contains
max_steps: 3
max_tokens: 40
cache: true
