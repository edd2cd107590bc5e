"""The host of a plain script. A kernel's host builds on it."""

import getpass
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

from ..model.events import Event
from ..model.items import ToolCall
from ..render.text import TextStream, approval_text
from ..runtime.desk import Desk
from ..runtime.engine import Engine
from ..runtime.loop import get_loop
from ..runtime.request import Request
from ..runtime.toolbox import Toolbox
from .errands import Errands
from .waiting import Waiter

T = TypeVar("T")


class CallerDesk(Desk):
    """Reaches the person through the thread that waits for `owner`, a session."""

    def __init__(self, host: "Host", owner: Engine) -> None:
        super().__init__()
        self.host = host
        self.owner = owner
        self.cell_id, self.execution, self.attended = host.cell_id(), host.execution(), host.has_stdin()

    async def read_line(self, prompt: str, *, secret: bool = False) -> str | None:
        def read() -> str | None:
            # A front end only shows a prompt for a cell that is running.
            if not self.host.errands.is_awaited(self.owner):
                return None
            try:
                return getpass.getpass(prompt) if secret else input(prompt)
            except (EOFError, NotImplementedError):
                return None

        try:
            return await self.run(read) if self.host.has_stdin() else None
        except InterruptedError:
            return ""

    async def say(self, text: str) -> None:
        if text:
            await self.run(lambda: print(text, flush=True))

    def describe(self, call: ToolCall) -> str:
        return approval_text(call, self.owner.context.masker)

    def open_notebooks(self) -> Collection[Path]:
        return self.host.open_notebooks()

    async def run(self, work: Callable[[], T]) -> T:
        return await self.host.errands.run(self.owner, work)

    def close(self) -> None:
        """Take down whatever progress was shown."""


class Stage:
    """Shows one turn. It is made and closed on the caller's thread; the rest happens on the runtime's."""

    def __init__(self, desk: CallerDesk, request: Request, *, keep: bool) -> None:
        """With `keep`, the transcript stays on display. Here that means that it is printed."""
        request.desk = desk
        self._text = TextStream(desk.owner.context.masker) if keep else None

    def on_event(self, event: Event) -> None:
        if self._text and (text := self._text.feed(event)):
            print(text, end="", flush=True)

    def detach(self) -> bool:
        """Let the turn go on after the cell has ended, if a page can show that. It then closes itself."""
        return False

    def close(self) -> None:
        pass


class Board:
    """Shows the progress of `map`."""

    def __init__(self, host: "Host", owner: Engine, total: int) -> None:
        self._desk = CallerDesk(host, owner)
        self._total, self._done = total, 0

    def start(self, request: Request, worker: Engine) -> None:
        request.desk = self._desk

    def advance(self, *, failed: bool) -> None:
        self._done += 1
        if sys.stderr and sys.stderr.isatty():
            filled = 30 * self._done // self._total
            end = "\n" * (self._done == self._total)
            print(f"\r[{'#' * filled:30}] {self._done} of {self._total}", end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        pass


class Host:
    def __init__(self) -> None:
        self.errands = Errands(self.when_idle)

    def warm(self) -> None:
        """Pay ahead, on any thread, for what the first turn would import."""

    def waiter(self) -> Waiter:
        return Waiter(self.errands, None)

    def when_idle(self, work: Callable[[], None]) -> None:
        # A script is never idle, and its only errands are questions, which go unanswered.
        get_loop().call_soon_threadsafe(self.errands.drop)

    def has_stdin(self) -> bool:
        return bool(sys.stdin and not sys.stdin.closed and sys.stdin.isatty())

    def cell_id(self) -> str:
        return ""

    def execution(self) -> int:
        """A number that differs for each run of a cell."""
        return 0

    def variables(self) -> Mapping[str, object]:
        return {}

    def open_notebooks(self) -> Collection[Path]:
        return ()

    def findings(self) -> list[tuple[str, str, str]]:
        """What `doctor` should say about the front end."""
        return []

    def toolbox(self, engine: Engine) -> Toolbox | None:
        return None

    def desk(self, owner: Engine, *, progress: bool = False) -> CallerDesk:
        return CallerDesk(self, owner)

    def stage(self, engine: Engine, request: Request, *, keep: bool) -> Stage:
        return Stage(self.desk(engine), request, keep=keep)

    def board(self, engine: Engine, total: int) -> Board:
        return Board(self, engine, total)
