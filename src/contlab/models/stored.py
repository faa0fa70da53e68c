"""Replies that were made elsewhere. A run takes them in as it starts, so nothing is asked."""

from contlab.models.calls import CallError, Model, Reply, Request

_KINDS = ("column", "file")


def stored_source(name: str) -> tuple[str, str] | None:
    """For `column/COL` and `file/PATH`: the word before the slash, and what follows it."""
    kind, _, where = name.partition("/")
    is_stored = kind.lower() in _KINDS and where and "@http" not in where
    return (kind.lower(), where) if is_stored else None


def stored_model(name: str) -> Model:
    return Model(name, _Missing(name), f"stored:{name}", group="stored", stored=True)


class _Missing:
    """Reached only for a reply that the run was not given."""

    def __init__(self, name: str) -> None:
        self._name = name

    async def complete(self, request: Request) -> Reply:
        raise CallError(f"{self._name} has no reply for this. Add it, and compare again.")

    async def close(self) -> None: ...
