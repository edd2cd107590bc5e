"""What a tape holds. A change here changes the format's version."""

import hashlib
import json
from functools import cached_property

from pydantic import BaseModel, ConfigDict, Field

from ..model.json import Json
from ..model.records import load_turn
from ..model.state import Option
from ..model.turn import Turn, Usage

VERSION = 1
HEADER = {"acp_notebook_tape": VERSION}
START = "start"
"""The parent of a run's first turn."""
ABSENT = "absent"
"""The state of a file that does not exist."""
UNKNOWN = "unknown"


def digest(data: str | bytes) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode(errors="surrogatepass")).hexdigest()[:32]


def text_state(text: str | None) -> str:
    """A file's state. Line ends and a byte order mark do not count, since editors and Git change them."""
    if text is None:
        return ABSENT
    return digest(text if "\0" in text else text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def encode(lines: list[Json]) -> bytes:
    # Half of a surrogate pair has no UTF-8, and its Python escape is its JSON escape too.
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode(errors="backslashreplace")


class Line(BaseModel):
    model_config = ConfigDict(frozen=True)

    def dump(self) -> Json:
        return self.model_dump(exclude_defaults=True)


class Setup(Line):
    """What a session said about itself when it started."""

    setup: str
    """The session's name."""
    agent: str
    model: str = ""
    name: str
    known_as: str = ""
    """The id of the catalog's agent that it turned out to be."""
    options: tuple[Option, ...] = ()


class Attached(Line):
    label: str
    state: str
    is_file: bool = False
    """Then `label` is its relative path."""


class Key(Line):
    """All that was asked."""

    session: str
    agent: str
    model: str = ""
    system: str = ""
    prompt: str
    type: Json | None = None
    attachments: tuple[Attached, ...] = ()
    repeat: int = 0

    @cached_property
    def slot(self) -> str:
        """The same for keys that differ at most in their files, which an edit may account for."""
        attached = [(entry.label, entry.state) for entry in self.attachments if not entry.is_file]
        return digest(json.dumps(self.dump() | {"attachments": attached}, sort_keys=True))

    @property
    def files(self) -> dict[str, str]:
        """The state of each attached file."""
        return {entry.label: entry.state for entry in self.attachments if entry.is_file}


class Opening(Line):
    turn: str
    """The recording's id."""
    parent: str | None
    """None for an item of `map`."""
    key: Key


class Edit(Line):
    """What the tool call with the item id `call` did to a file."""

    edit: str
    """The file's relative path."""
    call: str
    before: str
    after: str | None
    """The whole text, or None if the file was deleted."""
    left: str = ""
    """The file's state at the end of the turn, if something else had changed it by then."""

    @cached_property
    def after_state(self) -> str:
        return text_state(self.after)

    @property
    def results(self) -> set[str]:
        return {self.after_state, self.left or self.after_state}


class Closing(Line):
    end: str
    stop_reason: str
    usage: Usage = Usage()
    title: str = ""
    options: dict[str, str | bool] = Field(default_factory=dict)
    """The values that changed during the turn."""


def as_turn(items: list[Json]) -> Turn:
    """A turn with only these items. Raises ValueError if one is not an item."""
    blank = {"prompt": "", "attachments": (), "status": "completed", "stop_reason": "", "usage": Usage(), "error": ""}
    return load_turn(blank | {"items": items})


class Recording:
    """One turn. It was on the lines `span` of its tape, counted from 0."""

    def __init__(self, opening: Opening, items: list[Json], edits: list[Edit], closing: Closing) -> None:
        self.id, self.parent, self.key = opening.turn, opening.parent, opening.key
        self.items, self.edits, self.closing = items, edits, closing
        self.span = range(0)
        self._opening = opening

    def encode(self) -> bytes:
        items = [{"item": item} for item in self.items]
        return encode([self._opening.dump(), *items, *(edit.dump() for edit in self.edits), self.closing.dump()])
