"""Handles to a session."""

import os
from asyncio import iscoroutine
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self, Unpack

from ..host.waiting import Job
from ..model.errors import UsageError, unknown
from ..model.events import EVENT_TYPES, Event
from ..model.json import Json
from ..model.state import SessionState
from ..model.turn import Turn
from ..runtime import account
from ..runtime.engine import Engine
from ..runtime.loop import logger, on_loop_thread, spawn
from . import registry
from .export import export_turns
from .operations import Blocking, Steps, loop_operation, on_loop, operation, run_async, run_blocking
from .prompting import Prompting, PromptOptions, Stream, learn_secrets, make_requests, mapping


class BaseSession:
    """The methods marked as operations block on a `Session`, and are awaited on an `AsyncSession`."""

    def __init__(self, entry: registry.Entry, lease: object = None) -> None:
        self._entry = entry
        self._lease = lease or object()
        if lease is None:
            entry.leases.append(self._lease)

    @property
    def engine(self) -> Engine:
        """The runtime behind the handle. It is not a stable interface."""
        if self.closed:
            raise UsageError(f"Session {self.name!r} is closed. Start a new one, or resume it.")
        return self._entry.engine

    @property
    def closed(self) -> bool:
        return self._entry.engine.closed or self._lease not in self._entry.leases

    @property
    def name(self) -> str:
        return self._entry.engine.options.name

    @property
    def id(self) -> str:
        """Its id in the store, for `resume`. Empty if it is not stored."""
        archive = self._entry.engine.archive
        return archive.id if archive else ""

    @property
    def state(self) -> SessionState:
        """Its status, options, commands, title and total usage."""
        return self._entry.engine.transcript.state

    @property
    def turns(self) -> list[Turn]:
        return list(self._entry.engine.transcript.turns)

    @property
    def queued(self) -> list[Turn]:
        """The turns that have not begun, in order."""
        return [request.turn for request in self._entry.engine.queue.listed]

    @property
    def last_map(self) -> list[Turn]:
        """Every turn of the latest `map`, in order, even if it failed or was interrupted."""
        return self._entry.last_map

    def share(self) -> Self:
        """Another handle. The session ends when the last one is closed."""
        self.engine  # noqa: B018
        return type(self)(self._entry)

    def on(self, event_type: str, callback: Callable[[Any], object]) -> Callable[[], None]:
        """Call `callback`, on the runtime's thread, with each event of a type or of "*". Returns the way to stop."""
        if event_type not in (*EVENT_TYPES, "*"):
            raise unknown("event", event_type, EVENT_TYPES)
        context = self.engine.context

        async def finish(call: Awaitable[object]) -> None:
            try:
                await call
            except (Exception, SystemExit):
                logger.exception("The callback for %s failed", event_type)

        def listener(event: Event) -> None:
            try:
                if event_type in (event.type, "*") and iscoroutine(result := context.desk.as_caller(callback, event)):
                    context.desk.as_caller(spawn, finish(result))
            except BaseException:
                logger.exception("The callback for %s failed", event_type)

        return context.transcript.listen(listener)

    @operation
    def prompt(self, prompt: str, *, display: bool = False, **options: Unpack[PromptOptions]) -> Iterator[Job[Turn]]:
        """Send a prompt, and give the finished turn. With `display`, its transcript stays in the output."""
        prompting = Prompting(self.engine, make_requests(self.engine, [prompt], options)[0], display=display)
        try:
            yield prompting.job
        finally:
            prompting.stage.close()

    def stream(self, prompt: str, **options: Unpack[PromptOptions]) -> Stream:
        """Send a prompt when the result is iterated, and give its events as they happen."""
        return Stream(self.engine, make_requests(self.engine, [prompt], options)[0])

    def submit(
        self, prompt: str, *, display: bool = False, coalesce: bool = False, **options: Unpack[PromptOptions]
    ) -> Future[Turn]:
        """Queue a prompt. With `display` in a front end that cannot show a turn after its cell, this waits for it.

        With `coalesce`, it joins the last queued prompt if that has it too, and both get the one turn.
        """
        request = make_requests(self.engine, [prompt], options)[0]
        request.coalesces = coalesce and not (display or request.answer_type)
        prompting = Prompting(self.engine, request, display=display)
        if display:
            prompting.detach_or_wait()
        else:
            prompting.stage.detach()
        if not on_loop_thread():
            prompting.queued.wait()
        return prompting.request.done

    @operation
    def map(
        self,
        prompts: Iterable[str],
        *,
        concurrency: int = 4,
        return_exceptions: bool = False,
        **options: Unpack[PromptOptions],
    ) -> Iterator[Job[list[Any]]]:
        """Send each prompt in a fresh conversation. Gives the values if there is a `type`, else the turns."""
        if isinstance(prompts, str) or hasattr(prompts, "columns") or concurrency < 1:
            raise UsageError("`map` takes a list or a column of prompts, and a concurrency of at least 1.")
        # These prompts are built from data, where an @ must not reach for a variable or a file.
        options.setdefault("mentions", False)
        requests = make_requests(self.engine, list(prompts), options)
        self._entry.last_map = [request.turn for request in requests]
        with mapping(self.engine, requests, concurrency, lenient=return_exceptions) as job:
            yield job

    @loop_operation
    async def cancel(self) -> None:
        """Stop the running turn and any `map`, and empty the queue."""
        self.engine.stop_maps()
        await self.engine.queue.stop_all()

    @loop_operation
    async def dequeue(self, position: int | None = None) -> None:
        """Remove the queued turn at a position, counted from 1, or all of them."""
        queue = self.engine.queue
        for request in list(queue.waiting) if position is None else [queue.at(position)]:
            queue.stop(request)

    @loop_operation
    async def send_now(self, position: int) -> None:
        """Stop the running turn in favour of a queued one."""
        self.engine.queue.send_now(self.engine.queue.at(position))

    @loop_operation
    async def configure(self, option: str, value: str | bool) -> None:
        """Set `model`, `mode` or another of `state.options`. Both may be given by id or by readable name."""
        await self.engine.responder.configure(option, value)
        self.engine.save()

    @loop_operation
    async def restart(self) -> None:
        """Start the agent again, and keep the conversation."""
        await self.engine.queue.stop_all()
        await self.engine.conversation.disconnect()
        await self.engine.responder.open()

    @loop_operation
    async def undo(self) -> list[Path]:
        """Restore the files that the last turn's edit tools changed, all or none, and give their paths."""
        return self.engine.undo()

    @loop_operation
    async def fork(self, name: str = "") -> Any:
        """A new session that continues from this conversation, and becomes the current one."""
        if name in registry.entries():
            raise UsageError(f"There is already a session named {name!r}. Choose another name, or stop that one.")
        with registry.naming(name, f"{self.name}-fork") as name:
            engine = await self.engine.fork(name, self.engine.context.desk)
            registry.make_current(entry := registry.Entry(engine))
        return type(self)(entry)

    @loop_operation
    async def login(self, method: str = "") -> None:
        """Log in with one of the agent's methods; without one, choose from a menu."""
        await self.engine.conversation.login(method)

    @loop_operation
    async def logout(self) -> None:
        await account.call(self.engine.conversation, "logout")

    @loop_operation
    async def login_status(self) -> Json:
        return await account.call(self.engine.conversation, "auth/status")

    @loop_operation
    async def rename(self, title: str) -> None:
        """Give the conversation a title, in the agent's own list too if it keeps titles."""
        await account.rename(self.engine.conversation, title)
        self.engine.save()

    @loop_operation
    async def agent_sessions(self) -> list[Json]:
        """The agent's own list of its sessions in this directory."""
        return await account.list_sessions(self.engine.conversation)

    @loop_operation
    async def delete_agent_session(self, session_id: str) -> None:
        await account.call(self.engine.conversation, "session/delete", {"sessionId": session_id})

    @loop_operation
    async def request(self, method: str, params: Json | None = None) -> Json:
        """Call any method of the agent. A `sessionId` of None, or a missing one for `session/...`, is filled in."""
        return await account.call(self.engine.conversation, method, params)

    @loop_operation
    async def notify(self, method: str, params: Json | None = None) -> None:
        await (await self.engine.conversation.open()).notify(method, params or {})

    def log(self) -> str:
        """Recent messages and the agent's stderr, with secrets masked."""
        learn_secrets(self._entry.engine)
        return self._entry.engine.context.log.text()

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the conversation as Markdown, HTML or JSON, by the file's suffix."""
        export_turns(self.turns, learn_secrets(self._entry.engine), self.state.title or self.name, Path(path))

    @operation
    def close(self) -> Iterator[Job[None]]:
        """Close this handle. Closing it again does nothing."""
        with self._closing() as job:
            yield job

    def _closing(self) -> Steps[None]:
        async def close() -> None:
            if self._lease in self._entry.leases:
                self._entry.leases.remove(self._lease)
            if not self._entry.leases:
                await self._entry.engine.end()

        return on_loop(self._entry.engine, close)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseSession) and other._lease is self._lease

    def __hash__(self) -> int:
        return hash(self._lease)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {'closed' if self.closed else self.state.status}>"


class Session(BaseSession, Blocking):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        run_blocking(self._closing())


class AsyncSession(BaseSession):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await run_async(self._closing())
