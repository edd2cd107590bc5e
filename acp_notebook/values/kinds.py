"""Telling what a value is without importing its library or running its code."""

import sys
from typing import Any

_LAZY_MODULES = ("dask.", "polars.lazyframe.", "pyspark.", "ibis.", "duckdb.", "_duckdb.", "modin.", "xarray.")
_LAZY_NAMES = ("QuerySet", "LazyObject", "LocalProxy")
_SIZED: tuple[Any, ...] = (str, bytes, bytearray, list, tuple, dict, set, frozenset)

TABLES = ("pandas.DataFrame", "pandas.Series", "polars.DataFrame", "polars.Series")
DATA = (*TABLES, "pandas.Index", "numpy.ndarray")


def is_a(value: object, *classes: type | str) -> bool:
    """Like `isinstance`, which would wake a proxy by asking for its `__class__`. A class may be a dotted name."""
    for wanted in classes:
        found: Any = wanted
        if isinstance(wanted, str):
            module, _, name = wanted.rpartition(".")
            found = getattr(sys.modules.get(module), name, ())
        if issubclass(type(value), found):
            return True
    return False


def is_lazy(value: object) -> bool:
    """Whether looking at the value, even through its repr, might consume it or start a computation."""
    return any(
        "__next__" in vars(cls) or cls.__name__.endswith(_LAZY_NAMES) or f"{cls.__module__}.".startswith(_LAZY_MODULES)
        for cls in type(value).__mro__
    )


def attributes(value: object) -> dict[str, Any]:
    """What the instance stores, in its dict and its slots. No property runs."""
    stored: dict[str, Any] = {}
    for cls in type(value).__mro__:
        for name, member in vars(cls).items():
            try:
                if name == "__dict__" and is_a(member, "types.GetSetDescriptorType", "types.MemberDescriptorType"):
                    stored |= member.__get__(value)
                elif "__slots__" in vars(cls) and is_a(member, "types.MemberDescriptorType"):
                    stored[name] = member.__get__(value)
            except AttributeError:
                continue
    return {name: entry for name, entry in stored.items() if isinstance(name, str)}


def outline(value: Any) -> str:
    """The type, with the shape or length where that is free to know."""
    name = type(value).__name__
    if is_a(value, *DATA):
        return f"{name}, shape {tuple(value.shape)}"
    for base in _SIZED:
        if is_a(value, base):
            return f"{name}, length {base.__len__(value)}"
    return name
