"""A file or a directory as an attachment."""

import heapq
import io
import mimetypes
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..model import limits
from ..model.attachment import Attachment
from ..model.errors import UsageError

LISTED_ENTRIES = 200

_MORE_TYPES = {
    "text/markdown": ".md",
    "text/plain": ".log .toml .yaml .yml .ini .cfg .sql .r .rst .ts .jsonl .ipynb",
    "image/webp": ".webp",
    "audio/flac": ".flac",
    "audio/mp4": ".m4a",
    "audio/ogg": ".ogg",
    "audio/wav": ".wav",
}
# They come and go, and would make a recording of the listing stale.
_CACHES = ("__pycache__", ".ipynb_checkpoints", ".DS_Store")
_TEXT_ENDINGS = ("json", "xml", "javascript", "x-sh", "x-tex")
_NEVER_TEXT = ("image/", "audio/", "video/", "application/pdf")


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it leaves an unknown `~name` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def attach_path(path: Path, written: str, roots: Sequence[Path]) -> Attachment:
    """`path` and `roots` have their symlinks resolved; `written` is how the prompt named it."""
    root = next((root for root in roots if path.is_relative_to(root)), None)
    if root is None:
        raise UsageError(
            f"@{written} leads outside the workspace. Add its directory with --add-dir, "
            "or put it in backticks to send it as text."
        )
    # Windows has no relative path from one drive to another.
    label = Path(os.path.relpath(path, roots[0] if root.drive == roots[0].drive else root.parent)).as_posix()
    try:
        if path.is_dir():
            return Attachment(label=f"{label}/", content=_listing(path, label))
        if not path.is_file():
            raise UsageError(f"@{written} is a device, pipe or socket. Only files and directories can be attached.")
        with path.open("rb") as file:
            data = file.read(limits.ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read @{written}: {error.strerror}.") from None
    if len(data) > limits.ATTACHMENT_BYTES:
        raise UsageError(
            f"@{written} is over the attachment limit of {limits.ATTACHMENT_BYTES // limits.MEGABYTE} MB. "
            "Name it without the @, and the agent can read the parts that it needs."
        )
    content, mime_type = _content(data, path, written)
    return Attachment(label=label, content=content, mime_type=mime_type, path=path)


def _content(data: bytes, path: Path, written: str) -> tuple[str | bytes, str]:
    mime_type = _types().get(path.suffix.lower(), "application/octet-stream")
    says_text = mime_type.startswith("text/") or mime_type.endswith(_TEXT_ENDINGS)
    if not says_text and mime_type.startswith(_NEVER_TEXT):
        return data, mime_type
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
        if "\0" not in text:
            return text, mime_type if says_text and not mime_type.startswith(_NEVER_TEXT) else "text/plain"
        cause = "it has NUL bytes, as UTF-16 does"
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} has the byte 0x{error.object[error.start]:02x}"
    if says_text:
        raise UsageError(f"@{written} is not UTF-8 text: {cause}. Save it as UTF-8, or name it without the @.")
    return data, mime_type


@cache
def _types() -> dict[str, str]:
    """Python's own table and not the system's, so that a file has the same type on every machine."""
    more = {suffix: mime_type for mime_type, suffixes in _MORE_TYPES.items() for suffix in suffixes.split()}
    return mimetypes.MimeTypes().types_map[True] | more


def _listing(directory: Path, label: str) -> str:
    with os.scandir(directory) as entries:
        names = (
            entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries if entry.name not in _CACHES
        )
        first = heapq.nsmallest(LISTED_ENTRIES + 1, names)
    if len(first) > LISTED_ENTRIES:
        first[-1] = f"… more, past the first {LISTED_ENTRIES}"
    return "\n".join([f"The directory {label}/ holds:", *(first or ["nothing"])])
