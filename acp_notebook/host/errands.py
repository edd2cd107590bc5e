"""Work that the runtime hands to the main thread: `input()` and the agent's code."""

import _thread
import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@dataclass(eq=False)
class Errand:
    owner: object
    work: Callable[[], Any]
    result: Future[Any] = field(default_factory=Future)


class Errands:
    """An errand is run by the main thread when it waits for the errand's owner, or else when it is idle."""

    def __init__(self, when_idle: Callable[[Callable[[], None]], None]) -> None:
        self._when_idle = when_idle
        self._waiting: list[Errand] = []
        self._wakers: list[tuple[object, Callable[[], object]]] = []
        self._lock = threading.Lock()
        self._breakable: Errand | None = None
        self._signal_is_ours = self._interrupted = False
        self.running = False

    async def run(self, owner: object, work: Callable[[], T]) -> T:
        """Called on the runtime's loop. Cancelling it drops the errand, or interrupts it if it has begun."""
        errand = Errand(owner, work)
        self._waiting.append(errand)
        self._announce(owner)
        try:
            result: T = await asyncio.wrap_future(errand.result)
        except asyncio.CancelledError:
            errand.result.cancel()
            self._break_off(errand)
            raise
        return result

    def drop(self) -> None:
        """Give None for the errands that nobody waits for, where the main thread is never idle."""
        for errand in [errand for errand in self._waiting if not self.is_awaited(errand.owner)]:
            self._waiting.remove(errand)
            if errand.result.set_running_or_notify_cancel():
                errand.result.set_result(None)

    def is_awaited(self, owner: object) -> bool:
        return any(waited is owner for waited, _ in self._wakers)

    @contextmanager
    def serving(self, owner: object, wake: Callable[[], object]) -> Iterator[None]:
        """The main thread waits for `owner`, and will call `serve` when it is woken."""
        self._wakers.append(entry := (owner, wake))
        try:
            yield
        finally:
            self._wakers.remove(entry)
            if any(errand.owner is owner for errand in self._waiting):
                self._announce(owner)

    def serve(self, owner: object = None, on_interrupt: Callable[[], None] = lambda: None) -> None:
        """Run the errands of one owner, or all."""
        while not self.running:
            errand = next((errand for errand in self._waiting if owner in (errand.owner, None)), None)
            if errand is None:
                return
            self._waiting.remove(errand)
            if errand.result.set_running_or_notify_cancel():
                self._carry_out(errand, on_interrupt)

    def _announce(self, owner: object) -> None:
        for waited, wake in list(self._wakers):
            if waited is owner:
                wake()
                return
        self._when_idle(self.serve)

    def _carry_out(self, errand: Errand, on_interrupt: Callable[[], None]) -> None:
        self.running = True
        try:
            with self._breaking(on_interrupt):
                try:
                    self._breakable = errand
                    value = errand.work()
                finally:
                    self._breakable = None
        except KeyboardInterrupt:
            errand.result.set_exception(InterruptedError())
        except BaseException as error:
            errand.result.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
        else:
            errand.result.set_result(value)
        finally:
            self.running = False

    @contextmanager
    def _breaking(self, on_user_interrupt: Callable[[], None]) -> Iterator[None]:
        """An interrupt breaks the errand. The user's also reaches whoever waits; one of ours does not."""

        def handler(number: int, frame: Any) -> None:
            ours, self._signal_is_ours = self._signal_is_ours, False
            self._interrupted = True
            if not ours:
                on_user_interrupt()
            if self._breakable:
                raise KeyboardInterrupt

        self._interrupted = False
        with handling_interrupts(handler):
            try:
                yield
            finally:
                # A signal that is being sent arrives while this handler is still in place.
                with self._lock:
                    pass

    def _break_off(self, errand: Errand) -> None:
        with self._lock:
            if self._breakable is errand and not self._interrupted:
                self._signal_is_ours = True
                if sys.platform == "win32":
                    _thread.interrupt_main()
                else:
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


@contextmanager
def handling_interrupts(handler: Callable[[int, Any], None]) -> Iterator[None]:
    if not on_main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
