name: letters
command: [python, train.py, --lr, "{lr}", --seed, "{seed}", --out, "{run_dir}"]
metric: {name: val_loss, direction: min}
timeout: 30
editable: [train.py]
evaluate: [python, eval.py, "{run_dir}"]
holdout: [python, eval.py, "{run_dir}", --test]
data: [data]
hidden: [data/test.txt]
params:
  lr: {value: 0.3, min: 0.01, max: 10, scale: log}
  seed: {value: 0, role: seed}
