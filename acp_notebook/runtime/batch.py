"""Many prompts at once, each in a conversation of its own."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..model.errors import TurnCancelled
from ..model.state import add_usage
from .engine import Engine
from .request import Request


class Batch:
    """Settles the future of every request, whatever happens to the others."""

    def __init__(
        self, engine: Engine, requests: Sequence[Request], on_start: Callable[[Request, Engine], None]
    ) -> None:
        self._engine = engine
        self._waiting = list(reversed(requests))
        self._running: dict[Request, Engine] = {}
        self._on_start = on_start

    async def run(self, concurrency: int) -> None:
        self._engine.batches.add(self.stop)
        try:
            await asyncio.gather(*(self._work() for _ in range(min(concurrency, len(self._waiting)))))
        finally:
            self._engine.batches.discard(self.stop)

    def stop(self, *, insist: bool = False) -> None:
        while self._waiting:
            request = self._waiting.pop()
            request.turn.status = "cancelled"
            request.done.set_exception(TurnCancelled("The prompt was not sent."))
        for request, worker in self._running.items():
            worker.queue.stop(request, insist=insist)

    async def _work(self) -> None:
        # Each worker keeps one agent process, its own if the agent cannot share, for all of its prompts.
        worker = self._engine.branch(replace(self._engine.options, store=False))
        worker.conversation.inbox.approvals.grants = self._engine.conversation.inbox.approvals.grants
        self._engine.workers.add(worker)
        state = self._engine.transcript.state
        try:
            while self._waiting and not self._engine.closed:
                request = self._waiting.pop()
                self._running[request] = worker
                self._on_start(request, worker)
                worker.queue.add(request)
                await worker.queue.drained()
                del self._running[request]
                state.usage = add_usage(state.usage, request.turn.usage)
                for step in worker.conversation.edits.steps:
                    self._engine.conversation.edits.uncopied[str(step.path)] = "the edits of a `map` are not kept"
                await worker.conversation.rewind([])
        finally:
            if self._engine.closed:
                self.stop()
            await worker.close()
            self._engine.workers.discard(worker)
