"""How a user names a runtime."""

from contlab.options import BaseOptions


class RuntimeOptions(BaseOptions):
    runtime: str | None = None
    """Who does the reasoning: rules (built in and free; the default), codex, claude, or a model."""
    api_key_env: str | None = None
    """The environment variable that holds the key, if --runtime is NAME@URL."""
