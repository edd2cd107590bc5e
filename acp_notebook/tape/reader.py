"""From a tape's bytes to its records."""

import codecs
import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from ..model import limits
from ..model.errors import TapeError
from ..model.json import Json, as_int
from ..model.text import plain, shorten
from .records import HEADER, VERSION, Closing, Edit, Opening, Recording, Setup, as_turn, encode

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


@dataclass
class Contents:
    setups: list[Setup] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    lines: int = 0
    size: int = 0
    """The lines and the bytes up to the end of the last whole record. What follows was torn by a crash."""


def read(data: bytes, name: str) -> Contents:
    """Raises TapeError, naming the line, for any damage but a torn end."""
    reader, lines = _Reader(), data.splitlines(keepends=True)
    last = next((index for index in reversed(range(len(lines))) if lines[index].strip()), 0)
    offset = 0
    for index, raw in enumerate(lines):
        offset += len(raw)
        line = raw.removeprefix(codecs.BOM_UTF8).strip()
        try:
            if line and reader.take(_parse(line), index):
                reader.contents.lines, reader.contents.size = index + 1, offset
        except _NotJson as error:
            if index != last or not _is_torn(raw, line, reader.started):
                raise _damaged(name, index, str(error)) from None
        except ValueError as error:
            raise _damaged(name, index, _cause(error)) from None
        except _TooNew as error:
            raise TapeError(
                f"{name}, line {index + 1}: the tape has version {error}, and we read {VERSION}. Upgrade acp_notebook."
            ) from None
    return reader.contents


class _NotJson(ValueError):
    pass


class _TooNew(Exception):
    pass


class _Reader:
    def __init__(self) -> None:
        self.contents = Contents()
        self.started = False
        self._open: tuple[int, Opening] | None = None
        self._items: list[Json] = []
        self._item_ids: set[str] = set()
        self._edits: list[Edit] = []

    def take(self, line: Json, index: int) -> bool:
        """Whether the line ends a record."""
        # Tapes that were joined have a header each.
        if not self._open and (version := as_int(line.get(*HEADER))) and version > 0:
            if version > VERSION:
                raise _TooNew(shorten(str(version), 20))
            self.started = True
        elif not self.started:
            raise ValueError(f"this is not a tape, which starts with {json.dumps(HEADER)}")
        elif self._open:
            self._continue(line, index, *self._open)
        elif "setup" in line:
            self.contents.setups.append(Setup.model_validate(line))
        elif "turn" in line:
            self._open, self._items, self._edits = (index, Opening.model_validate(line)), [], []
            self._item_ids.clear()
        else:
            raise ValueError("a `turn` or `setup` line was expected")
        return not self._open

    def _continue(self, line: Json, index: int, first: int, opening: Opening) -> None:
        if "item" in line:
            self._item_ids.update(as_turn([line["item"]]).items)
            self._items.append(line["item"])
        elif "edit" in line:
            self._edits.append(edit := Edit.model_validate(line))
            if edit.call not in self._item_ids:
                raise ValueError("the edit names no tool call of its turn")
        elif line.get("end") == opening.turn:
            recording = Recording(opening, self._items, self._edits, Closing.model_validate(line))
            recording.span, self._open = range(first, index + 1), None
            self.contents.recordings.append(recording)
        else:
            raise ValueError(f"the turn that starts on line {first + 1} has not ended")


def _parse(line: bytes) -> Json:
    if line.startswith(_CONFLICT_MARKERS):
        raise ValueError("it is a merge-conflict marker; to keep the turns of both sides, delete the markers")
    try:
        value = json.loads(line.decode())
    except UnicodeDecodeError:
        raise _NotJson("it is not UTF-8 text") from None
    except ValueError:
        raise _NotJson("it is not JSON") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    if line.count(b"[") + line.count(b"{") > limits.TAPE_NESTING and _is_too_deep(value):
        raise ValueError("it is nested too deeply")
    return value


def _is_too_deep(value: Json) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.TAPE_NESTING):
        parents = (entry.values() if isinstance(entry, dict) else entry for entry in level)
        level = [child for parent in parents for child in parent if isinstance(child, dict | list)]
    return bool(level)


def _is_torn(raw: bytes, line: bytes, started: bool) -> bool:
    """Whether the last line is the start of one of ours. Any other file's must not be taken for that, and cut."""
    if not started:
        return encode([HEADER]).startswith(raw)
    return line.startswith(b"{") and not (line.endswith(b"}") and raw.endswith(b"\n"))


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"


def _damaged(name: str, index: int, cause: str) -> TapeError:
    return TapeError(
        f"{name}, line {index + 1}: {plain(shorten(cause, 300))}. The file was left as it is. Mend it, or name another."
    )
