"""What the reducer reports. `turn` is the turn that an event belongs to; `type` is the name that `on` takes."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from .items import Item, Message, Permission, ToolCall
from .turn import Turn

TextType = Literal["message.delta", "message.completed", "reasoning.delta", "reasoning.completed"]
ToolType = Literal["tool.start", "tool.update", "tool.end"]
PermissionType = Literal["permission.requested", "permission.resolved"]
TurnType = Literal["turn.started", "turn.completed", "turn.cancelled", "turn.failed"]
ItemType = Literal[
    "plan.updated", "notice.updated", "media.updated", "compaction.updated", "subagent.updated", "question.updated"
]
StateType = Literal[
    "usage.updated", "mode.updated", "config.updated", "commands.updated", "info.updated", "status.updated"
]

EVENT_TYPES: tuple[str, ...] = tuple(
    name for names in (TextType, ToolType, PermissionType, TurnType, ItemType, StateType) for name in get_args(names)
)


@dataclass(frozen=True, slots=True)
class TextEvent:
    """`text` is the new piece for a delta, and the whole message once it is completed."""

    type: TextType
    turn: Turn = field(repr=False)
    item: Message = field(repr=False)
    text: str


@dataclass(frozen=True, slots=True)
class ToolEvent:
    type: ToolType
    turn: Turn = field(repr=False)
    item: ToolCall


@dataclass(frozen=True, slots=True)
class PermissionEvent:
    type: PermissionType
    turn: Turn = field(repr=False)
    item: ToolCall
    permission: Permission


@dataclass(frozen=True, slots=True)
class ItemEvent:
    type: ItemType
    turn: Turn = field(repr=False)
    item: Item


@dataclass(frozen=True, slots=True)
class TurnEvent:
    type: TurnType
    turn: Turn


@dataclass(frozen=True, slots=True)
class StateEvent:
    """Something about the session changed, and `value` is what it is now."""

    type: StateType
    turn: Turn = field(repr=False)
    value: Any


ItemChange = TextEvent | ToolEvent | PermissionEvent | ItemEvent
Event = ItemChange | TurnEvent | StateEvent
