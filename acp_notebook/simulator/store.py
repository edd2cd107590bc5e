"""Stored sessions: for each, a record that is replaced whole and a log that only grows."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from acp import RequestError

from ..model.json import Json
from .options import DEFAULTS


def new_session_id() -> str:
    return f"sim-{uuid4().hex[:12]}"


@dataclass(kw_only=True)
class Record:
    id: str = field(default_factory=new_session_id)
    cwd: str = ""
    directories: list[str] = field(default_factory=list)
    title: str | None = None
    system: list[Json] = field(default_factory=list)
    options: Json = field(default_factory=DEFAULTS.copy)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, record: Record) -> None:
        self._path(record.id, ".jsonl").touch()
        draft = self._path(record.id, f".{uuid4().hex}")
        draft.write_text(json.dumps(asdict(record)))
        draft.replace(self._path(record.id, ".json"))

    def record(self, session_id: str) -> Record:
        try:
            return Record(**json.loads(self._path(session_id, ".json").read_text()))
        except FileNotFoundError:
            raise RequestError.session_not_found(session_id) from None

    def append(self, session_id: str, entry: Json) -> None:
        """Log a `prompt` as it arrives, or the `updates`, `tokens` and `cost` of its reply."""
        with self._path(session_id, ".jsonl").open("a") as log:
            # The newline comes first, so that an entry that a kill cut short spoils no other.
            log.write("\n" + json.dumps(entry))

    def log(self, session_id: str) -> list[Json]:
        entries = []
        for line in self._path(session_id, ".jsonl").read_text().splitlines():
            with suppress(ValueError):
                entries.append(json.loads(line))
        return entries

    def copy_log(self, source_id: str, target_id: str) -> None:
        shutil.copyfile(self._path(source_id, ".jsonl"), self._path(target_id, ".jsonl"))

    def delete(self, session_id: str) -> None:
        for suffix in (".json", ".jsonl"):
            self._path(session_id, suffix).unlink(missing_ok=True)

    def listing(self, cwd: str | None) -> list[Json]:
        """ACP's `SessionInfo` for each session, or for those of one directory, newest first."""
        infos = []
        for path in self._folder.glob("*.json"):
            with suppress(RequestError, FileNotFoundError):  # Another process may just have deleted it.
                record = self.record(path.stem)
                if cwd in (None, record.cwd):
                    infos.append(self._info(record))
        return sorted(infos, key=lambda info: (info["updatedAt"], info["sessionId"]), reverse=True)

    def _info(self, record: Record) -> Json:
        updated = datetime.fromtimestamp(self._path(record.id, ".jsonl").stat().st_mtime, UTC)
        return {
            "sessionId": record.id,
            "cwd": record.cwd,
            "additionalDirectories": record.directories,
            "title": record.title,
            "updatedAt": updated.isoformat(timespec="microseconds"),
        }

    def _path(self, session_id: str, suffix: str) -> Path:
        if not re.fullmatch(r"sim-[0-9a-f]{12}", session_id):
            raise RequestError.session_not_found(session_id)
        return self._folder / f"{session_id}{suffix}"
