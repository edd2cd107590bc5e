"""Something that goes to the agent beside the words of a prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment:
    """`content` is text, or the bytes of an image, a sound or another file."""

    label: str
    """What the transcript lists, such as `df (DataFrame)` or `src/load.py`."""
    content: str | bytes
    mime_type: str = "text/plain"
    path: Path | None = None
    """The absolute path, if it is a file."""
    fingerprint: Callable[[], str] | None = None
    """For a variable: a hash of all its data, which `content` only samples. It is costly, so only tapes call it."""
