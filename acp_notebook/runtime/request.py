"""A prompt on its way through a session."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from ..model.attachment import Attachment
from ..model.errors import TurnCancelled
from ..model.turn import Turn
from .desk import Desk

if TYPE_CHECKING:
    from ..values.typed import AnswerType


@dataclass(eq=False, kw_only=True)
class Request:
    turn: Turn
    """Made by the caller, so that a view can follow it from the moment that it is queued."""
    attachments: Sequence[Attachment] = ()
    answer_type: "AnswerType | None" = None
    timeout: float | None = None
    fresh: bool = False
    keep: bool = False
    independent: bool = False
    """An item of `map`: no turn comes before or after it."""
    repeat: int = 0
    """How many earlier items of its `map` have the same prompt."""
    coalesces: bool = False
    """Whether it may be sent as one prompt with its neighbours in the queue that say so too."""
    desk: Desk = field(default_factory=Desk)
    done: Future[Turn] = field(default_factory=Future)
    stopped: TurnCancelled | None = None
    """Why it was asked to stop, if it was."""


class Responder(Protocol):
    """Fills in turns: a live conversation, or a tape in front of one."""

    async def open(self) -> None:
        """Get ready for the first turn."""

    async def configure(self, key: str, wanted: str | bool) -> None:
        """Change an option of the session."""

    async def respond(self, request: Request) -> None:
        """Put the turn's items in the transcript, where it has begun and will be ended. Raises if it fails."""
