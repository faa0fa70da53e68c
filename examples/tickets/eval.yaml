dataset: tickets.csv
input: ticket
target: team,order
models: [app.py:triage]
verifier: fields
metrics:
  team: {type: label, field: team}
concurrency: 2
