"""The live sessions of this process, by name, and which one is current."""

from dataclasses import dataclass, field

from ..model.errors import UsageError, unknown
from ..model.json import Json
from ..model.turn import Turn
from ..runtime.engine import Engine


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


def free_name(base: str, started_by: tuple[str, int] = ("", 0)) -> str:
    """`base`, or it with a number. A name is free too if an earlier run of the same cell took it."""
    cell, run = started_by
    taken = {
        name
        for name, entry in entries().items()
        if not (cell and entry.started_by[0] == cell and entry.started_by[1] != run)
    }
    names = (base, *(f"{base}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
