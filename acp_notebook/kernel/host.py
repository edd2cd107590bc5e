"""The hosts for IPython in a terminal and in a Jupyter kernel."""

import asyncio
import importlib
import sys
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..host.plain import Board, CallerDesk, Host, Stage
from ..host.waiting import Waiter
from ..model.json import Json, as_text, dig
from ..model.masking import Masker
from ..model.turn import Turn
from ..render.painter import Painter, warm
from ..runtime.engine import Engine
from ..runtime.request import Request
from ..runtime.toolbox import Toolbox
from .page.extension import Extension
from .stages import CellBoard, CellStage, ProgressDesk
from .tap import Tap
from .tools.cells import Cells, HistoryCells
from .tools.toolbox import NotebookTools


class ShellHost(Host):
    """IPython in a terminal, where turns stream as text."""

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__()
        self.shell = shell
        self._history_cells = HistoryCells(shell)
        self._idle_work: list[Callable[[], None]] = []
        self._runs = 0
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def when_idle(self, work: Callable[[], None]) -> None:
        self._idle_work.append(work)

    def execution(self) -> int:
        return self._runs

    def variables(self) -> Mapping[str, object]:
        hidden = self.shell.user_ns_hidden
        return {
            name: value for name, value in dict(self.shell.user_ns).items() if hidden.get(name, hidden) is not value
        }

    def cells(self, engine: Engine) -> Cells:
        """The notebook, as the turn in progress can see and change it."""
        return self._history_cells

    def toolbox(self, engine: Engine) -> Toolbox | None:
        # The tools are reached through a Unix socket.
        offered = engine.options.kernel_tools and not engine.options.remote and sys.platform != "win32"
        return NotebookTools(engine, self.shell, self.variables, self.cells) if offered else None

    def _before_cell(self, info: object) -> None:
        self._runs += 1

    def _after_cell(self, result: object) -> None:
        while self._idle_work:
            self._idle_work.pop(0)()


class NotebookHost(ShellHost):
    def __init__(self, shell: InteractiveShell, kernel: Any) -> None:
        super().__init__(shell)
        self._kernel = kernel
        self.tap = Tap(kernel)
        self.page_seen = asyncio.Event()
        """Set, on the runtime's loop, once a page has said hello."""
        self.extension = Extension(kernel, self.tap, self.page_seen.set)
        formatter: Any = shell.display_formatter
        formatter.mimebundle_formatter.for_type(Turn, self._format_turn)

    def waiter(self) -> Waiter:
        return Waiter(self.errands, self.tap.poll)

    def when_idle(self, work: Callable[[], None]) -> None:
        self.tap.when_idle(work)

    def has_stdin(self) -> bool:
        return self.tap.allows_stdin

    def warm(self) -> None:
        if self.may_have_page():
            importlib.import_module("..widgets.live", __package__)
        warm()

    def may_have_page(self) -> bool:
        """False under nbval, nbconvert and papermill, which would save a widget's state, and under `%%capture`."""
        return self.tap.available and self.tap.allows_stdin and self._publishes() and not self.extension.lacks_widgets()

    def findings(self) -> list[tuple[str, str, str]]:
        return [("Buttons", *self._buttons()), self.extension.finding()]

    def cells(self, engine: Engine) -> Cells:
        return self.extension.cells(engine.context.desk) or super().cells(engine)

    def open_notebooks(self) -> Collection[Path]:
        return self.extension.open_notebooks()

    def cell_id(self) -> str:
        return as_text(dig(self._kernel.get_parent("shell"), "metadata", "cellId"))

    def desk(self, owner: Engine, *, progress: bool = False) -> CallerDesk:
        return ProgressDesk(self, owner) if progress and self._publishes() else super().desk(owner)

    def stage(self, engine: Engine, request: Request, *, keep: bool) -> Stage:
        stage = CellStage(self, engine, request, keep=keep)
        if self.tap.allows_stdin:
            # Under `%%capture` the cell shows nothing that a reloaded page should get back.
            shown = keep if self._publishes() else None
            self.extension.runs.follow(self.extension.current_run(), engine, request, keep=shown)
        return stage

    def board(self, engine: Engine, total: int) -> Board:
        return _FollowedBoard(self, engine, total) if self.tap.allows_stdin else CellBoard(self, engine, total)

    def _buttons(self) -> tuple[str, str]:
        if not self.tap.available:
            return "problem", "Clicks cannot reach this version of ipykernel, so input() is used."
        if self.page_seen.is_set():
            return "ok", "The page can show our widgets."
        return "note", "No page has said hello yet. If none does, install anywidget where Jupyter runs."

    def _publishes(self) -> bool:
        return hasattr(self.shell.display_pub, "pub_socket")

    def _format_turn(self, turn: Turn) -> Json:
        return Painter(turn, turn.masker or Masker()).outputs(embed_images=True)[0]


class _FollowedBoard(CellBoard):
    """The items of a `map` reach the notebook that began it."""

    def __init__(self, host: NotebookHost, owner: Engine, total: int) -> None:
        super().__init__(host, owner, total)
        self._runs, self._run = host.extension.runs, host.extension.current_run()

    def start(self, request: Request, worker: Engine) -> None:
        super().start(request, worker)
        self._runs.follow(self._run, worker, request, keep=None)


@cache
def host_for(shell: InteractiveShell) -> ShellHost:
    """One for each shell, whatever is reloaded."""
    kernel = getattr(shell, "kernel", None)
    return NotebookHost(shell, kernel) if kernel else ShellHost(shell)
