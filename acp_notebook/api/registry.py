"""The live sessions of this process, by name, and which one is current."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..model.errors import UsageError, unknown
from ..model.json import Json
from ..model.turn import Turn
from ..runtime.engine import Engine
from ..runtime.options import Options


@dataclass(eq=False)
class Entry:
    engine: Engine
    started_by: tuple[str, int] = ("", 0)
    """The cell, and the run of it."""
    resumed_with: Json | None = None
    """The options that `resume` was given, if that began it."""
    leases: list[object] = field(default_factory=list)
    """One for each open handle."""
    last_map: list[Turn] = field(default_factory=list)


# Ordered by use, so the last is current.
_entries: dict[str, Entry] = {}
_reserved: list[str] = []
_naming = threading.Lock()
last_tried: Options | None = None
"""Those of the latest start or resume, whether or not it succeeded."""
needs_login: Options | None = None
"""The same, if it failed for want of a login."""


def entries() -> dict[str, Entry]:
    for name in [name for name, entry in list(_entries.items()) if entry.engine.closed]:
        _entries.pop(name, None)
    return dict(_entries)


def make_current(entry: Entry) -> None:
    _entries.pop(entry.engine.options.name, None)
    _entries[entry.engine.options.name] = entry


def find(name: str | None = None) -> Entry:
    live = entries()
    if not live:
        raise UsageError(
            "No session is running. Start one with `%acp start claude-acp` or `%acp start simulator`, "
            "or continue the last with `%acp resume`."
        )
    if name and name not in live:
        raise unknown("session", name, live)
    return live[name] if name else next(reversed(live.values()))


@contextmanager
def naming(given: str, base: str, started_by: tuple[str, int] = ("", 0)) -> Iterator[str]:
    """The given name, else a free one like `base`. No other start takes it for free until the block ends."""
    with _naming:
        _reserved.append(name := given or _free_name(base, started_by))
    try:
        yield name
    finally:
        _reserved.remove(name)


def _free_name(base: str, started_by: tuple[str, int]) -> str:
    """`base`, or it with a number. A name is free too if an earlier run of the same cell took it."""
    cell, run = started_by
    taken = set(_reserved) | {
        name
        for name, entry in entries().items()
        if not (cell and entry.started_by[0] == cell and entry.started_by[1] != run)
    }
    names = (base, *(f"{base}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
