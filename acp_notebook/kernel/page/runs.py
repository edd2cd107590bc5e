"""Ties each turn to the page that prompted it, and hands it to the next page if that one goes."""

import asyncio
import uuid
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from ...model.errors import AcpError
from ...model.events import Event, ItemEvent, PermissionEvent
from ...model.json import Json, as_text, dig
from ...render.items import is_asking
from ...runtime.desk import Desk
from ...runtime.engine import Engine
from ...runtime.loop import get_loop
from ...runtime.request import Request
from ..outputs import BLANK, widget_bundle
from ..stages import ViewDesk
from .channel import Channel, Page

CALL_SECONDS = 1.0


@dataclass(frozen=True)
class Run:
    """One execution of a cell."""

    id: str
    client: str
    cell: str
    source: str
    count: int

    @classmethod
    def current(cls, kernel: Any) -> "Run":
        request, history = kernel.get_parent("shell"), kernel.shell.history_manager
        paths = (("header", "msg_id"), ("header", "session"), ("metadata", "cellId"), ("content", "code"))
        run, client, cell, source = (as_text(dig(request, *path)) for path in paths)
        return cls(run, client, cell, source, len(history.input_hist_raw) - 1)


@dataclass(eq=False)
class Followed:
    """A turn whose end no page has confirmed yet."""

    run: Run
    request: Request
    agent: str
    keep: bool | None
    """Whether its transcript stays in the cell. None if it has no output of its own, as in a `map`."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    asking: set[str] = field(default_factory=set)
    told: tuple[str, bool, bool] | None = None
    """The client that last heard of it, and whether it had ended or was asking then."""

    def outputs(self) -> list[Json]:
        """What its cell would hold had the page stayed."""
        desk, done = self.request.desk, self.request.done
        assert isinstance(desk, ViewDesk)
        if not done.done():
            return [_display(widget_bundle(view) if (view := desk.view) else BLANK)]
        outputs = [_display(bundle) for bundle in (BLANK, *(desk.painter.outputs() if self.keep else ()))]
        if self.keep and not done.cancelled() and isinstance(error := done.exception(), AcpError):
            report = {"ename": type(error).__name__, "evalue": str(error), "traceback": error._render_traceback_()}
            outputs.append({"output_type": "error", **report})
        return outputs


def _display(bundle: Json) -> Json:
    return {"output_type": "display_data", "data": bundle, "metadata": {}}


class Runs:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._by_desk: WeakKeyDictionary[Desk, Run] = WeakKeyDictionary()
        self._followed: dict[str, Followed] = {}
        self._latest: Run | None = None
        self._calling: asyncio.TimerHandle | None = None
        channel.listeners.append(self._on_message)

    def at(self, desk: Desk) -> Run | None:
        """The run that a turn came from, if a page with the extension began it."""
        run = self._by_desk.get(desk)
        return run if run and run.client in self._channel.pages else None

    def follow(self, run: Run, engine: Engine, request: Request, *, keep: bool | None) -> None:
        """From any thread, before the request is queued."""
        self._by_desk[request.desk] = run
        get_loop().call_soon_threadsafe(self._begin, Followed(run, request, engine.context.agent_name, keep), engine)

    def _begin(self, turn: Followed, engine: Engine) -> None:
        def on_event(event: Event) -> None:
            if event.turn is turn.request.turn and isinstance(event, PermissionEvent | ItemEvent):
                (turn.asking.add if is_asking(event.item) else turn.asking.discard)(event.item.id)
                self._tell(turn)

        def end() -> None:
            stop_listening()
            if turn.keep is None or turn.run.client not in self._channel.pages:
                self._followed.pop(turn.id, None)
            self._tell(turn)

        self._followed[turn.id] = turn
        stop_listening = engine.transcript.listen(on_event)
        turn.request.done.add_done_callback(lambda _: get_loop().call_soon_threadsafe(end))
        if turn.run != self._latest:
            self._latest = turn.run
            self._channel.call()
            for page in self._channel.present:
                self._channel.ping(page)
        self._calling = self._calling or get_loop().call_later(CALL_SECONDS, self._call_again)
        self._tell(turn)

    def _call_again(self) -> None:
        """A reloaded page cannot ask a busy kernel whether we are here, so during its turns we keep saying so."""
        self._calling = None
        running = (turn for turn in self._followed.values() if not turn.request.done.done())
        if any(turn.run.client in self._channel.pages for turn in running):
            self._channel.call()
            self._calling = get_loop().call_later(CALL_SECONDS, self._call_again)

    def _on_message(self, page: Page, message: Json) -> None:
        if message.get("type") == "received":
            self._followed.pop(as_text(message.get("turn")), None)
        elif message.get("type") in ("hello", "bye"):
            for turn in self._followed.values():
                self._tell(turn)

    def _tell(self, turn: Followed) -> None:
        run, ended = turn.run, turn.request.done.done()
        asking = bool(turn.asking) and not ended
        if not (page := self._channel.page_for(run.client)) or turn.told == (page.client, ended, asking):
            return
        client, had_ended, was_asking = turn.told or ("", False, False)
        turn.told = (page.client, ended, asking)
        message: Json = {"type": "turn", "turn": turn.id, "cell": run.cell, "agent": turn.agent}
        message |= {"ended": ended, "asking": asking}
        # Jupyter sends a cell's outputs only to the page that ran it.
        if turn.keep is not None and page.client != run.client and (client, had_ended) != (page.client, ended):
            message["restore"] = {"run": run.id, "source": run.source, "count": run.count, "outputs": turn.outputs()}
        elif asking == was_asking and not (asking or (ended and turn.keep is not None)):
            return
        self._channel.send(message, page)
