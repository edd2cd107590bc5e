"""Everything that the agent sends to one session arrives here, in wire order."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

from ...model.errors import UsageError
from ...model.items import PermissionOption, ToolCall
from ...model.json import Json, as_object, as_objects, as_text
from ...model.transcript import STATE_UPDATES
from ..context import Context
from ..edits import Edits
from ..loop import spawn
from ..toolbox import Toolbox
from ..wire import rpc
from ..wire.link import Link
from .approvals import Approvals, once
from .cards import Cards
from .coverage import Coverage
from .files import Files
from .questions import Questions
from .terminals import Terminals


class Inbox:
    def __init__(self, context: Context, edits: Edits) -> None:
        self._context = context
        self._edits = edits
        self._coverage = Coverage(context.options.cwd)
        self.approvals = Approvals(context, self._on_allowed)
        self.questions = Questions(context)
        self.terminals = Terminals(context, self.approvals, self._coverage)
        self.toolbox: Toolbox | None = None
        self.link: Link | None = None
        self.session_id = ""
        self.loading = False
        """While the agent replays a history that we already have."""
        self.failure_signalled = False
        self._cards = Cards(context, lambda: self.toolbox)
        self._unnamed = itertools.count()
        self._handlers: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "session/request_permission": self._request_permission,
            "elicitation/create": self.questions.create,
        }
        if not context.options.remote:
            files = Files(context, self.approvals, self._coverage, edits)
            self._handlers |= {"fs/read_text_file": files.read, "fs/write_text_file": files.write}
            for action in ("create", "output", "wait_for_exit", "kill", "release"):
                self._handlers[f"terminal/{action}"] = getattr(self.terminals, action)

    def notified(self, method: str, params: Json) -> bool:
        if method == "session/update":
            session_id = as_text(params.get("sessionId"))
            return self._update(as_object(params.get("update")), "" if session_id == self.session_id else session_id)
        if hook := self._context.options.extensions.get(method):
            self._context.call_back(hook, params)
            return True
        # A URL question closes when the user consents, so its completion changes nothing.
        return method == "elicitation/complete"

    async def requested(self, method: str, params: Json) -> Any:
        if handler := self._handlers.get(method):
            try:
                return await handler(params)
            except (PermissionError, UnicodeError, UsageError) as error:
                raise rpc.Refusal(rpc.INVALID_PARAMS, str(error)) from None
            except OSError as error:
                raise rpc.Refusal(rpc.INTERNAL_ERROR, str(error)) from None
        if hook := self._context.options.extensions.get(method):
            result = await self._context.call_back(hook, params)
            return {} if result is None else result
        raise rpc.Refusal(rpc.METHOD_NOT_FOUND, f"Method not found: {method}")

    def disconnected(self) -> None:
        spawn(self.terminals.kill_all(release=True))

    async def settle(self) -> None:
        """Withdraw all that waits for the user, and let it be recorded."""
        self.approvals.cancel_open()
        self.questions.cancel_open()
        self._coverage.expire()
        if self.toolbox:
            await asyncio.gather(*self.toolbox.abandon(), return_exceptions=True)
        await asyncio.sleep(0)

    def _update(self, update: Json, subagent: str) -> bool:
        transcript, quirks = self._context.transcript, self._context.quirks
        kind = update.get("sessionUpdate")
        if self.loading and kind not in STATE_UPDATES:
            return True
        if kind == "session_info_update":
            self.failure_signalled |= quirks.signals_failure(update)
            if retry := quirks.retry_notice(update):
                transcript.notify(retry, severity="warning")
        elif kind in ("tool_call", "tool_call_update"):
            self._cards.update(update, subagent)
            return True
        known = transcript.apply(update, subagent)
        if kind == "subagent_update" and self.link and (child := as_text(update.get("sessionId"))):
            self.link.route(child, self)
        return known

    async def _request_permission(self, params: Json) -> Json:
        options = tuple(
            PermissionOption(id, as_text(entry.get("name"), id), as_text(entry.get("kind")))
            for entry in as_objects(params.get("options"))
            if (id := as_text(entry.get("optionId")))
        )
        update = as_object(params.get("toolCall")) or {"title": as_text(params.get("title"), "Permission")}
        call_id = as_text(update.get("toolCallId")) or f"permission {next(self._unnamed)}"
        choice = once(options, allow=True)
        # A call to our own server is asked about at our gate, which sees its real arguments.
        if not (choice and self._cards.is_ours(call_id, params)):
            subagent = "" if params.get("sessionId") == self.session_id else as_text(params.get("sessionId"))
            turn, call = self._cards.asked_about(update | {"toolCallId": call_id}, subagent)
            choice = (await self.approvals.request(turn, call, options)).choice
        return {"outcome": {"outcome": "selected", "optionId": choice.id} if choice else {"outcome": "cancelled"}}

    def _on_allowed(self, call: ToolCall, choice: PermissionOption) -> None:
        if not call.in_kernel and not self._context.options.remote:
            self._coverage.add(call, choice)
            self._edits.copy(call)
