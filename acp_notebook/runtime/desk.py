"""How the runtime reaches the person, and the thread, that started an operation."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from ..model.errors import UsageError
from ..model.items import ToolCall

T = TypeVar("T")


class Desk:
    """This base class is a desk with nobody at it."""

    cell_id = ""
    """The front end's id for the cell that started the operation."""
    execution = 0
    """Differs for each run of that cell."""
    attended = False
    """Whether there is a front end or a terminal to ask."""

    async def watching(self) -> bool:
        """Whether a page shows our buttons and forms."""
        return False

    async def read_line(self, prompt: str, *, secret: bool = False) -> str | None:
        """Ask on standard input. None if there is none."""
        return None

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
