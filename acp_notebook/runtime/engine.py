"""A live session: its conversation, its queue of turns and its place in the store, put together."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..model.errors import AcpError, StoreError, TapeError, UsageError
from ..model.events import Event
from .archive import Archive
from .context import Context
from .conversation import Conversation
from .desk import Desk
from .exchange import LiveResponder
from .loop import spawn
from .options import Options
from .prompt import UNDONE
from .queue import TurnQueue
from .request import Responder
from .store import StoredSession
from .toolbox import Toolbox


@dataclass(frozen=True)
class Equipment:
    """What the layers above add to a session, and to every session that branches from it."""

    toolbox: Callable[["Engine"], Toolbox | None] = lambda engine: None
    responder: Callable[["Engine", LiveResponder], Responder] = lambda engine, live: live


class Engine:
    def __init__(self, options: Options, equipment: Equipment, parent: "Engine | None" = None) -> None:
        self.parent = parent
        """The session that this one was forked from, or works for in a `map`."""
        self.context: Context = Context(options, parent.context if parent else None)
        self.transcript = self.context.transcript
        self.conversation = Conversation(self.context)
        self.archive = Archive(self.conversation) if options.store else None
        self.conversation.inbox.toolbox = equipment.toolbox(self)
        self.responder = equipment.responder(self, LiveResponder(self.conversation))
        self.queue = TurnQueue(self.context, self.responder, lambda turn: self.save())
        self.workers: set[Engine] = set()
        """Those of a `map` in progress."""
        self.batches: set[Callable[[], None]] = set()
        """The way to stop each such `map`."""
        self._equipment = equipment
        self._closing: asyncio.Task[None] | None = None
        self.transcript.listen(self._report_store_problem)

    @property
    def options(self) -> Options:
        return self.context.options

    @property
    def closed(self) -> bool:
        return self._closing is not None

    @contextmanager
    def at(self, desk: Desk) -> Iterator[None]:
        """Do something outside a turn for the person at `desk`. A turn in progress keeps its own desk."""
        if not self.queue.running:
            self.context.desk = desk
        try:
            yield
        except AcpError as error:
            error.args = (self.context.masker.mask(str(error)),)
            raise
        finally:
            if self.context.desk is desk:
                self.context.desk = Desk()

    async def start(self, stored: StoredSession | None = None) -> None:
        try:
            if self.archive:
                await (self.archive.restore(stored) if stored else self.archive.check())
            await self.responder.open()
        except BaseException:
            await self.close()
            raise
        self.save()

    def branch(self, options: Options) -> "Engine":
        """A session with no history, in this one's agent process if the agent can run several at once."""
        child = Engine(options, self._equipment, self)
        link = self.conversation.link
        if link and link.alive and (self.context.quirks.shares_process or options.streams):
            child.conversation.share(link)
        return child

    async def fork(self, name: str, desk: Desk) -> "Engine":
        if self.options.tape and self.options.tape_mode == "replay":
            raise TapeError("A fork needs an agent, and replay mode starts none. Use --tape-mode auto.")
        await self.queue.drained()
        child = self.branch(replace(self.options, name=name, tape=None))
        source, state = self.conversation, self.transcript.state
        child.transcript.restore(self.transcript.turns, state.title, state.usage, state.reported_cost)
        child.conversation.history = [child.transcript.turns[turn.number - 1] for turn in source.history]
        child.conversation.told, child.context.notes = source.told, list(self.context.notes)
        try:
            with child.at(desk):
                await child.conversation.open(fork_of=source.session_id if source.told else "")
        except BaseException:
            await child.close()
            raise
        child.save()
        return child

    def stop_maps(self) -> None:
        for stop in list(self.batches):
            stop()

    def undo(self) -> list[Path]:
        if self.queue.running:
            raise UsageError("A turn is still running. Wait for it, or cancel it, and then undo.")
        restored = self.conversation.edits.undo()
        names = ", ".join(self.context.masker.relative(str(path)) for path in restored)
        outcome = f"These are as they were before it: {names}. Commands and kernel state were not undone."
        # An agent that has yet to be told of the turn, now or after a rewind, learns of the undo along with it.
        self.transcript.notify(UNDONE, outcome)
        if self.conversation.told >= len(self.conversation.history):
            self.context.notes.append(f"The user undid your file edits of the last turn. {outcome}")
        self.save()
        return restored

    def save(self) -> None:
        if self.archive:
            self.archive.save()

    async def close(self) -> None:
        self._closing = self._closing or spawn(self._close())
        await asyncio.shield(self._closing)

    async def end(self) -> None:
        """Close it for its user, who must hear of turns that could not be stored."""
        was_open = not self.closed
        await self.close()
        if was_open and self.archive and self.archive.problem:
            raise StoreError(f"The session has ended, but its last turns were not stored. {self.archive.problem}")

    async def _close(self) -> None:
        await asyncio.gather(self.queue.stop_all(), *(worker.close() for worker in self.workers))
        await self.conversation.disconnect()
        if toolbox := self.conversation.inbox.toolbox:
            await toolbox.close()
        if self.archive:
            await self.archive.close()
        self.transcript.set_status("closed")

    def _report_store_problem(self, event: Event) -> None:
        if event.type == "turn.started" and self.archive and self.archive.problem:
            asyncio.get_running_loop().call_soon(
                self.transcript.notify, "The last turn could not be stored", self.archive.problem, "warning"
            )
