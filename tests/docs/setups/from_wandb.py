"""The reader's `wandb` folder: two learning rates on three seeds, with made-up curves."""

import math
import random

from tests.support.trackers import exit_record, field, items, wandb_file


def set_up(reader):
    for lr, floor in ((0.001, 0.41), (0.003, 0.40)):
        for seed in (1, 2, 3):
            level = random.Random(f"{lr} {seed}").gauss(floor, 0.01)
            rows = [{"epoch": n, "val_loss": level + math.exp(-n / 2)} for n in range(1, 21)]
            config, name = field(5, items({"lr": lr, "seed": seed})), f"lr{lr}s{seed}"
            wandb_file(rows, config, exit_record(0), path=f"wandb/run-1-{name}/run-{name}.wandb")


def check(reader):
    assert [g["n"] for g in reader.cli("table", "wandb", "--json").json["groups"]] == [3, 3]
    assert "needs_more_seeds" in reader.ran["contlab review wandb"].out
