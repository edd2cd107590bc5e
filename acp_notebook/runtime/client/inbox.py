"""Everything that the agent sends to one session arrives here, in wire order."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...model.events import Event
from ...model.items import PermissionOption, ToolCall
from ...model.json import Json, as_object, as_objects, as_text, dig
from ...model.transcript import STATE_UPDATES
from ..context import Context, call_back
from ..edits import Edits
from ..loop import spawn
from ..toolbox import Toolbox
from ..wire import rpc
from ..wire.link import Link
from .approvals import Approvals, once
from .coverage import Coverage
from .files import Files
from .questions import Questions
from .terminals import Terminals


def _finished(updates: Sequence[Json]) -> bool:
    return any(update.get("status") in ("completed", "failed") for update in updates)


def _diffs(content: Sequence[Json]) -> list[Json]:
    return [entry for entry in content if entry.get("type") == "diff"]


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
        # The agent's own cards for our tools, kept back since we draw ours.
        self._held: dict[str, list[Json]] = {}
        # How many of the toolbox's calls belong to a finished card or to an earlier turn.
        self._calls_matched = 0
        self._diffs_asked: dict[str, list[Json]] = {}
        self._plan_calls: set[str] = set()
        self._unnamed = itertools.count()
        self._handlers: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "session/request_permission": self._request_permission,
            "elicitation/create": self.questions.create,
        }
        if not context.options.remote:
            files = Files(context, self.approvals, self._coverage)
            self._handlers |= {"fs/read_text_file": files.read, "fs/write_text_file": files.write}
            for action in ("create", "output", "wait_for_exit", "kill", "release"):
                self._handlers[f"terminal/{action}"] = getattr(self.terminals, action)
        context.transcript.listen(self._on_event)

    def notified(self, method: str, params: Json) -> bool:
        if method == "session/update":
            session_id = as_text(params.get("sessionId"))
            return self._update(as_object(params.get("update")), "" if session_id == self.session_id else session_id)
        if hook := self._context.options.extensions.get(method):
            spawn(call_back(hook, params))
            return True
        # A URL question closes when the user consents, so its completion changes nothing.
        return method == "elicitation/complete"

    async def requested(self, method: str, params: Json) -> Any:
        if handler := self._handlers.get(method):
            try:
                return await handler(params)
            except (PermissionError, UnicodeError) as error:
                raise rpc.Refusal(rpc.INVALID_PARAMS, str(error)) from None
            except OSError as error:
                raise rpc.Refusal(rpc.INTERNAL_ERROR, str(error)) from None
        if hook := self._context.options.extensions.get(method):
            result = await call_back(hook, params)
            return {} if result is None else result
        raise rpc.Refusal(rpc.METHOD_NOT_FOUND, f"Method not found: {method}")

    def disconnected(self) -> None:
        spawn(self.terminals.kill_all(release=True))

    async def settle(self) -> None:
        """Withdraw all that waits for the user, and let it be recorded."""
        self.approvals.cancel_open()
        self.questions.cancel_open()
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
            if self._hold(update, subagent) or self._show_as_plan(update, subagent):
                return True
            update = self._tidy(update)
        known = transcript.apply(update, subagent)
        if kind == "subagent_update" and self.link and (child := as_text(update.get("sessionId"))):
            self.link.route(child, self)
        return known

    def _tidy(self, update: Json) -> Json:
        update = self._context.quirks.with_exit_code(update)
        # Outside a repository, OpenCode names a file by its absolute path less the first slash.
        if (title := f"/{as_text(update.get('title'))}").startswith(f"{self._context.options.cwd}/"):
            update = update | {"title": title}
        # Agents replace a diff with the outcome, but the transcript must show what was allowed or rejected.
        content = as_objects(update.get("content"))
        if content and not _diffs(content) and (asked := self._diffs_asked.get(as_text(update.get("toolCallId")))):
            update = update | {"content": [*asked, *content]}
        return update

    def _show_as_plan(self, update: Json, subagent: str) -> bool:
        call_id = as_text(update.get("toolCallId"))
        if self._context.quirks.is_plan_call(update):
            self._plan_calls.add(call_id)
        if call_id not in self._plan_calls or update.get("status") == "failed":
            return False
        if isinstance(todos := dig(update, "rawInput", "todos"), list):
            self._context.transcript.apply({"sessionUpdate": "plan", "entries": todos}, subagent)
        return True

    def _hold(self, update: Json, subagent: str) -> bool:
        if not self.toolbox:
            return False
        call_id = as_text(update.get("toolCallId"))
        if call_id not in self._held:
            if update["sessionUpdate"] != "tool_call" or not self._context.quirks.is_notebook_call(update):
                return False
            self._held[call_id] = []
        updates = self._held[call_id]
        was_finished = _finished(updates)
        updates.append(update)
        if was_finished or not _finished(updates):
            return True
        # Calls are counted, not timed: one can reach the socket before its card reaches the wire.
        if self._calls_matched == self.toolbox.calls:
            # It never reached us, so the agent's card is the only record of it.
            self._release(call_id, subagent)
            return True
        self._calls_matched += 1
        if self._calls_matched == self.toolbox.calls and all(map(_finished, self._held.values())):
            # The agent waits for none of its calls, so any that are left have been given up.
            self.toolbox.abandon()
        return True

    def _release(self, call_id: str, subagent: str) -> None:
        for update in self._held.pop(call_id, ()):
            self._context.transcript.apply(update, subagent)

    async def _request_permission(self, params: Json) -> Json:
        options = tuple(
            PermissionOption(id, as_text(entry.get("name"), id), as_text(entry.get("kind")))
            for entry in as_objects(params.get("options"))
            if (id := as_text(entry.get("optionId")))
        )
        update = as_object(params.get("toolCall")) or {"title": as_text(params.get("title"), "Permission")}
        call_id = as_text(update.get("toolCallId")) or f"permission {next(self._unnamed)}"
        held = self._held.get(call_id)
        ours = held and self.toolbox and self.toolbox.connected
        choice = once(options, allow=True)
        # A call to our own server is asked about at our gate, which sees its real arguments.
        if not (choice and held and ours and self._context.quirks.is_notebook_permission(held[0], params)):
            subagent = "" if params.get("sessionId") == self.session_id else as_text(params.get("sessionId"))
            self._release(call_id, subagent)
            turn, call = self._context.transcript.apply_tool(update | {"toolCallId": call_id}, subagent, new=True)
            self._diffs_asked[call_id] = _diffs(call.content)
            choice = (await self.approvals.request(turn, call, options)).choice
        return {"outcome": {"outcome": "selected", "optionId": choice.id} if choice else {"outcome": "cancelled"}}

    def _on_allowed(self, call: ToolCall, choice: PermissionOption) -> None:
        if not call.in_kernel and not self._context.options.remote:
            self._coverage.add(call, choice)
            self._edits.copy(call)

    def _on_event(self, event: Event) -> None:
        if event.type == "turn.started":
            self._coverage.new_turn()
            self._held.clear()
            self._diffs_asked.clear()
            self._plan_calls.clear()
            self._calls_matched = self.toolbox.calls if self.toolbox else 0
