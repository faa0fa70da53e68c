"""Write the three texts, from a small grammar that a model wrote."""

import random
from pathlib import Path

WHO = ["the baker", "a sailor", "my sister", "the old judge", "every child", "our neighbour"]
DOES = ["paints", "carries", "forgets", "repairs", "borrows", "counts", "hides", "washes"]
WHAT = ["boat", "window", "basket", "letter", "violin", "ladder", "quilt", "box", "kettle"]
KIND = ["green", "heavy", "broken", "quiet", "narrow", "frozen", "little"]
WHEN = ["at dawn", "in winter", "after supper", "by the river", "on sundays", "just once"]

pick = random.Random(0).choice
for split, count in {"train": 300, "val": 60, "test": 60}.items():
    lines = (
        f"{pick(WHO)} {pick(DOES)} the {pick(KIND)} {pick(WHAT)} {pick(WHEN)}.\n"
        for _ in range(count)
    )
    (Path(__file__).parent / f"data/{split}.txt").write_text("".join(lines))
