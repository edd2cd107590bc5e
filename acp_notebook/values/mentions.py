"""`@name` and `@path` in a prompt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..model.attachment import Attachment
from .describe import describe
from .fences import prose
from .files import attach_path

# An @ after a word or a slash is part of an address, or of the path that is being read.
_MENTION = re.compile(
    r"""(?<![\w@/\\])@(?:"(?P<double>[^"\n]++)"|'(?P<single>[^'\n]++)'|(?P<bare>(?:[^\s@]|(?<=[\w/\\])@)++))"""
)
# In `@df.columns` and `@df's` the variable is `df`; `@df/a` and `@df-a` can only be paths.
_VARIABLE = re.compile(r"\w++(?![/\\@-]\w)")
_PATH_START = re.compile(r"(?:[A-Za-z]:)?[\w./\\~@+-]*")
_TRAILING = re.compile(r"[^\w/\\]")
_LONGEST_PATH = 4096
_MOST_PUNCTUATION = 8


def attachments_for(prompt: str, namespace: Mapping[str, object], roots: Sequence[Path]) -> list[Attachment]:
    """What the prompt mentions, in order and each once. Relative paths start at `roots[0]`."""
    mentions = dict.fromkeys(
        (match[match.lastindex or 0], match["bare"] is None)
        for piece in prose(prompt)
        for match in _MENTION.finditer(piece)
    )
    roots = [Path(root).resolve() for root in roots] if mentions else []
    found: dict[str | Path, Attachment] = {}
    for text, quoted in mentions:
        written, target = _target(text, quoted, namespace, roots)
        if isinstance(target, Path) and target not in found:
            found[target] = attach_path(target, written, roots)
        elif isinstance(target, str) and target not in found:
            found[target] = describe(target, namespace[target])
    return list(found.values())


def _target(
    text: str, quoted: bool, namespace: Mapping[str, object], roots: Sequence[Path]
) -> tuple[str, str | Path | None]:
    """The longest reading of a mention that names something, with the variable's name or the resolved path."""
    for reading in [text] if quoted else _readings(text):
        if reading in namespace:
            return reading, reading
        if roots and (path := _existing(roots[0], reading)):
            return reading, path
    if not quoted and (name := _VARIABLE.match(text)) and name[0] in namespace:
        return name[0], name[0]
    return text, None


def _readings(text: str) -> Iterator[str]:
    """The text with less and less of its trailing punctuation, then its start, as in `@load.py:12` or `@load.py's`."""
    start = match[0] if (match := _PATH_START.match(text)) else ""
    for reading in dict.fromkeys((text, start)):
        for _ in range(_MOST_PUNCTUATION):
            # Punctuation alone, as in "type an @.", names no directory.
            if reading != "./" and not any(map(str.isalnum, reading)):
                break
            # Windows would find `a.py.` as `a.py`, and `df.` as a file called `df`.
            if not reading.endswith("."):
                yield reading
            if not _TRAILING.match(reading[-1]):
                break
            reading = reading[:-1]


def _existing(base: Path, written: str) -> Path | None:
    if len(written) > _LONGEST_PATH:
        return None
    try:
        path = base / (Path(written).expanduser() if written.startswith(("~/", "~\\")) else written)
        return path.resolve() if path.exists() else None
    except (OSError, RuntimeError):
        return None
