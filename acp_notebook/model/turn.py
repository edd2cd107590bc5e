"""One prompt and all that came of it."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from .items import Item, Message, Permission, Plan, PlanEntry, Role, ToolCall
from .json import Json
from .masking import Masker

TurnStatus = Literal["queued", "running", "completed", "cancelled", "failed"]
ItemT = TypeVar("ItemT")


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens, context use and cost. None means that the agent did not say."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    context_used: int | None = None
    context_size: int | None = None
    cost: float | None = None
    currency: str = ""


@dataclass(repr=False)
class Turn:
    """`cancelled` is the status only if we asked; an agent that stops by itself has `completed`."""

    prompt: str = ""
    attachments: tuple[str, ...] = ()
    """A label for each thing that was attached, such as `df (DataFrame)`."""
    number: int = field(default=0, compare=False)
    status: TurnStatus = "queued"
    items: dict[str, Item] = field(default_factory=dict)
    stop_reason: str = ""
    usage: Usage = Usage()
    error: str = ""
    value: Any = field(default=None, compare=False)
    """The validated answer, if a type was asked for."""
    replayed: bool = field(default=False, compare=False)
    masker: Masker | None = field(default=None, compare=False)
    """Its session's, for whoever displays it."""
    unknown_updates: list[Json] = field(default_factory=list, compare=False)

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def text(self) -> str:
        """The agent's answer as Markdown."""
        return self._joined("agent")

    @property
    def masked_text(self) -> str:
        """The answer without its session's secrets."""
        return self.masker.mask(self.text) if self.masker else self.text

    @property
    def reasoning(self) -> str:
        return self._joined("reasoning")

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.items_of(ToolCall)

    @property
    def permissions(self) -> list[Permission]:
        return [permission for call in self.tool_calls for permission in call.permissions]

    @property
    def plan(self) -> list[PlanEntry]:
        return [entry for plan in self.items_of(Plan) for entry in plan.entries]

    def items_of(self, kind: type[ItemT]) -> list[ItemT]:
        # The copy lets other threads read while the turn streams.
        return [item for item in list(self.items.values()) if isinstance(item, kind)]

    def _joined(self, role: Role) -> str:
        return "\n\n".join(str(item.body) for item in self.items_of(Message) if item.role == role and not item.parent)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        text = self.masked_text
        return f"<Turn {self.number} {self.status}: {text[:60] + '…' * (len(text) > 60)!r}>"
