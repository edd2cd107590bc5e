"""A turn, and the progress of a start or a `map`, in a notebook cell."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..host.plain import Board, CallerDesk, Stage
from ..host.waiting import Job
from ..model.errors import TurnCancelled
from ..model.events import Event, TurnEvent
from ..model.json import Json, as_object, as_text
from ..model.text import brief
from ..render import notes
from ..render.items import is_asking
from ..render.painter import Painter
from ..runtime.engine import Engine
from ..runtime.loop import get_loop, submit
from ..runtime.request import Request
from .outputs import BLANK, Slot, widget_bundle

if TYPE_CHECKING:
    from ..widgets.live import LiveView
    from .host import NotebookHost

HELLO_SECONDS = 3.0
RENEWAL_SECONDS = 10.0
RETURN_SECONDS = 8.0


class ProgressDesk(CallerDesk):
    def __init__(self, host: "NotebookHost", owner: Engine) -> None:
        super().__init__(host, owner)
        self._slot = Slot(host.shell)

    def progress(self, text: str) -> None:
        self._slot.update(notes.line(text))

    def close(self) -> None:
        self._slot.update()


class ViewDesk(CallerDesk):
    """A desk with the live view of a turn, which `engine` runs."""

    host: "NotebookHost"

    def __init__(self, host: "NotebookHost", owner: Engine, engine: Engine, request: Request) -> None:
        super().__init__(host, owner)
        self._engine = engine
        self._request = request
        self._shown = time.monotonic()
        self.painter = Painter(request.turn, engine.context.masker)
        self.view: LiveView | None = None
        self.in_cell = True
        """Whether its cell is still running. After that, a new output would land in some other cell."""
        self.slot: Slot | None = None
        self._renewal: asyncio.TimerHandle | None = None
        self._showing: int | None = None
        """How many times the page shows the view, once it has shown it."""
        self._is_lost = False
        self.title = engine.context.agent_name
        request.desk = self

    def open_view(self) -> "LiveView":
        from ..widgets.live import LiveView

        loop = get_loop()
        self.view = LiveView(
            self.painter,
            agent=self.title,
            any_version=bool(self.host.extension.channel.present),
            loop=loop,
            act=lambda message: loop.call_soon_threadsafe(self._act, message),
        )
        self._stop_serving = self.host.tap.serve_widget(self.view)
        self._shown = time.monotonic()
        return self.view

    def on_event(self, event: Event) -> None:
        if self.view:
            self.view.on_event(event)
            if isinstance(event, TurnEvent) and event.turn.finished:
                self.view.finish()

    async def watching(self) -> bool:
        self._show_again()
        if self._showing == 0:
            return False
        if self.view and not self.host.page_seen.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._shown + HELLO_SECONDS - time.monotonic()):
                    await self.host.page_seen.wait()
        if self._showing is None and not self._renewal:
            self._renewal = get_loop().call_later(RENEWAL_SECONDS, self._renew, RENEWAL_SECONDS)
        return self.view is not None and self.host.page_seen.is_set()

    async def read_line(self, prompt: str, *, secret: bool = False) -> str | None:
        # A cell that cannot show our view cannot show `input()` either.
        return None if self._is_lost else await super().read_line(prompt, secret=secret)

    def close(self) -> None:
        if view := self.view:
            self.view = None
            get_loop().call_soon_threadsafe(view.finish)
            self._stop_serving()
            view.close()

    def _renew(self, waited: float) -> None:
        """anywidget gives up on a view that a busy page takes two seconds to load, so its buttons need a new one."""
        self._renewal = None
        if self._is_asking() and self.view and self.slot and self._showing is None:
            self.close()
            self.slot.update(widget_bundle(self.open_view()))
            self._renewal = get_loop().call_later(2 * waited, self._renew, 2 * waited)

    def _show_again(self) -> None:
        """If the user has cleared the output, a question would wait on buttons that nobody can see."""
        if self._showing == 0 and self.view and self.slot and self.in_cell and not self._is_lost:
            self._showing = None
            self.slot.show(widget_bundle(self.view))
            get_loop().call_later(RETURN_SECONDS, self._give_up)

    def _give_up(self) -> None:
        """No output reaches a cell that was deleted or run again."""
        if self._showing is None and not self._request.turn.finished:
            self._showing, self._is_lost = 0, True
            self._cancel_questions()

    def _is_asking(self) -> bool:
        return any(map(is_asking, self._request.turn.items.values()))

    def _cancel_questions(self) -> None:
        self._engine.conversation.inbox.approvals.cancel_open()
        self._engine.conversation.inbox.questions.cancel_open()

    def _act(self, message: Json) -> None:
        turn, inbox = self._request.turn, self._engine.conversation.inbox
        match message:
            case {"type": "hello"}:
                self.host.page_seen.set()
                self._showing, self._is_lost = (self._showing or 0) + 1, False
            case {"type": "bye"} if self._showing:
                self._showing -= 1
                if self._is_asking():
                    self._show_again()
                    if self._showing == 0:
                        self._cancel_questions()
            case {"type": "stop"}:
                self._engine.queue.stop(self._request)
            case {"type": "decide", "permission": str(permission), "option": str(option)}:
                inbox.approvals.decide(turn, permission, option)
            case {"type": "answer", "action": "accept" | "decline" | "cancel" as action}:
                inbox.questions.answer(
                    turn, as_text(message.get("question")), action, as_object(message.get("content"))
                )


class CellStage(Stage):
    def __init__(self, host: "NotebookHost", engine: Engine, request: Request, *, keep: bool) -> None:
        self._host = host
        self._request = request
        self._keep = keep
        self._desk = ViewDesk(host, engine, engine, request)
        self._live = Slot(host.shell, widget_bundle(self._desk.open_view()) if host.may_have_page() else BLANK)
        self._lasting: Slot | None = None
        self._desk.slot = self._live

    def on_event(self, event: Event) -> None:
        self._desk.on_event(event)

    def detach(self) -> bool:
        if self._keep:
            # Its owner is not the session, so that no code of the agent's runs before the cell has ended.
            hello, waiter = submit(self._desk.watching()), self._host.waiter()
            if not waiter.block(Job(self, hello, lambda insist: None)):
                return False
            self._lasting = Slot(self._host.shell)
        self._desk.in_cell = False
        self._request.done.add_done_callback(lambda _: self.close())
        return True

    def close(self) -> None:
        turn, done = self._request.turn, self._request.done
        metadata = {"acp_notebook": {"replayed": True}} if turn.replayed else {}
        try:
            bundles = self._desk.painter.outputs(embed_images=bool(self._lasting)) if self._keep else []
        finally:
            self._live.update()
            self._desk.close()
        for bundle in bundles:
            if not self._lasting:
                self._host.shell.display_pub.publish(bundle, metadata)
                continue
            # No cell is left to raise in.
            error = None if done.cancelled() else done.exception()
            cause = notes.preformatted(str(error)) if error and not isinstance(error, TurnCancelled) else {}
            self._lasting.update(bundle | {kind: f"{bundle[kind]}\n{part}" for kind, part in cause.items()}, metadata)


class _BoardDesk(ViewDesk):
    """An item of `map` gets a view only if it has something to ask."""

    box: Any = None

    async def watching(self) -> bool:
        if self.box and not self.view:
            self.box.children += (self.open_view(),)
        return await super().watching()

    def close(self) -> None:
        if self.view:
            self.box.children = [child for child in self.box.children if child is not self.view]
        super().close()


class CellBoard(Board):
    def __init__(self, host: "NotebookHost", owner: Engine, total: int) -> None:
        self._host, self._owner = host, owner
        self._box = self._progress = None
        if host.may_have_page():
            import ipywidgets

            from ..widgets.progress import Progress

            self._progress = Progress(total)
            self._box = ipywidgets.VBox([self._progress.widget])
        self._slot = Slot(host.shell, widget_bundle(self._box) if self._box else BLANK)

    def start(self, request: Request, worker: Engine) -> None:
        desk = _BoardDesk(self._host, self._owner, worker, request)
        desk.box = self._box
        desk.title += f", on “{brief(worker.context.masker.scrub(request.turn.prompt))}”,"
        stop_listening = worker.transcript.listen(desk.on_event)
        request.done.add_done_callback(lambda _: stop_listening())
        request.done.add_done_callback(lambda _: desk.close())

    def advance(self, *, failed: bool) -> None:
        if self._progress:
            self._progress.advance(failed)

    def close(self) -> None:
        self._slot.update()
        if self._box and self._progress:
            self._box.layout.close()
            self._box.close()
            self._progress.close()
