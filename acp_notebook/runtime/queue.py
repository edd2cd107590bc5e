"""Runs a session's turns one at a time, and settles each one's future."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future

from ..model.errors import AcpError, AgentError, TurnCancelled, TurnTimeout, unknown
from ..model.turn import Turn
from .context import Context
from .desk import Desk
from .loop import logger, spawn
from .request import Request, Responder


class TurnQueue:
    def __init__(self, context: Context, responder: Responder, on_turn: Callable[[Turn], None]) -> None:
        """`on_turn` is called with each turn that has ended, before its future is settled."""
        self._context = context
        self._responder = responder
        self._on_turn = on_turn
        self._worker: asyncio.Task[None] | None = None
        self._responding: asyncio.Task[None] | None = None
        self.waiting: list[Request] = []
        self.running: Request | None = None

    @property
    def listed(self) -> list[Request]:
        """Those that wait, less those whose future the caller has cancelled."""
        return [request for request in list(self.waiting) if not request.done.cancelled()]

    def add(self, request: Request) -> None:
        self.waiting.append(request)
        if not self._worker or self._worker.done():
            self._worker = spawn(self._work())

    def stop(self, request: Request, reason: TurnCancelled | None = None, *, insist: bool = False) -> None:
        """Cancel a turn, or take it out of the queue. If it is stopping already, `insist` ends the agent."""
        first = request.stopped is None
        request.stopped = request.stopped or reason or TurnCancelled("The turn was stopped. The session is still open.")
        if request in self.waiting:
            self.waiting.remove(request)
            request.turn.status, request.stopped.turn = "cancelled", request.turn
            if not request.done.cancelled():
                request.done.set_exception(request.stopped)
        elif request is self.running and self._responding and (first or insist):
            self._context.transcript.set_status("stopping")
            self._responding.cancel()

    def at(self, position: int) -> Request:
        """The waiting request at that position, counted from 1."""
        listed = self.listed
        if not 1 <= position <= len(listed):
            raise unknown("place in the queue:", str(position), map(str, range(1, len(listed) + 1)))
        return listed[position - 1]

    def send_now(self, request: Request) -> None:
        """Put a waiting request first, and stop the turn that is running."""
        self.waiting.remove(request)
        self.waiting.insert(0, request)
        if self.running:
            self.stop(self.running)

    async def stop_all(self) -> None:
        for request in [*self.waiting, *filter(None, [self.running])]:
            self.stop(request)
        await self.drained()

    async def drained(self) -> None:
        if self._worker:
            await asyncio.wait([self._worker])

    async def _work(self) -> None:
        while self.waiting:
            request = self.waiting.pop(0)
            if not request.done.set_running_or_notify_cancel():
                request.turn.status = "cancelled"
                continue
            joined = self._coalesce(request)
            self.running, self._context.desk = request, request.desk
            error = await self._run(request)
            self.running, self._context.desk = None, Desk()
            self._on_turn(request.turn)
            for done in (request.done, *joined):
                if error:
                    error.turn = request.turn
                    done.set_exception(error)
                else:
                    done.set_result(request.turn)

    def _coalesce(self, request: Request) -> list[Future[Turn]]:
        joined = []
        while request.coalesces and self.waiting and self.waiting[0].coalesces:
            other = self.waiting.pop(0)
            if other.done.set_running_or_notify_cancel():
                request.turn.prompt += f"\n\n{other.turn.prompt}"
                request.turn.attachments += other.turn.attachments
                request.attachments = (*request.attachments, *other.attachments)
                joined.append(other.done)
        return joined

    async def _run(self, request: Request) -> AcpError | None:
        transcript = self._context.transcript
        transcript.begin(request.turn)
        transcript.set_status("working")
        task = self._responding = spawn(self._responder.respond(request))
        if not (await asyncio.wait([task], timeout=request.timeout))[0]:
            self.stop(request, TurnTimeout(f"The turn was stopped after {request.timeout:g} s. Raise the timeout."))
            await asyncio.wait([task])
        error = request.stopped or self._failure(task)
        if error is None or error is request.stopped:
            transcript.end("cancelled" if error else "completed")
        else:
            transcript.end("failed", error=str(error))
        transcript.set_status("idle")
        return error

    def _failure(self, task: asyncio.Task[None]) -> AcpError | None:
        error = TurnCancelled("The turn was stopped.") if task.cancelled() else task.exception()
        if error is None:
            return None
        if not isinstance(error, AcpError):
            logger.debug("The turn failed", exc_info=error)
            cause, error = error, AgentError(f"The turn failed: {error!r}. `%acp log` shows what led to it.")
            error.__cause__ = cause
        error.args = (self._context.masker.mask(str(error)),)
        return error
