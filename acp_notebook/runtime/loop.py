"""The runtime's own thread and event loop, so that agents are served whatever the caller's thread does."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from ..model.errors import UsageError

T = TypeVar("T")
logger = logging.getLogger("acp_notebook")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_owner = 0
_tasks: set[asyncio.Task[Any]] = set()


def get_loop() -> asyncio.AbstractEventLoop:
    global _loop, _owner
    if _owner and _owner != os.getpid():
        raise UsageError(
            "A forked process cannot use agents once its parent has. Use `session.map`, or multiprocessing's `spawn`."
        )
    with _lock:
        if _loop is None:
            _owner = os.getpid()
            for name in ("acp", "mcp"):
                # Left to propagate, their tracebacks land in whichever cell opened the connection.
                logging.getLogger(name).addHandler(logging.NullHandler())
                logging.getLogger(name).propagate = False
            if sys.platform == "win32":
                _loop = asyncio.ProactorEventLoop()
            else:
                _loop = asyncio.SelectorEventLoop()
            threading.Thread(target=_loop.run_forever, name="acp_notebook", daemon=True).start()
        return _loop


def on_loop_thread() -> bool:
    return threading.current_thread().name == "acp_notebook"


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, get_loop())


def spawn(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that may outlive whoever waits for it, so that its failure may go unread."""
    task = asyncio.create_task(coroutine)
    _tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logger.debug("%s failed", task, exc_info=error)
