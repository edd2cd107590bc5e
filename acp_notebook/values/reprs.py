"""A repr that is bounded, masked and the same in every process."""

import dataclasses
import heapq
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from types import ModuleType, SimpleNamespace
from typing import Any

from ..model.masking import Masker
from ..model.turn import Turn
from .kinds import DATA, attributes, is_a, is_lazy, outline
from .secrets import MASK, is_secret, marks_secret, mask_text

_ITEMS = 50
_DEPTH = 5
_INNER_CHARS = 300
_LONGEST_SECRET = 4096
_ADDRESS = re.compile(r" at 0x[0-9a-f]+\b| ?0x[0-9a-f]{9,16}(?=>)", re.IGNORECASE)
_BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", deque: "[]", set: "{}", frozenset: "{}"}


def safe_repr(value: object, name: str, limit: int) -> str:
    """About `limit` characters at most. `name` is what the value is called, which may mark it as a secret."""
    return _Writer(limit).write(value, name, 0)


def clipped(text: str, limit: int, *, code: bool = False) -> str:
    """The masked start of a text. Masking comes first, or the cut could leave half of a secret."""
    head = text[: limit + _LONGEST_SECRET]
    masked = mask_text(head, code=code)
    return masked if len(masked) <= limit and len(head) == len(text) else f"{masked[:limit]}…"


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def inner_name(name: object, outer: str) -> str:
    """All that a secret holds is secret too."""
    return name if isinstance(name, str) and marks_secret(name) else outer


class _Writer:
    def __init__(self, limit: int) -> None:
        self._room = limit

    def write(self, value: Any, name: str, depth: int) -> str:
        room = self._room
        try:
            text = self._text(value, name, depth)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            text = f"<{type(value).__name__}, whose repr raised {type(error).__name__}>"
        self._room = room - len(text) - len(", ")
        return text

    def _text(self, value: Any, name: str, depth: int) -> str:
        limit = max(min(self._room, _INNER_CHARS) if depth else self._room, 20)
        kind = type(value)
        if is_a(value, str, bytes, bytearray):
            return _string(value, name, limit)
        if is_lazy(value):
            return f"<{kind.__name__}, not evaluated>"
        if is_a(value, type(os.environ)):
            return f"environ, with its values masked: {clipped(', '.join(sorted(map(os.fsdecode, value))), limit)}"
        if is_a(value, Masker):
            return MASK
        if is_a(value, Turn):
            return f"Turn({_string(value.masked_text, name, limit)})"
        if is_a(value, ModuleType):
            return f"<module {attributes(value).get('__name__')}>"
        if depth > _DEPTH:
            return repr(value) if kind in (int, float, bool, type(None)) else f"<{outline(value)}>"
        if is_a(value, "numpy.void") and value.dtype.names:
            return self.write(dict(zip(value.dtype.names, value, strict=True)), name, depth)
        if is_a(value, "numpy.generic", "numpy.ma.core.MaskedConstant", "datetime.date", "datetime.timedelta"):
            return clipped(str(value), limit)
        if is_a(value, *DATA):
            if len(value.shape) != 1 or is_a(value, "pandas.Series"):
                return f"<{outline(value)}>"
            return self._joined(f"<{outline(value)}: [", self._items(value[:_ITEMS], name, depth), len(value), "]>")
        if (fields := _fields(value)) is not None:
            entries = (f"{key}={self.write(entry, inner_name(key, name), depth + 1)}" for key, entry in fields.items())
            return self._joined(f"{kind.__name__}(", entries, len(fields), ")")
        if is_a(value, dict, *_BRACKETS):
            text = self._container(value, name, depth)
            return text if kind in (dict, list, tuple) or (kind is set and value) else f"{kind.__name__}({text})"
        return _foreign(value, name, limit)

    def _container(self, value: Any, name: str, depth: int) -> str:
        """Through the base class, since a subclass may compute its items."""
        if is_a(value, dict):
            pairs = (
                f"{self.write(key, '', depth + 1)}: {self.write(entry, inner_name(key, name), depth + 1)}"
                for key, entry in dict.items(value)
            )
            return self._joined("{", pairs, dict.__len__(value), "}")
        base = next(base for base in _BRACKETS if is_a(value, base))
        items, size = base.__iter__(value), base.__len__(value)
        if base in (set, frozenset):
            # A set's own order changes with the hash seed.
            items = heapq.nsmallest(_ITEMS, items, key=_sort_key)
        opening, closing = tuple(_BRACKETS[base])
        return self._joined(
            opening, self._items(items, name, depth), size, "," * (base is tuple and size == 1) + closing
        )

    def _items(self, items: Iterable[object], name: str, depth: int) -> Iterator[str]:
        return (self.write(item, name, depth + 1) for item in items)

    def _joined(self, opening: str, entries: Iterator[str], size: int, closing: str) -> str:
        shown = []
        for entry in islice(entries, _ITEMS):
            shown.append(entry)
            if self._room <= 0:
                break
        if size > len(shown):
            shown.append(f"… {size - len(shown):,} more")
        return opening + ", ".join(shown) + closing


def _string(value: Any, name: str, limit: int) -> str:
    head = value[: limit + _LONGEST_SECRET]
    text = str.__str__(head) if isinstance(head, str) else head.decode("latin-1")
    if is_secret(name, text):
        return MASK
    return repr(clipped(text, limit)) if isinstance(head, str) else clipped(repr(bytes(head)), limit)


def _sort_key(item: Any) -> tuple[int, Any]:
    if type(item) in (int, float):
        return 0, item
    if type(item) is tuple:
        return 1, [_sort_key(part) for part in item]
    return 2, item if type(item) is str else safe_repr(item, "", _INNER_CHARS)


def _fields(value: Any) -> dict[str, Any] | None:
    """The parts of a record, or of an object with no repr of its own. What a class hides stays hidden."""
    kind: Any = type(value)
    if is_a(value, tuple) and hasattr(kind, "_fields"):
        return dict(zip(kind._fields, tuple.__iter__(value), strict=False))
    if dataclasses.is_dataclass(kind):
        shown = {field.name for field in dataclasses.fields(kind) if field.repr}
    elif is_a(value, "pydantic.main.BaseModel"):
        shown = {key for key, field in kind.model_fields.items() if field.repr}
    elif is_a(value, SimpleNamespace) or kind.__repr__ is object.__repr__:
        shown = {key for key in attributes(value) if not key.startswith("_")}
    else:
        return None
    return {key: entry for key, entry in attributes(value).items() if key in shown}


def _foreign(value: object, name: str, limit: int) -> str:
    """The value's own repr, in which its secret attributes may stand under any label."""
    text = repr(value)[: limit + _LONGEST_SECRET]
    for key, entry in attributes(value).items():
        if type(entry) is str and is_secret(inner_name(key, name), entry):
            text = text.replace(entry, MASK)
    return clipped(without_addresses(text), limit)
