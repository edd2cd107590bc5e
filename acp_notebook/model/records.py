"""Turns as plain JSON, for the store, tapes and exports. A change here changes their format versions."""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter

from .items import Item
from .json import Json
from .text import Text
from .turn import Turn

_ITEM_TYPES: dict[str, type] = {kind.__name__: kind for kind in get_args(Item)}
_EMPTY = Text()
_TURN_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Turn)}
_TURN_FIELDS = ("prompt", "attachments", "status", "stop_reason", "usage", "error")


def _plain(value: Any) -> Any:
    if isinstance(value, Text):
        return str(value)
    if isinstance(value, tuple):
        return [_plain(entry) for entry in value]
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value) if field.compare)
        return {field.name: _plain(entry) for field, entry in pairs if entry not in (field.default, _EMPTY)}
    return value


def dump_turn(turn: Turn) -> Json:
    """Fields at their defaults and the agent's `_meta` are left out."""
    items = [{"type": type(item).__name__, **_plain(item)} for item in list(turn.items.values())]
    return {**{name: _plain(getattr(turn, name)) for name in _TURN_FIELDS}, "items": items}


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def load_turn(record: Json) -> Turn:
    """The inverse of `dump_turn`. Raises ValueError if the record is not a turn."""
    try:
        turn = Turn(**{name: _adapter(_TURN_TYPES[name]).validate_python(record[name]) for name in _TURN_FIELDS})
        items = [_adapter(_ITEM_TYPES[item["type"]]).validate_python(item) for item in record["items"]]
    except (KeyError, TypeError) as error:
        raise ValueError(f"not a turn ({error!r})") from error
    turn.items = {item.id: item for item in items}
    return turn
