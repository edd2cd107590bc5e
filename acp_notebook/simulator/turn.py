"""One prompt being answered, and the moves that a reply is made of."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from acp import RequestError

from ..model.json import Json, as_text, dig
from .blocks import count_tokens, prompt_tokens, text_block, text_content
from .options import mode_asks
from .session import Session

CHUNK_CHARS = 24
PERMISSION_OPTIONS = [
    {"optionId": kind, "name": name, "kind": kind}
    for kind, name in (("allow_once", "Allow"), ("allow_always", "Always allow"), ("reject_once", "Reject"))
]


class Stopped(Exception):
    """Ends the turn early. Its argument is the stop reason."""


class Failed(Exception):
    """Fails the prompt, even from inside a tool call. Its arguments are those of a `RequestError`."""


class Turn:
    def __init__(self, session: Session, blocks: list[Json], delay: float) -> None:
        self.session = session
        self.peer = session.peer
        self.blocks = blocks
        self.delay = delay
        self.number = session.turn_count + 1
        self.ignores_cancel = False
        self.afterwards: list[Callable[[Turn], Awaitable[None]]] = []
        """What to do once the response has gone."""
        self._serial = itertools.count(1)
        self._updates: list[Json] = []
        self._characters_sent = 0
        self._task: asyncio.Future[None]

    async def run(self, reply: Callable[["Turn"], Awaitable[None]]) -> Json:
        """Give the reply, and return the prompt's response."""
        self.session.log_prompt(self.blocks)
        self.session.running = self
        self._task = asyncio.ensure_future(reply(self))
        try:
            await asyncio.wait([self._task])
        finally:
            await self.abort()
            self.session.running = None
            read, written = prompt_tokens(self.blocks), count_tokens(self._characters_sent)
            usage_update = self.session.log_reply(self._updates, read + written)
            for work in self.afterwards:
                self.peer.after_response(partial(work, self))
        stop_reason = self._stop_reason()
        await self.session.update(usage_update)
        usage = {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}
        return {"stopReason": stop_reason, "usage": usage}

    def cancel(self) -> None:
        if not self.ignores_cancel:
            self._task.cancel()

    async def abort(self) -> None:
        if self._task.cancel():
            await asyncio.wait([self._task])

    def _stop_reason(self) -> str:
        try:
            self._task.result()
        except asyncio.CancelledError:
            return "cancelled"
        except Stopped as stop:
            return str(stop)
        except Failed as failure:
            raise RequestError(*failure.args) from None
        return "end_turn"

    def new_id(self, kind: str) -> str:
        return f"{self.session.record.id}-{self.number}-{kind}-{next(self._serial)}"

    async def update(self, update: Json, session_id: str | None = None) -> None:
        if session_id is None:
            self._updates.append(update)
        await self.peer.update(self.session.record.id if session_id is None else session_id, update)

    async def request(self, method: str, params: Json) -> Any:
        return await self.peer.connection.send_request(method, {"sessionId": self.session.record.id} | params)

    async def say(
        self, text: str, *, thought: bool = False, chunk: int = CHUNK_CHARS, delay: float | None = None
    ) -> None:
        """Stream one message."""
        delay = self.delay if delay is None else delay
        kind = "agent_thought_chunk" if thought else "agent_message_chunk"
        message = {"sessionUpdate": kind, "messageId": self.new_id("message")}
        sent = 0
        try:
            for index, start in enumerate(range(0, len(text), chunk)):
                # Sending may never yield, and a cancel has to get in.
                if index and (delay or index % 64 == 0):
                    await asyncio.sleep(delay)
                sent = start + chunk
                await self.session.update(message | {"content": text_block(text[start:sent])})
        finally:
            self._characters_sent += min(sent, len(text))
            self._updates.append(message | {"content": text_block(text[:sent])})

    async def plan(self, tasks: list[str], done: int) -> None:
        await self.update(plan_update(tasks, done))

    async def ask(self, call: Json, options: list[Json] = PERMISSION_OPTIONS) -> str:
        """The id of the option that the user chose, or `cancelled`."""
        response = await self.request("session/request_permission", {"toolCall": call, "options": options})
        return as_text(dig(response, "outcome", "optionId"), "cancelled")

    async def update_tool(self, call: Json, **changes: Any) -> None:
        await self.update({"sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], **changes})

    async def tool(self, call: Json, work: Callable[[Json], Awaitable[Json]], *, guarded: bool = False) -> Json:
        """Announce a call, ask if it is guarded and the mode says so, and do the work. Returns its last update."""
        call = {"toolCallId": self.new_id("tool"), "kind": "other", "status": "pending"} | call
        await self.update({"sessionUpdate": "tool_call"} | call)
        result: Json = {"status": "failed", "rawOutput": "Permission was not given."}
        if not guarded or await self._permitted(call):
            await self.update_tool(call, status="in_progress")
            try:
                result = {"status": "completed"} | await work(call)
            except (RequestError, OSError, UnicodeError) as error:
                result = {"status": "failed", "content": [text_content(str(error))], "rawOutput": str(error)}
        await self.update_tool(call, **result)
        return result

    async def _permitted(self, call: Json) -> bool:
        session, kind = self.session, call["kind"]
        if kind in session.always_allowed or not mode_asks(session.record.options["mode"], kind):
            return True
        choice = await self.ask(call)
        if choice == "allow_always":
            session.always_allowed.add(kind)
        return choice in ("allow_once", "allow_always")


def plan_update(tasks: list[str], done: int) -> Json:
    """A plan whose first `done` tasks are complete, with the next one under way."""
    statuses = itertools.chain(["completed"] * done, ["in_progress"], itertools.repeat("pending"))
    entries = [{"content": task, "priority": "medium", "status": next(statuses)} for task in tasks]
    return {"sessionUpdate": "plan", "entries": entries}
