name: points
command: [python, train.py, --lr, "{lr}", --weight-decay, "{weight_decay}", --seed, "{seed}"]
metric: {name: val_loss, direction: min}
timeout: 120
params:
  lr: {value: 0.005, min: 0.001, max: 0.05, scale: log}
  weight_decay: {value: 0.0, min: 0.0, max: 0.1}
  seed: {value: 0, role: seed}
