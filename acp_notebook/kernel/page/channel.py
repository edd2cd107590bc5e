"""The one comm that all pages share, and which of them are there.

A page is one open notebook in one browser tab. It is known by the client id in the header of all that it sends, its
executions included, so a turn finds its notebook whatever other notebooks hold the same cell ids.

The comm has a fixed id and is never opened: a `comm_open` is an error at an end that lacks the target, while a
front end without the extension drops a `comm_msg` that is not for it. State changes only on the runtime's loop.
"""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ipykernel.comm

from ...model.errors import UsageError
from ...model.json import Json, as_object, as_text, dig
from ...runtime.archive import this_notebook
from ...runtime.loop import get_loop

TARGET = "acp_notebook"
REQUEST_SECONDS = 20.0
PING_SECONDS = 5.0


@dataclass(eq=False)
class Page:
    client: str
    notebook: str
    """Its path on the server."""
    protected: tuple[Path, ...]
    """The real paths of the tab's open notebooks, unless the user lets agents write them."""
    has_widgets: bool
    present: bool = True
    overdue: asyncio.TimerHandle | None = None


class Channel:
    def __init__(self, kernel: Any) -> None:
        self.pages: dict[str, Page] = {}
        """Those that have left stay, so that a reloaded page can take over from one. Replaced whole, for readers."""
        self.listeners: list[Callable[[Page, Json], None]] = []
        """Told of each message, and of a `bye` when a page has gone silent."""
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._numbers = itertools.count()
        self._heard = asyncio.Event()
        self._comm = ipykernel.comm.Comm(TARGET, comm_id=TARGET, primary=False)
        self._comm.on_msg(self._hand_over)
        kernel.comm_manager.register_comm(self._comm)

    @property
    def present(self) -> list[Page]:
        return [page for page in self.pages.values() if page.present]

    def page_for(self, client: str) -> Page | None:
        """The client's own page; once that has gone, the newest that shows the same notebook."""
        if not (own := self.pages.get(client)) or own.present:
            return own
        return next((page for page in reversed(self.present) if page.notebook == own.notebook), None)

    def send(self, message: Json, to: Page | None = None) -> None:
        self._comm.send(message | {"to": to and to.client})

    def call(self) -> None:
        """Ask the pages that we do not know to say hello."""
        self.send({"type": "call", "known": [page.client for page in self.present]})

    def ping(self, page: Page) -> None:
        """A tab that crashed, or moved to another kernel, says no goodbye."""
        if not page.overdue:
            page.overdue = get_loop().call_later(PING_SECONDS, self._note, page, {"type": "bye"})
            self.send({"type": "ping"}, page)

    async def request(self, client: str, message: Json) -> Any:
        """Waits for a page that is reloading. A request is sent once, so that it cannot take effect twice."""
        number = next(self._numbers)
        self._replies[number] = get_loop().create_future()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                while not (page := self.page_for(client)):
                    self._heard.clear()
                    await self._heard.wait()
                self.send(message | {"number": number}, page)
                reply = await self._replies[number]
        except TimeoutError:
            raise UsageError(
                f"The notebook's page did not answer in {REQUEST_SECONDS:g} s; its tab may be closed. "
                "Put the code in your answer, or ask the user to open the notebook again."
            ) from None
        finally:
            del self._replies[number]
        if "error" in reply:
            raise UsageError(as_text(reply["error"]))
        return reply.get("result")

    def _hand_over(self, envelope: Json) -> None:
        get_loop().call_soon_threadsafe(self._receive, envelope)

    def _receive(self, envelope: Json) -> None:
        client, message = as_text(dig(envelope, "header", "session")), as_object(dig(envelope, "content", "data"))
        match message:
            case {"type": "hello", "notebook": str(notebook), "root": str(root), "protected": list(paths)}:
                self._greet(Page(client, notebook, _real_paths(root, notebook, paths), bool(message.get("widgets"))))
            case {"type": "reply", "number": int(number)} if (reply := self._replies.get(number)) and not reply.done():
                reply.set_result(message)
        if page := self.pages.get(client):
            self._note(page, message)

    def _greet(self, page: Page) -> None:
        if page.client not in self.pages:
            for other in self.present:
                if other.notebook == page.notebook:
                    self.ping(other)
        self.pages = self.pages | {page.client: page}

    def _note(self, page: Page, message: Json) -> None:
        if page.overdue:
            page.overdue.cancel()
        page.present, page.overdue = message.get("type") != "bye", None
        self._heard.set()
        for listener in self.listeners:
            listener(page, message)


def _real_paths(root: str, notebook: str, paths: list[object]) -> tuple[Path, ...]:
    # Notebook 7 does not tell the page the server's root, but it lies above the notebook that started the kernel.
    roots = [Path(root).expanduser()] if root else Path(this_notebook()).parents
    found = next((directory for directory in roots if (directory / notebook).exists()), None)
    return tuple((found / as_text(path)).resolve() for path in paths) if found else ()
