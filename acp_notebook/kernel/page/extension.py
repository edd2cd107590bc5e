"""All that a notebook's host needs from the extension."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_path

from ...model.json import Json
from ...runtime.desk import Desk
from ...runtime.loop import get_loop
from ..tap import Tap
from .cells import PageCells
from .channel import TARGET, Channel, Page
from .runs import Run, Runs


class Extension:
    def __init__(self, kernel: Any, tap: Tap, on_widgets: Callable[[], None]) -> None:
        """`on_widgets` is called, on the runtime's loop, when a page that can show our widgets says hello."""

        def on_message(page: Page, message: Json) -> None:
            if message.get("type") == "hello" and page.has_widgets:
                on_widgets()

        self._kernel = kernel
        self.channel = Channel(kernel)
        self.runs = Runs(self.channel)
        self.channel.listeners.append(on_message)
        tap.serve_target(TARGET)
        if tap.allows_stdin:
            get_loop().call_soon_threadsafe(self.channel.call)

    def current_run(self) -> Run:
        return Run.current(self._kernel)

    def cells(self, desk: Desk) -> PageCells | None:
        run = self.runs.at(desk)
        return PageCells(self.channel, run) if run else None

    def open_notebooks(self) -> set[Path]:
        return {path for page in self.channel.present for path in page.protected}

    def lacks_widgets(self) -> bool:
        """Whether the page that runs the current cell has said that it cannot show them."""
        page = self.channel.page_for(self.current_run().client)
        return bool(page and not page.has_widgets)

    def finding(self) -> tuple[str, str, str]:
        if self.current_run().client in self.channel.pages:
            return "Lab extension", "ok", "Connected: the agent can read and edit this notebook's cells."
        if any(Path(directory).is_dir() for directory in jupyter_path("labextensions", "acp-notebook")):
            return "Lab extension", "note", "Installed, but this page has not said hello. In JupyterLab, reload it."
        return (
            "Lab extension",
            "note",
            "Not installed here, so the agent cannot see the notebook. A source install builds it only with "
            "Node 20.19 or newer: install Node, and then acp-notebook again, where Jupyter runs.",
        )
