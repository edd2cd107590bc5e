"""Waiting for the runtime, blocking or async, while errands are run and clicks are taken."""

import asyncio
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..model.errors import AcpError, Interrupted, UsageError
from ..runtime.loop import get_loop, on_loop_thread
from .errands import Errands, handling_interrupts, on_main_thread

T = TypeVar("T")

# Some platforms only notice an interrupt between waits.
_NAP_SECONDS = 0.25
_POLL_SECONDS = 0.03


@dataclass(frozen=True)
class Job(Generic[T]):
    """Something that the runtime is doing for `owner`."""

    owner: object
    done: Future[T]
    stop: Callable[[bool], object]
    """Called on the runtime's loop; with True if it has been asked before."""


class Waiter:
    """`poll` takes in clicks, on kernels where nothing else does."""

    def __init__(self, errands: Errands, poll: Callable[[], None] | None) -> None:
        self._errands = errands
        self._on_main = on_main_thread()
        self._poll = poll if self._on_main else None
        self._nap = _POLL_SECONDS if self._poll else _NAP_SECONDS
        self._job: Job[Any] | None = None
        self._interrupts = 0

    def check(self) -> None:
        """Refuse to wait where the wait could never end."""
        if on_loop_thread():
            raise UsageError("An event callback cannot wait for a session. Use `session.submit` there.")
        if self._on_main and self._errands.running:
            raise UsageError("The agent's own code cannot use an agent session. Do the work directly.")

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """In here an interrupt stops the job and is raised afterwards, so it cannot tear our own steps apart."""
        self.check()
        with handling_interrupts(lambda *_: self._interrupt(or_raise=True)):
            try:
                yield
            except (AcpError, CancelledError) as error:
                if not self._interrupts:
                    raise
                raise _interruption(error) from None
        if self._interrupts:
            raise _interruption(None)

    def block(self, job: Job[T], timeout: float | None = None) -> T:
        wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        deadline = get_loop().time() + (float("inf") if timeout is None else timeout)
        with self._attending(job, lambda: wakes.put(None)):
            while self._step(job) and (left := deadline - get_loop().time()) > 0:
                with suppress(queue.Empty):
                    wakes.get(timeout=min(self._nap, left))
        return Future.result(job.done, 0)

    async def wait(self, job: Job[T]) -> T:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        try:
            with self._attending(job, lambda: loop.is_closed() or loop.call_soon_threadsafe(woken.set)):
                while self._step(job):
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._nap):
                            await woken.wait()
                    woken.clear()
        except (asyncio.CancelledError, KeyboardInterrupt):
            self._interrupt()
            raise
        return Future.result(job.done, 0)

    @contextmanager
    def _attending(self, job: Job[Any], wake: Callable[[], object]) -> Iterator[None]:
        self._job = job
        if self._interrupts:
            get_loop().call_soon_threadsafe(job.stop, False)
        job.done.add_done_callback(lambda _: wake())
        with ExitStack() as stack:
            if self._on_main:
                stack.enter_context(self._errands.serving(job.owner, wake))
            yield

    def _step(self, job: Job[Any]) -> bool:
        """Do what there is to do here, and say whether the job is still going."""
        if self._on_main:
            self._errands.serve(job.owner, self._interrupt)
        if self._poll:
            self._poll()
        return not job.done.done()

    def _interrupt(self, *, or_raise: bool = False) -> None:
        self._interrupts += 1
        if self._job:
            get_loop().call_soon_threadsafe(self._job.stop, self._interrupts > 1)
        # An interrupt beyond those that stop a job always gets the caller out.
        if or_raise and self._interrupts > (2 if self._job else 1):
            raise KeyboardInterrupt


def _interruption(error: BaseException | None) -> Interrupted:
    interruption = Interrupted(str(error or "") or "Stopped.")
    if isinstance(error, AcpError):
        interruption.turn, interruption.turns = error.turn, error.turns
    return interruption
