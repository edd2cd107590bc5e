"""Evens out how agents report tool calls, on their way to the transcript."""

from collections.abc import Callable, Sequence

from ...model.events import Event
from ...model.items import ToolCall
from ...model.json import Json, as_objects, as_text, dig
from ...model.turn import Turn
from ..context import Context
from ..toolbox import Toolbox


def _finished(updates: Sequence[Json]) -> bool:
    return any(update.get("status") in ("completed", "failed") for update in updates)


def _diffs(content: Sequence[Json]) -> list[Json]:
    return [entry for entry in content if entry.get("type") == "diff"]


class Cards:
    def __init__(self, context: Context, toolbox: Callable[[], Toolbox | None]) -> None:
        self._context = context
        self._toolbox = toolbox
        # The agent's own cards for our tools, kept back since we draw ours.
        self._held: dict[str, list[Json]] = {}
        # How many of the toolbox's calls belong to a finished card or to an earlier turn.
        self._calls_matched = 0
        self._diffs_asked: dict[str, list[Json]] = {}
        self._plan_calls: set[str] = set()
        context.transcript.listen(self._on_event)

    def update(self, update: Json, subagent: str) -> None:
        if not (self._hold(update, subagent) or self._show_as_plan(update, subagent)):
            self._context.transcript.apply(self._tidy(update), subagent)

    def is_ours(self, call_id: str, request: Json) -> bool:
        """Whether a permission request is certainly for a call to our own server."""
        held, toolbox = self._held.get(call_id), self._toolbox()
        return bool(
            held and toolbox and toolbox.connected and self._context.quirks.is_notebook_permission(held[0], request)
        )

    def asked_about(self, update: Json, subagent: str) -> tuple[Turn, ToolCall]:
        """Show the call of a permission request."""
        self._release(update["toolCallId"], subagent)
        turn, call = self._context.transcript.apply_tool(update, subagent, new=True)
        self._diffs_asked[update["toolCallId"]] = _diffs(call.content)
        return turn, call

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
        toolbox = self._toolbox()
        if not toolbox:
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
        if self._calls_matched == toolbox.calls:
            # It never reached us, so the agent's card is the only record of it.
            self._release(call_id, subagent)
            return True
        self._calls_matched += 1
        if self._calls_matched == toolbox.calls and all(map(_finished, self._held.values())):
            # The agent waits for none of its calls, so any that are left have been given up.
            toolbox.abandon()
        return True

    def _release(self, call_id: str, subagent: str) -> None:
        for update in self._held.pop(call_id, ()):
            self._context.transcript.apply(update, subagent)

    def _on_event(self, event: Event) -> None:
        if event.type == "turn.started":
            self._held, self._diffs_asked, self._plan_calls = {}, {}, set()
            self._calls_matched = toolbox.calls if (toolbox := self._toolbox()) else 0
