"""`%acp tape`."""

from ..model.errors import UsageError
from ..render import Bundle
from ..runtime.engine import Engine


def report(engine: Engine, action: str | None, yes: bool) -> Bundle:
    raise UsageError("This session has no tape. Start it with --tape FILE.")
