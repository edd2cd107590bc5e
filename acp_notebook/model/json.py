"""Readers for JSON that an agent sent: a value of the wrong type reads as absent."""

from typing import Any

Json = dict[str, Any]


def as_text(value: object, default: str = "") -> str:
    return value if isinstance(value, str) else default


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> tuple[Json, ...]:
    return tuple(entry for entry in value if isinstance(entry, dict)) if isinstance(value, list) else ()


def as_int(value: object) -> int | None:
    return value if type(value) is int else None


def dig(value: object, *keys: str) -> Any:
    """Follow keys through nested objects; None if one is missing."""
    for key in keys:
        value = as_object(value).get(key)
    return value
