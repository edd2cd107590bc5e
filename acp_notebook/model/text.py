"""Text that grows piece by piece, and text cut to size."""

import re
from collections.abc import Iterable
from typing import Any

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Text without terminal colours and control codes."""
    return _CONTROL.sub("", text)


def cut_marker(count: int) -> str:
    return f"\n… {count:,} characters cut …\n"


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """Keep about `limit` characters, from both ends, and mark the cut."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return text[:half] + cut_marker(len(text) - 2 * half) + text[len(text) - half :]


def brief(text: str, size: int = 60) -> str:
    """The start of a text, on one line."""
    words = " ".join(plain(text[: 4 * size]).split())
    return words if len(words) <= size else words[: size - 1] + "…"


def _enough(chunks: Iterable[str], size: int) -> list[str]:
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        size -= len(chunk)
        if size <= 0:
            break
    return taken


class Text:
    """A string that is appended to in constant time. `chunks` only ever grows, unless `trim` is called."""

    __slots__ = ("_cut", "_size", "chunks")

    def __init__(self, text: str = "") -> None:
        self.chunks = [text] if text else []
        self._size = len(text)
        self._cut = 0

    def append(self, text: str) -> None:
        self.chunks.append(text)
        self._size += len(text)

    def head(self, size: int) -> str:
        return "".join(_enough(self.chunks, size))[:size]

    def tail(self, size: int) -> str:
        return "".join(reversed(_enough(reversed(self.chunks), size)))[-size:] if size else ""

    def trim(self, limit: int) -> None:
        """Past `limit`, drop the middle. Half the room is freed, so that the copying stays linear."""
        if self._size <= limit:
            return
        quarter = limit // 4
        old_marker = len(cut_marker(self._cut)) if self._cut else 0
        self._cut += self._size - 2 * quarter - old_marker
        self.chunks = [self.head(quarter), cut_marker(self._cut), self.tail(quarter)]
        self._size = sum(map(len, self.chunks))

    def __len__(self) -> int:
        return self._size

    def __str__(self) -> str:
        return "".join(self.chunks)

    def __repr__(self) -> str:
        return f"Text({shorten(str(self), 200)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and len(self) == len(other) and str(self) == str(other)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        """Records hold a `Text` as a plain string."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())
