"""A tape on disk, and finding recordings in it. For the runtime's thread only."""

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from weakref import WeakValueDictionary

from ..model import limits
from ..model.errors import TapeError
from ..runtime.workspace import FileState, write_states
from .reader import Contents, read
from .records import ABSENT, HEADER, Edit, Key, Recording, Setup, encode

_HEADER = encode([HEADER])
_in_use: WeakValueDictionary[Path, "Tape"] = WeakValueDictionary()


def tape_at(path: Path) -> "Tape":
    """Sessions that share a file share its index, so that one's append does not make the other read it all again."""
    return _in_use.setdefault(path, Tape(path))


class Tape:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp: tuple[int, ...] = ()
        self._reset()

    @property
    def recordings(self) -> list[Recording]:
        return self._contents.recordings

    def refresh(self) -> None:
        """Read the file, if it is not as we last saw it."""
        with self._explaining("read"):
            if (stamp := self._look()) != self._stamp:
                contents = read(self.path.read_bytes() if stamp else b"", self.path.name)
                self._reset()
                self._extend(contents)
                self._stamp = stamp

    def setup(self, session: str, agent: str, model: str) -> Setup | None:
        return self._setups.get((session, agent, model))

    def by_id(self, recording_id: str | None) -> Recording | None:
        return self._by_id.get(recording_id or "")

    def find(self, key: Key, parent: str | None, *, any_parent: bool = False) -> Recording | None:
        """The newest recording of `key` that was made straight after `parent`, or failing that after any."""
        pools = [self._by_place.get((key.slot, parent), []), self._by_slot.get(key.slot, []) if any_parent else []]
        return next((found for pool in pools for found in reversed(pool) if not self.changed_files(found, key)), None)

    def changed_files(self, recording: Recording, key: Key) -> list[str]:
        """The attached files that are neither as recorded, nor as the tape's own edits went on to leave them."""
        old, new = recording.key.files, key.files
        # A mention of a file that does not exist attaches nothing.
        states = ((path, old.get(path, ABSENT), new.get(path, ABSENT)) for path in old | new)
        return [
            path for path, then, now in states if now != then and now not in self.later_states(recording, path, {then})
        ]

    def later_states(self, recording: Recording, path: str, states: set[str]) -> set[str]:
        """What becomes of a file in one of `states`, through the edits of a recording and of those that follow it."""
        reached = set()
        for editor, edit in self._edits.get(path, ()):
            continues = editor is recording or edit.before in states or edit.before in reached
            if continues and self._follows(editor, recording):
                reached |= edit.results
        return reached

    def append(self, record: Setup | Recording) -> None:
        data = record.encode() if isinstance(record, Recording) else encode([record.dump()])
        # Read back first, so that nothing is written that would make the tape unreadable.
        added = read(_HEADER + data, "The new record")
        with self._locked() as file:
            size = self._contents.size
            file.seek(max(size - 1, 0))
            data = (b"\n" * (file.read(1) != b"\n") if size else _HEADER) + data
            if size + len(data) > limits.TAPE_BYTES:
                raise self._too_large()
            file.truncate(size)
            try:
                if file.write(data) != len(data):
                    raise OSError("the disk is full")
            except OSError:
                file.truncate(size)
                raise
            added.size = size + len(data)
            self._extend(added, shift=max(self._contents.lines - 1, 0))
            self._stamp = self._look()

    def drop(self, ids: Collection[str]) -> None:
        """Remove recordings, and leave every other line as it is."""
        with self._locked() as file:
            dropped = {index for recording in self.recordings if recording.id in ids for index in recording.span}
            file.seek(0)
            kept = (line for index, line in enumerate(file.readall().splitlines(True)) if index not in dropped)
            state = FileState(b"".join(kept), self.path.stat().st_mode)
            if sys.platform == "win32":
                file.close()  # An open file cannot be replaced there.
            write_states({self.path: state})
        self.refresh()

    def _follows(self, later: Recording, earlier: Recording) -> bool:
        """Whether `later` is `earlier` or may come after it in a run. Only a chain of parents can rule that out."""
        if later.key.session != earlier.key.session or None in (later.parent, earlier.parent):
            return later.span.start >= earlier.span.start
        while later.span.start > earlier.span.start:
            parent = self.by_id(later.parent)
            if not parent or parent.span.start >= later.span.start:
                return False
            later = parent
        return later is earlier

    def _reset(self) -> None:
        self._contents = Contents()
        self._setups: dict[tuple[str, str, str], Setup] = {}
        self._by_id: dict[str, Recording] = {}
        self._by_slot: dict[str, list[Recording]] = defaultdict(list)
        self._by_place: dict[tuple[str, str | None], list[Recording]] = defaultdict(list)
        self._edits: dict[str, list[tuple[Recording, Edit]]] = defaultdict(list)

    def _extend(self, more: Contents, shift: int = 0) -> None:
        self._contents.lines, self._contents.size = more.lines + shift, more.size
        self._setups |= {(setup.setup, setup.agent, setup.model): setup for setup in more.setups}
        for recording in more.recordings:
            recording.span = range(recording.span.start + shift, recording.span.stop + shift)
            self.recordings.append(recording)
            self._by_id[recording.id] = recording
            self._by_slot[recording.key.slot].append(recording)
            self._by_place[recording.key.slot, recording.parent].append(recording)
            for edit in recording.edits:
                self._edits[edit.edit].append((recording, edit))

    def _look(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        if not self.path.is_file():
            raise OSError("it is not a regular file")
        status = self.path.stat()
        if status.st_size > limits.TAPE_BYTES:
            raise self._too_large()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _too_large(self) -> TapeError:
        size = limits.TAPE_BYTES // limits.MEGABYTE
        return TapeError(f"{self.path.name} is past the limit of {size} MB for a tape. Start a new one.")

    @contextmanager
    def _locked(self) -> Iterator[FileIO]:
        """The file, read afresh and held against other kernels."""
        with self._explaining("write"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            while True:
                with self.path.open("a+b", buffering=0) as file:
                    if sys.platform != "win32":
                        import fcntl

                        fcntl.flock(file, fcntl.LOCK_EX)
                    # Whoever held the lock may have replaced the file.
                    if os.path.samestat(os.fstat(file.fileno()), self.path.stat()):
                        self.refresh()
                        yield file
                        return

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise TapeError(f"Cannot {verb} the tape {self.path.name}: {cause}. Fix that, or name another.") from None
