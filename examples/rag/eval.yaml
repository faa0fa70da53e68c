dataset: questions.csv
models: [app.py:answer]
verifier: {type: contains, case_sensitive: false}
metrics:
  recall: recall
  mrr: mrr
  # grounded: {judge: openai/MODEL, rubric: faithfulness}
concurrency: 2
