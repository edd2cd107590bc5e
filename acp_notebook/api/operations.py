"""Turns one definition of an operation into a blocking method and an async one."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from functools import cache, wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from ..host.plain import Host
from ..host.waiting import Job
from ..model.errors import UsageError
from ..runtime.engine import Engine
from ..runtime.loop import get_loop, spawn

P = ParamSpec("P")
T = TypeVar("T")
Steps = AbstractContextManager[Job[T]]
"""Starts a job on entry and tidies up on exit, both on the caller's thread."""

_plain_host = cache(Host)


def current_host() -> Host:
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        from ..kernel.host import host_for

        return host_for(shell)
    return _plain_host()


def run_blocking(steps: Steps[T]) -> T:
    waiter = current_host().waiter()
    with waiter.guarding(), steps as job:
        return waiter.block(job)


async def run_async(steps: Steps[T]) -> T:
    waiter = current_host().waiter()
    waiter.check()
    with steps as job:
        return await waiter.wait(job)


@contextmanager
def on_loop(engine: Engine, work: Callable[[], Coroutine[Any, Any, T]], *, progress: bool = False) -> Iterator[Job[T]]:
    """Run a coroutine for a session. Its job is done only once it has tidied up, even after an interrupt."""
    desk = current_host().desk(engine, progress=progress)
    done: Future[T] = Future()
    tasks = []

    async def run() -> T:
        if asyncio.current_task() is None:
            raise UsageError("nest_asyncio breaks asyncio on this Python. Restart, and apply nest_asyncio2 instead.")
        with engine.at(desk):
            return await work()

    def settle(task: Any) -> None:
        if task.cancelled():
            done.cancel()
        elif error := task.exception():
            done.set_exception(error)
        else:
            done.set_result(task.result())

    def begin() -> None:
        tasks.append(spawn(run()))
        tasks[0].add_done_callback(settle)

    get_loop().call_soon_threadsafe(begin)
    try:
        yield Job(engine, done, lambda insist: tasks[0].cancel())
    finally:
        desk.close()


class Blocking:
    """Marks the class whose operations block."""


class Operation(Generic[P, T]):
    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self._steps = steps
        self.__doc__ = steps.__doc__

    @overload
    def __get__(self, session: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, session: object, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, session: Any, owner: type) -> Any:
        if session is None:
            return self._steps
        run = run_blocking if isinstance(session, Blocking) else run_async
        bound = self._steps.__get__(session)
        return wraps(bound)(lambda *args, **kwargs: run(bound(*args, **kwargs)))


def operation(steps: Callable[Concatenate[Any, P], Iterator[Job[T]]]) -> Operation[P, T]:
    """For a generator that yields its one job."""
    return Operation(contextmanager(steps))


def loop_operation(work: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Operation[P, T]:
    """For a coroutine that runs on the runtime's loop."""

    @wraps(work)
    def steps(session: Any, /, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
        return on_loop(session.engine, lambda: work(session, *args, **kwargs))

    return Operation(steps)
