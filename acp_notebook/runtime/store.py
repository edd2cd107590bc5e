"""The session store: one SQLite file, private to the user, that many kernels share. docs/sessions.md has its format."""

import json
import socket
import sqlite3
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import psutil

from ..agents.home import state_dir
from ..model.errors import StoreError, UsageError, unknown
from ..model.json import Json

VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, agent TEXT NOT NULL, directory TEXT NOT NULL, notebook TEXT NOT NULL,
    title TEXT NOT NULL, turns INTEGER NOT NULL, updated REAL NOT NULL, holder TEXT NOT NULL, details TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS sessions_by_time ON sessions (updated);
CREATE TABLE IF NOT EXISTS turns (
    session TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (session, number));
PRAGMA user_version = {VERSION};
COMMIT;
"""

worker = ThreadPoolExecutor(1, "acp_notebook-store")
"""All use of the store goes through this thread: in order, off the loop, and finished before Python exits."""
_let_go: set[str] = set()
"""Sessions that this process has closed, but could not mark so, as on a full disk."""


@dataclass(frozen=True, slots=True)
class StoredSession:
    id: str
    name: str
    agent: str
    directory: str
    """The kernel's directory when the session began."""
    notebook: str
    title: str
    turns: int
    updated: float
    holder: str
    """The process that has it open, if one does."""
    details: str
    """JSON: what is needed to start the agent again."""

    @property
    def held(self) -> bool:
        """Whether a live process on this machine has it open."""
        pid = self.holder.partition(" ")[0]
        return pid.isdigit() and self.holder == process_mark(int(pid)) and self.id not in _let_go


_COLUMNS = ", ".join(field.name for field in fields(StoredSession))


def process_mark(pid: int) -> str:
    """Names a living process. Its start time tells it from a later one with the same id."""
    try:
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{pid} {process.create_time() - psutil.boot_time():.1f} {socket.gethostname()}"
    except psutil.Error:
        pass
    return ""


class Store:
    def __init__(self) -> None:
        self.path: Path = state_dir() / "sessions.sqlite"

    def check(self) -> None:
        with self._transaction() as database:
            database.execute(f"SELECT {_COLUMNS} FROM sessions LIMIT 1")

    def save(self, session: StoredSession, records: dict[int, Json]) -> None:
        """Write a session and some of its turns, by number, all or nothing."""
        with self._transaction() as database:
            row = astuple(session)
            database.execute(f"REPLACE INTO sessions ({_COLUMNS}) VALUES ({', '.join('?' * len(row))})", row)
            turns = [(session.id, number, json.dumps(record)) for number, record in records.items()]
            database.executemany("REPLACE INTO turns VALUES (?, ?, ?)", turns)

    def recent(self, limit: int) -> tuple[list[StoredSession], int]:
        """The newest sessions, and how many there are in all."""
        if not self.path.exists():
            return [], 0
        limit = min(limit, sys.maxsize)
        with self._transaction() as database:
            rows = database.execute(f"SELECT {_COLUMNS} FROM sessions ORDER BY updated DESC LIMIT ?", (limit,))
            (total,) = database.execute("SELECT count(*) FROM sessions").fetchone()
            return [StoredSession(*row) for row in rows], total

    def find(self, key: str, notebook: str, directory: str) -> StoredSession:
        """The session with that id or name, or with no key any of this notebook or directory; nearest, then newest."""
        match = (
            "id = :key OR name = :key" if key else "(notebook = :notebook AND notebook != '') OR directory = :directory"
        )
        order = "id = :key DESC, notebook = :notebook DESC, directory = :directory DESC, updated DESC"
        with self._transaction() as database:
            arguments = {"key": key, "notebook": notebook, "directory": directory}
            rows = database.execute(f"SELECT {_COLUMNS} FROM sessions WHERE {match} ORDER BY {order}", arguments)
            found = [StoredSession(*row) for row in rows]
        if free := next((session for session in found if not session.held), None):
            return free
        if key and found:
            raise UsageError(f"Session {key!r} is open in a running kernel. Stop it there first.")
        if key:
            raise unknown("session", key, [word for known in self.recent(20)[0] for word in (known.name, known.id)])
        raise UsageError(
            "There is no session to resume for this notebook or directory. `%acp sessions` lists them all."
        )

    def claim(self, session: StoredSession, holder: str) -> list[Json]:
        """Mark a session as open here, unless another kernel was quicker, and return its turns."""
        with self._transaction() as database:
            claim = "UPDATE sessions SET holder = ? WHERE id = ? AND holder = ?"
            if not database.execute(claim, (holder, session.id, session.holder)).rowcount:
                raise UsageError(f"Another kernel has just opened session {session.id}. Stop it there first.")
            _let_go.discard(session.id)
            rows = database.execute("SELECT record FROM turns WHERE session = ? ORDER BY number", (session.id,))
            return [json.loads(record) for (record,) in rows]

    def release(self, session_id: str) -> None:
        _let_go.add(session_id)
        with self._transaction() as database:
            database.execute("UPDATE sessions SET holder = '' WHERE id = ?", (session_id,))
        _let_go.discard(session_id)

    def delete(self, session_id: str) -> None:
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM turns WHERE session = ?", (session_id,))
            database.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    def damaged(self, cause: object) -> StoreError:
        return StoreError(
            f"The session store {self.path} cannot be used: {cause}. It was left as it is. "
            "Repair or move it, or start with --no-store."
        )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            # The default journal, since write-ahead logging is unsafe on the network homes of a JupyterHub.
            with closing(sqlite3.connect(self.path, timeout=30)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise self.damaged(f"its format is version {version}, from a newer acp_notebook")
                if version == 0:
                    database.executescript(_SCHEMA)
                with database:
                    yield database
        except (sqlite3.Error, OSError, ValueError) as error:
            raise self.damaged(error) from None
