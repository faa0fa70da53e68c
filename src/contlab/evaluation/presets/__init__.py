"""Presets: how a published benchmark is read, asked and scored. Each is a YAML file."""

from contlab.evaluation.presets.catalog import all_presets, built_in, find_preset, user_folder
from contlab.evaluation.presets.format import Preset, Scoring

__all__ = ["Preset", "Scoring", "all_presets", "built_in", "find_preset", "user_folder"]
