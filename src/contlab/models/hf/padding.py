"""Texts of different lengths in one batch, and which models give the same result for them."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

_ATTENTION = {"full_attention", "sliding_attention"}


def accepts(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def hides_padding(model: Any) -> bool:
    """Its only state is attention's keys and values, at positions that it can be given.

    Padding on the left is then invisible to it. A recurrent model would read the padding.
    """
    layers = getattr(model.config.get_text_config(), "layer_types", None) or ()
    return accepts(model, "position_ids") and accepts(model, "cache") and set(layers) <= _ATTENTION


def left_padded(rows: Sequence[Sequence[int]], device: Any) -> tuple[Any, Any]:
    """The tokens, and their attention mask."""
    longest = max(map(len, rows))
    ids = [[0] * (longest - len(row)) + list(row) for row in rows]
    mask = [[0] * (longest - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device)
