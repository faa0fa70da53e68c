"""Log-likelihoods beside lm-eval's: agreement and time, on the same model and items.

    python benchmarks/loglikelihood.py LM_EVAL MODEL ITEMS.jsonl [--adapter FOLDER]

LM_EVAL is the `lm_eval` program, from an environment of its own. A row of ITEMS is
{"question", "choices", "answer"}, with the answer's index. Both tools run in float32, as whole
commands with no cache. lm-eval runs at each batch size, and its best time counts.
"""

import argparse
import json
import sys
from pathlib import Path

from measure import contlab, cost, empty_workspace

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("lm_eval", type=lambda path: Path(path).absolute())
parser.add_argument("model")
parser.add_argument("items", type=lambda path: Path(path).resolve())
parser.add_argument("--adapter", type=lambda path: Path(path).resolve())
parser.add_argument("--provider", default="hf", choices=["hf", "local"])
parser.add_argument("--batch-sizes", nargs="+", default=["8", "32"])
args = parser.parse_args()
model = Path(args.model).resolve() if Path(args.model).is_dir() else args.model


def theirs(batch_size):
    task = {
        "task": "items",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(args.items)}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "question",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }
    Path("items.yaml").write_text(json.dumps(task))
    loading = f"pretrained={model},dtype=float32" + f",peft={args.adapter}" * bool(args.adapter)
    spent = cost(
        *(args.lm_eval, "--model", "hf", "--model_args", loading, "--device", "cpu"),
        *("--tasks", "items.yaml", "--batch_size", batch_size),
        *("--log_samples", "--output_path", f"out-{batch_size}"),
    )
    (samples,) = Path(f"out-{batch_size}").glob("**/samples_*.jsonl")
    with samples.open() as lines:
        rows = sorted(map(json.loads, lines), key=lambda row: row["doc_id"])
    return spent, rows


def ours():
    spent = contlab(
        *("compare", args.items, "-m", f"{args.provider}/{args.adapter or model}"),
        *("--scoring", "loglikelihood", "--no-cache", "--json"),
    )
    exported = contlab("export", "latest", "--format", "jsonl").output
    return spent, [json.loads(line) for line in exported.split("\n") if line]


with empty_workspace():
    spent, rows = ours()
    print(f"contlab            {spent}")
    for size in args.batch_sizes:
        their_cost, their_rows = theirs(size)
        print(f"lm-eval, batch {size:>3} {their_cost}")

pairs = [
    (row["logprobs"], [float(each[0]) for each in their["filtered_resps"]])
    for row, their in zip(rows, their_rows, strict=True)
]
same = sum(a.index(max(a)) == b.index(max(b)) for a, b in pairs)
gap = max(abs(x - y) for a, b in pairs for x, y in zip(a, b, strict=True))
print(f"Same choice on {same} of {len(pairs)} items. Largest difference: {gap:.1e}.")
for name, metric in json.loads(spent.output)["models"][0]["metrics"].items():
    if name in ("acc", "acc_norm"):
        mean = sum(row[name] for row in their_rows) / len(their_rows)
        print(f"{name}: {metric['mean']:.4f}, and in lm-eval {mean:.4f}")
sys.exit(same < 0.995 * len(pairs) or gap > 1e-3)
