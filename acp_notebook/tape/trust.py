"""Which recordings this user has made or approved. A tape can come from anyone, so it cannot say that itself."""

from contextlib import suppress
from pathlib import Path

from ..agents.home import state_dir
from .records import Recording, digest

_in_this_process: set[Path] = set()


def _mark(recording: Recording) -> Path:
    return state_dir() / "trusted-recordings" / digest(recording.encode())


def is_trusted(recording: Recording) -> bool:
    mark = _mark(recording)
    with suppress(OSError):
        return mark in _in_this_process or mark.exists()
    return False


def trust(recording: Recording, *, lasting: bool) -> None:
    _in_this_process.add(mark := _mark(recording))
    # If it cannot be written, the next kernel asks again.
    with suppress(OSError):
        if lasting:
            state_dir().mkdir(0o700, parents=True, exist_ok=True)
            mark.parent.mkdir(0o700, exist_ok=True)
            mark.touch(0o600)
