"""Lets messages for our comms through while a cell blocks the kernel.

ipykernel has no public way to do this that works on all of its versions, so every undocumented attribute that we
use is in this module. Where they are missing, `available` is false, and permissions fall back to `input()`.
Messages that are not ours go on untouched and in order.
"""

from collections.abc import Callable
from typing import Any

from ..model.json import Json
from ..runtime.loop import logger

Handler = Callable[[Json], object]
_WIDGET_CONTROL = "jupyter.widget.control"


class Tap:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._handlers: dict[str, Handler] = {}
        self._targets: set[str] = set()
        self._views = 0
        self._queued = 0
        stream = getattr(kernel, "shell_stream", None)
        threaded = getattr(kernel, "shell_channel_thread", None) and hasattr(kernel, "shell_channel_thread_main")
        self.poll = self._drain_queue if stream and not threaded and hasattr(kernel, "msg_queue") else None
        """On ipykernel 6, which reads its shell channel on the main thread, whoever blocks it must call this."""
        self.available = bool(stream and (threaded or self.poll))
        if stream and threaded:
            stream.io_loop.add_callback(stream.on_recv, self._intercept, copy=False)

    @property
    def allows_stdin(self) -> bool:
        return bool(getattr(self._kernel, "_allow_stdin", False))

    def serve_widget(self, widget: Any) -> Callable[[], None]:
        """Take a widget's messages, on any thread, until the function that is returned is called."""
        comm_id = widget.comm.comm_id
        self._handlers[comm_id] = widget._handle_msg
        self._views += 1

        def stop() -> None:
            del self._handlers[comm_id]
            self._views -= 1

        return stop

    def serve_target(self, name: str) -> None:
        """Open the page's comms for a registered target at once, and take their messages, on any thread."""
        self._targets.add(name)

    def when_idle(self, work: Callable[[], None]) -> None:
        """Run `work` on the main thread, in line with the cells, so that none starts even if it awaits."""
        kernel = self._kernel

        async def run() -> None:
            work()

        async def run_locked() -> None:
            async with kernel._main_asyncio_lock:
                work()

        if self.poll:
            kernel.io_loop.add_callback(kernel.schedule_dispatch, run)
        else:
            kernel.io_loop.add_callback(run_locked if hasattr(kernel, "_main_asyncio_lock") else run)

    def _intercept(self, frames: list[Any]) -> Any:
        return None if self._claim(frames) else self._kernel.shell_channel_thread_main(frames)

    def _drain_queue(self) -> None:
        import zmq

        queue = self._kernel.msg_queue
        if not self._kernel.shell_stream.flush(zmq.POLLIN) and queue.qsize() == self._queued:
            return
        for entry in [queue.get_nowait() for _ in range(queue.qsize())]:
            _, _, arguments = entry
            if not (arguments and self._claim(arguments[0])):
                queue.put_nowait(entry)
        self._queued = queue.qsize()

    def _claim(self, frames: list[Any]) -> bool:
        session, manager = self._kernel.session, self._kernel.comm_manager
        try:
            # Only a look: a signature can be checked just once, and an unclaimed message must pass the kernel's check.
            identities, parts = session.feed_identities(frames, copy=False)
            kind = session.unpack(parts[1].bytes)["msg_type"]
            content = session.unpack(parts[4].bytes) if kind in ("comm_open", "comm_msg") else {}
            comm = manager.comms.get(content.get("comm_id"))
            handler = self._handlers.get(content.get("comm_id", ""))
            target = content.get("target_name") or getattr(comm, "target_name", None)
        except Exception:
            return False
        # A reloaded page asks for every widget's state before it shows any.
        if not (handler or target in self._targets or (target == _WIDGET_CONTROL and self._views)):
            return False
        try:
            message = session.deserialize(parts, content=True, copy=False)
            if kind == "comm_open":
                manager.comm_open(self._kernel.shell_stream, identities, message)
            else:
                # Not `comm.handle_msg`, which fires IPython's execution events.
                (handler or comm._msg_callback)(message)
        except Exception:
            logger.debug("Could not handle a comm message", exc_info=True)
        return True
