"""Results that another tool made, or that were exported, kept as comparisons."""
