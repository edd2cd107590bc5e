"""What the parts of one session share."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from ..agents.quirks import Quirks
from ..model.masking import Masker
from ..model.transcript import Transcript
from . import secrets
from .desk import Desk
from .loop import spawn
from .options import Options
from .wire.log import WireLog


class Context:
    def __init__(self, options: Options, parent: "Context | None" = None) -> None:
        """A context with a `parent` shares its agent process, and so its log."""
        self.options = options
        self.transcript = Transcript()
        self.masker: Masker = parent.masker if parent else Masker(str(options.cwd))
        self.log: WireLog = parent.log if parent else WireLog(self.masker)
        self.agent_name: str = parent.agent_name if parent else options.label
        self.quirks: Quirks = parent.quirks if parent else Quirks()
        self.notes: list[str] = []
        """What the next prompt must also tell the agent."""
        self.streams_used = False
        self.desk = Desk()
        """The desk of the turn or operation in progress."""
        self.learn_secrets()

    def learn_secrets(self, variables: Mapping[str, object] | None = None) -> None:
        """From the options and the environment, and from the user's Python `variables`."""
        secrets.learn(self.masker, self.options, variables or {})

    def call_back(self, callback: Callable[[Any], Any], argument: object) -> asyncio.Task[Any]:
        """Call a user's function, plain or async, so that it can neither hold up nor stop the loop."""
        return self.desk.as_caller(spawn, _call_aside(callback, argument))


async def _call_aside(callback: Callable[[Any], Any], argument: object) -> Any:
    called: Future[Any] = Future()

    def call() -> None:
        if called.set_running_or_notify_cancel():
            try:
                called.set_result(callback(argument))
            except BaseException as error:
                called.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    # Not the loop's pool: callbacks that block would use up the threads that end processes.
    threading.Thread(target=copy_context().run, args=(call,), name="acp_notebook-callback", daemon=True).start()
    result = await asyncio.wrap_future(called)
    try:
        return await result if inspect.isawaitable(result) else result
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(repr(error)) from None
