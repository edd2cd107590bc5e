"""The view of a turn while it runs."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from importlib.resources import files
from typing import Any
from weakref import WeakSet

import anywidget
import traitlets

from ..model.events import Event, ItemEvent, PermissionEvent, StateEvent, TextEvent, TurnEvent
from ..model.json import Json, as_object
from ..render.items import is_asking
from ..render.painter import Painter
from ..render.style import all_rules, minify
from .frames import Frames

FRAME_SECONDS = 1 / 45
# For all views together. Jupyter Server drops a kernel's messages past 1,000 a second.
_MOST_FRAMES_A_SECOND = 240
# After a costly frame the pause is longer, so rendering never takes more than a fifth of the runtime's thread.
_REST_FACTOR = 4
_ACTIONS = ("hello", "bye", "stop", "decide", "answer")
_watched: WeakSet["LiveView"] = WeakSet()
_closed: deque[tuple[str]] = deque(maxlen=1_000)
# After a quick turn the page's hello finds the comm closed, and the library would print a warning about it in a cell.
logging.getLogger("Comm").addFilter(lambda record: record.args not in _closed)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


class LiveView(anywidget.AnyWidget):
    """Built on the kernel's thread. Messages from the page come on any thread, and all else happens on `loop`."""

    _esm = traitlets.Unicode(_asset("writer.js") + _asset("live.js")).tag(sync=True)
    _css = traitlets.Unicode(all_rules() + minify(_asset("live.css"))).tag(sync=True)
    _anywidget_id = traitlets.Unicode("acp_notebook.LiveView").tag(sync=True)
    # The inherited layout is a second widget, with a comm to open and close for each turn.
    layout = None
    agent = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        painter: Painter,
        *,
        agent: str,
        loop: asyncio.AbstractEventLoop,
        act: Callable[[Json], object],
        any_version: bool = False,
    ) -> None:
        """`any_version` is for JupyterLab, whose anywidget may not be the kernel's. Others fetch the one we name."""
        versions = dict.fromkeys(("_model_module_version", "_view_module_version"), "*") if any_version else {}
        super().__init__(agent=agent, **versions)
        self._painter, self._loop, self._act = painter, loop, act
        self._frames = Frames(painter)
        self._timer: asyncio.Handle | None = None
        self._is_finished = False
        self._session_status = ""
        self._asking = {item.id for item in list(painter.turn.items.values()) if is_asking(item)}
        self._began = self._heard = time.monotonic()
        self._next_frame = 0.0
        self.on_msg(self._receive)

    def add_traits(self, **traits: Any) -> None:
        """anywidget adds traits that this class declares, which would build a new class for each instance."""
        if missing := {name: trait for name, trait in traits.items() if not self.has_trait(name)}:
            super().add_traits(**missing)

    def on_event(self, event: Event) -> None:
        self._heard = time.monotonic()
        if isinstance(event, TextEvent):
            self._painter.touch(event.item.id)
        elif isinstance(event, StateEvent):
            if event.type != "status.updated":
                return
            self._session_status = event.value
        elif not isinstance(event, TurnEvent):
            self._painter.touch(event.item.id)
            (self._asking.add if is_asking(event.item) else self._asking.discard)(event.item.id)
            if isinstance(event, PermissionEvent | ItemEvent) and self._asking:
                self._next_frame = 0.0
                self._cancel_timer()
        if self._timer is None and self in _watched:
            self._timer = self._loop.call_later(max(0.0, self._next_frame - self._heard), self._send_frame)

    def finish(self) -> None:
        """Send nothing more: the static transcript takes over."""
        self._is_finished = True
        _watched.discard(self)
        self._cancel_timer()

    def close(self) -> None:
        if self.comm:
            _closed.append((self.model_id,))
        super().close()

    def _receive(self, _widget: object, content: object, _buffers: object) -> None:
        message = as_object(content)
        if message.get("type") in ("hello", "snapshot") and not self._is_finished:
            self._loop.call_soon_threadsafe(self._send_snapshot)
        if message.get("type") in _ACTIONS:
            self._act(message)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _send_snapshot(self) -> None:
        if not self._is_finished:
            _watched.add(self)
            self._send_frame(snapshot=True)

    def _send_frame(self, *, snapshot: bool = False) -> None:
        self._cancel_timer()
        start, spent = time.monotonic(), time.thread_time()
        frame = self._frames.next(snapshot=snapshot)
        clock = {"elapsed": round(start - self._began, 1), "silent": round(start - self._heard, 1)}
        self.send({**frame, **clock, "phase": self._phase()})
        # A frame with nothing in it must not delay the first words.
        if self._painter.turn.items:
            rest = _REST_FACTOR * (time.thread_time() - spent)
            interval = max(FRAME_SECONDS, len(_watched) / _MOST_FRAMES_A_SECOND)
            self._next_frame = max(start + interval, time.monotonic() + rest)

    def _phase(self) -> str:
        turn = self._painter.turn
        if self._session_status in ("starting", "stopping"):
            return self._session_status
        if self._asking:
            return "asking"
        if turn.status == "queued":
            return "queued"
        return "replaying" if turn.replayed else "working"
