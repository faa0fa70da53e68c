"""Any causal model or LoRA adapter that transformers loads, on a GPU where there is one."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from contlab.errors import missing_extra

if TYPE_CHECKING:
    from contlab.models.hf.provider import HfProvider

INSTALL = "contlab installed with the [hf] extra"


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers", "peft")))


def open_hf(name: str) -> "HfProvider":
    """The model with this hub id, or in this folder. The first time, it blocks to download it."""
    if not is_installed():
        raise missing_extra(f"hf/{name}", "hf")
    from contlab.models.hf import checkpoints

    checkpoint = checkpoints.find(name)  # before the slow imports, so that a typo is told at once
    from contlab.models.hf.provider import HfProvider

    return HfProvider(checkpoint)
