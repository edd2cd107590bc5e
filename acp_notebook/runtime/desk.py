"""How the runtime reaches the person, and the thread, that started an operation."""

from collections.abc import Callable, Collection, Sequence
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from ..model.errors import UsageError
from ..model.items import ToolCall
from ..model.text import plain

T = TypeVar("T")


class Desk:
    """This base class is a desk with nobody at it."""

    cell_id = ""
    """The front end's id for the cell that started the operation."""
    execution = 0
    """Differs for each run of that cell."""
    attended = False
    """Whether there is a front end or a terminal to ask."""

    def __init__(self) -> None:
        self._caller = copy_context()

    def as_caller(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call `work` with the context variables of whoever started the operation. They tell ipykernel its cell."""
        return self._caller.copy().run(work, *arguments)

    async def watching(self) -> bool:
        """Whether a page shows our buttons and forms."""
        return False

    async def read_line(self, prompt: str, *, secret: bool = False) -> str | None:
        """Ask on standard input. None if there is none."""
        return None

    async def choose(self, heading: str, labels: Sequence[str], otherwise: str) -> int | None:
        """The index of the label picked from a numbered menu; -1 for any other reply, and None if nobody is there."""
        numbered = {str(number): label for number, label in enumerate(labels, 1)}
        menu = "".join(f"\n  {number}. {plain(label)}" for number, label in numbered.items())
        reply = await self.read_line(f"{heading}{menu}\nType a number (anything else {otherwise}): ")
        return None if reply is None else int(reply) - 1 if reply.strip() in numbered else -1

    async def say(self, text: str) -> None:
        """Print something that the person must read."""

    def progress(self, text: str) -> None:
        """Show what is taking time. It is not saved."""

    def describe(self, call: ToolCall) -> str:
        """A tool call in full, as text, for `read_line`."""
        return ""

    def open_notebooks(self) -> Collection[Path]:
        """The real paths of notebooks that a page has open, where a write would clash with unsaved work."""
        return ()

    async def run(self, work: Callable[[], T]) -> T:
        """Run `work` on the kernel's main thread."""
        raise UsageError("The kernel can only be used during a turn.")
