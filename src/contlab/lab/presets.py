"""List the presets: those that come with contlab, and the user's own."""

from pydantic import BaseModel

from contlab.evaluation.presets import Preset, all_presets
from contlab.options import BaseOptions


class PresetInfo(BaseModel):
    name: str
    summary: str
    source: str
    download: str | None
    """What `preset:NAME` reads."""
    shots: int
    stop: list[str]
    metrics: list[str]
    scoring: list[str]
    """The values of `--scoring` that it has a form for, its default first."""
    path: str | None
    """None for one that comes with contlab."""


def presets(options: BaseOptions) -> list[PresetInfo]:
    """List the benchmarks that `--preset` reads and `preset:NAME` downloads."""
    return [_info(each) for each in all_presets()]


def _info(preset: Preset) -> PresetInfo:
    both = ["generate", "loglikelihood"] if preset.loglikelihood else []
    return PresetInfo(
        **preset.model_dump(include={"summary", "source", "download", "shots", "stop"}),
        name=preset.name,
        metrics=list(preset.metrics),
        scoring=list(dict.fromkeys([preset.scoring, *both])),
        path=preset.path,
    )
