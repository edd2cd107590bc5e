"""Files inside a session's roots: where a path leads, and changing one safely."""

import codecs
import os
import stat
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..model import limits


def confine(path: str | Path, roots: Sequence[Path]) -> Path:
    """The real path, if it is inside a root. A relative one starts at the first root. Raises PermissionError."""
    if "\0" not in str(path):
        real = Path(os.path.realpath(roots[0] / path))
        if any(real.is_relative_to(root) for root in roots):
            return real
    raise PermissionError(f"{path} is outside the workspace")


@dataclass(frozen=True, slots=True)
class FileState:
    """A file's bytes, or None if it does not exist, and its permission bits."""

    data: bytes | None = field(repr=False)
    mode: int | None = field(default=None, compare=False)


def read_state(path: Path) -> FileState:
    """Raises OSError for anything but a regular file within the limit, or no file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return FileState(None)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(f"{path} is not a regular file")
    if status.st_size > limits.FILE_BYTES:
        raise OSError(f"{path} is over {limits.FILE_BYTES // limits.MEGABYTE} MB")
    return FileState(path.read_bytes(), stat.S_IMODE(status.st_mode))


def in_style_of(old: bytes | None, data: bytes) -> bytes:
    """`data`, with the line ends and byte order mark of the file that it replaces."""
    if old and b"\r\n" not in data and 2 * old.count(b"\r\n") > old.count(b"\n"):
        data = data.replace(b"\n", b"\r\n")
    if old and old.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data.removeprefix(codecs.BOM_UTF8)
    return data


def write_states(states: dict[Path, FileState]) -> None:
    """Give each file its state. All are written aside first, so a full disk changes none of them."""
    staged: dict[Path, Path] = {}
    try:
        for path, state in states.items():
            if state.data is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = path.with_name(f".{uuid.uuid4().hex}.tmp")
                staged[path].touch(0o666 if state.mode is None else 0o600, exist_ok=False)
                staged[path].write_bytes(state.data)
                if state.mode is not None:
                    staged[path].chmod(state.mode)
        for path in states:
            if path in staged:
                staged[path].replace(path)
            else:
                path.unlink(missing_ok=True)
    finally:
        for aside in staged.values():
            aside.unlink(missing_ok=True)
