"""Score the weights that a run saved: python eval.py RUN_DIR [--test]"""

import json
import sys

import numpy as np
from text import examples, log_probabilities

split = "test" if "--test" in sys.argv else "val"
weights = dict(np.load(f"{sys.argv[1]}/model.npz"))
x, y = examples(f"data/{split}.txt", len(weights["embedding"]))
_, log_p = log_probabilities(weights, x)
print(json.dumps({f"{split}_loss": -log_p[np.arange(len(y)), y].mean()}))
