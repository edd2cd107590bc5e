"""The reducer: ACP updates in, turns and events out.

Invariants:
- Any JSON object is accepted as an update. One that means nothing to us is kept in `Turn.unknown_updates`.
- An item stays in the turn where it began, so a late update never moves to a newer turn.
- What arrives between turns joins the last one, or `preamble` before the first.
- Item ids are ours (`1`, `2`, ... in each turn), so equal turns compare equal whatever ids the agent chose.
- A turn ends with every message done and no tool call running.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from . import updates
from .events import Event, ItemEvent, ItemType, PermissionEvent, StateEvent, StateType, TextEvent, ToolEvent, TurnEvent
from .items import Compaction, Item, Media, Message, Notice, Permission, Plan, Question, Role, Subagent, ToolCall
from .json import Json, as_object, as_objects, as_text, dig
from .state import SessionState, Status, add_usage, read_tokens
from .text import Text
from .turn import Turn, Usage

Listener = Callable[[Event], None]
Ending = Literal["completed", "cancelled", "failed"]
KeyedT = TypeVar("KeyedT", ToolCall, Plan, Compaction, Subagent)

STATE_UPDATES = (
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "session_info_update",
    "usage_update",
)
_ROLES: dict[str, Role] = {
    "agent_message_chunk": "agent",
    "agent_thought_chunk": "reasoning",
    "user_message_chunk": "user",
    "session_message_chunk": "relay",
}
_ITEM_EVENTS: dict[type, ItemType] = {
    Plan: "plan.updated",
    Notice: "notice.updated",
    Media: "media.updated",
    Compaction: "compaction.updated",
    Subagent: "subagent.updated",
    Question: "question.updated",
}


class Transcript:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.preamble = Turn(status="completed")
        self.state = SessionState()
        self._listeners: dict[object, Listener] = {}
        # Where the agent's own ids lead: (item type, subagent, id) -> (turn, our id).
        self._index: dict[tuple[type, str, str], tuple[Turn, str]] = {}
        # The message that the next chunk may extend, and the agent's id for it, for each subagent.
        self._open: dict[str, tuple[Turn, Message, str]] = {}
        self._doubtful: list[tuple[Turn, Message, str, str]] = []

    @property
    def current(self) -> Turn:
        return self.turns[-1] if self.turns else self.preamble

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Call `listener` with each event, until the function that is returned is called."""
        self._listeners[key := object()] = listener

        def stop() -> None:
            self._listeners.pop(key, None)

        return stop

    def restore(self, turns: Sequence[Turn], title: str, usage: Usage, reported_cost: float) -> None:
        """Start from the turns of a stored or a forked session."""
        self.turns = [replace(turn, number=number, items=dict(turn.items)) for number, turn in enumerate(turns, 1)]
        self.state.title, self.state.usage, self.state.reported_cost = title, usage, reported_cost

    def begin(self, turn: Turn) -> None:
        self._close_messages()
        self.turns.append(turn)
        turn.number, turn.status = len(self.turns), "running"
        self._emit(TurnEvent("turn.started", turn))

    def end(self, status: Ending, *, error: str = "") -> None:
        turn = self.current
        self._place_doubtful()
        self._close_messages()
        for call in turn.tool_calls:
            if not call.finished:
                self.put(replace(call, status="cancelled"))
        if status != "completed":
            for compaction in turn.items_of(Compaction):
                if compaction.status == "in_progress":
                    self.put(replace(compaction, status="cancelled"))
            for subagent in turn.items_of(Subagent):
                if subagent.state != "idle":
                    self.put(replace(subagent, state="idle"))
        turn.status, turn.error = status, error
        event_type: Any = f"turn.{status}"
        self._emit(TurnEvent(event_type, turn))

    def read_response(self, response: Json) -> None:
        """Take the response to `session/prompt`."""
        turn, tokens = self.current, as_object(response.get("usage"))
        turn.stop_reason = as_text(response.get("stopReason"), "end_turn")
        self._place_doubtful(answered=turn.stop_reason != "cancelled")
        self._close_messages()
        if tokens:
            used = read_tokens(tokens)
            turn.usage, self.state.usage = add_usage(turn.usage, used), add_usage(self.state.usage, used)
            self._emit_state("usage.updated", self.state.usage)

    def read_options(self, message: Json, chosen: tuple[str, str | bool] | None = None) -> None:
        """Take the options in a response or an update, after the value that was just `chosen`, if any."""
        options, mode = self.state.options, self.state.option("mode")
        if chosen:
            self.state.set_value(*chosen)
        self.state.read_options(message)
        if self.state.option("mode") != mode:
            self._emit_state("mode.updated", self.state.option("mode"))
        if self.state.options != options:
            self._emit_state("config.updated", self.state.options)

    def set_status(self, status: Status) -> None:
        if status != self.state.status:
            self.state.status = status
            self._emit_state("status.updated", status)

    def forget_agent_ids(self) -> None:
        """A new agent process may use the ids of the last one again."""
        self._index.clear()

    def apply(self, update: Json, subagent: str = "") -> bool:
        """Reduce one `session/update`, of the subagent with that session id if one is given. False if unknown."""
        kind = as_text(update.get("sessionUpdate"))
        if kind in _ROLES:
            self._add_content(_ROLES[kind], as_object(update.get("content")), update, subagent)
            return True
        match kind:
            case "tool_call" | "tool_call_update":
                self.apply_tool(update, subagent, new=kind == "tool_call")
            case "plan" | "plan_update" | "plan_removed":
                source = as_object(update.get("plan")) or update
                turn, plan = self._find(Plan, subagent, source.get("planId"), new=True)
                self.put(updates.read_plan(plan, source), turn)
            case "compaction_update" | "compaction_summary_chunk":
                turn, compaction = self._find(Compaction, subagent, update.get("compactionId"))
                self.put(updates.merge_compaction(compaction, update), turn)
            case "subagent_update":
                turn, child = self._find(Subagent, "", update.get("sessionId"))
                self.put(updates.merge_subagent(child, update), turn)
            case "session_message":
                self._replace_relayed(update, subagent)
            case "notice":
                severity = as_text(update.get("severity"), "info")
                self.notify(as_text(update.get("title")), as_text(update.get("description")), severity)
            case _ if kind in STATE_UPDATES:
                if not subagent:
                    self._apply_state(kind, update)
            case _:
                self.current.unknown_updates.append(update)
                return False
        return True

    def apply_tool(self, update: Json, subagent: str = "", *, new: bool = False) -> tuple[Turn, ToolCall]:
        """Merge a tool update, even for a call that was never announced."""
        turn, call = self._find(ToolCall, subagent, update.get("toolCallId"), new=new)
        call = updates.merge_tool(call, update)
        self.put(call, turn)
        return turn, call

    def set_permission(self, turn: Turn, call_id: str, permission: Permission) -> ToolCall:
        """Add a permission request to a tool call, or replace the one with its id."""
        call = turn.items[call_id]
        assert isinstance(call, ToolCall)
        permissions = {known.id: known for known in (*call.permissions, permission)}
        call = turn.items[call_id] = replace(call, permissions=tuple(permissions.values()))
        self._emit(
            PermissionEvent(
                "permission.resolved" if permission.decider else "permission.requested", turn, call, permission
            )
        )
        return call

    def amend(self, turn: Turn, item_id: str, **changes: Any) -> None:
        self.put(replace(turn.items[item_id], **changes), turn)

    def notify(self, title: str, description: str = "", severity: str = "info") -> None:
        self.put(Notice(id=self.next_id(), title=title, description=description, severity=severity))

    def withdraw(self, item_id: str) -> None:
        """Take back an item whose id the next one will have, and whose place in a view it will take."""
        del self.current.items[item_id]

    def next_id(self) -> str:
        return str(len(self.current.items) + 1)

    def put(self, item: Item, turn: Turn | None = None) -> None:
        """Add an item to a turn, the current one by default, or replace the item with its id."""
        turn = turn or self.current
        before = turn.items.get(item.id)
        # A notice or a plan can arrive in the middle of a sentence, which must stay in one piece.
        if before is None and not isinstance(item, Notice | Plan):
            self._close_message(item.parent)
        turn.items[item.id] = item
        if isinstance(item, Message):
            if before is None:
                self._emit_text(turn, item, "delta", str(item.body))
            if item.done:
                self._emit_text(turn, item, "completed", str(item.body))
        elif isinstance(item, ToolCall):
            ends = item.finished and not (isinstance(before, ToolCall) and before.finished)
            if before is None or not ends:
                self._emit(ToolEvent("tool.update" if before else "tool.start", turn, item))
            if ends:
                self._emit(ToolEvent("tool.end", turn, item))
        else:
            self._emit(ItemEvent(_ITEM_EVENTS[type(item)], turn, item))

    def _find(self, kind: type[KeyedT], subagent: str, agent_id: object, *, new: bool = False) -> tuple[Turn, KeyedT]:
        """The item that the agent's id names, or a blank one. With `new`, only the current turn is searched."""
        key = (kind, subagent, as_text(agent_id))
        turn, item_id = self._index.get(key, (None, ""))
        if turn is not None and (turn is self.current or not new) and isinstance(item := turn.items[item_id], kind):
            return turn, item
        blank = kind(parent=self._parent(subagent), id=self.next_id())
        self._index[key] = (self.current, blank.id)
        return self.current, blank

    def _parent(self, subagent: str) -> str:
        """Our id for a subagent in the current turn, where it is announced again if it began in an earlier one."""
        if not subagent:
            return ""
        turn, item_id = self._index.get((Subagent, "", subagent), (None, ""))
        if turn is not self.current:
            item_id = self.next_id()
            self._index[Subagent, "", subagent] = (self.current, item_id)
            self.put(Subagent(id=item_id))
        return item_id

    def _add_content(self, role: Role, block: Json, update: Json, subagent: str) -> None:
        parent = self._parent(subagent)
        if block.get("type") != "text":
            if block:
                self.put(Media(id=self.next_id(), parent=parent, block=block))
            return
        text, agent_id = as_text(block.get("text")), as_text(update.get("messageId"))
        if not text:
            return
        turn, message, open_id = self._open.get(parent, (None, None, ""))
        if not (turn and message and message.role == role and agent_id in (open_id, "")):
            turn, item_id = self._index.get((Message, f"{subagent} {role}", agent_id), (self.current, ""))
            earlier = turn.items.get(item_id) if turn is not self.current else None
            if not isinstance(earlier, Message):
                meta = as_object(update.get("_meta"))
                message = Message(id=self.next_id(), parent=parent, role=role, body=Text(text), meta=meta)
                self.put(message)
                self._open[parent] = (self.current, message, agent_id)
                if agent_id:
                    self._index[Message, f"{subagent} {role}", agent_id] = (self.current, message.id)
            else:
                self._doubtful.append((turn, earlier, text, agent_id))
                if self.current.finished:
                    self._place_doubtful()
            return
        message.body.append(text)
        self._emit_text(turn, message, "delta", text)

    def _place_doubtful(self, *, answered: bool = False) -> None:
        """Chunks with an earlier turn's message id are late, unless they are all the answer that this turn has."""
        doubtful, self._doubtful = self._doubtful, []
        ids_are_reused = doubtful and answered and not self.current.text
        for turn, message, text, agent_id in doubtful:
            if ids_are_reused:
                key = (Message, f" {message.role}", agent_id)
                self._index[key] = (self.current, "")
                self._add_content(message.role, {"type": "text", "text": text}, {"messageId": agent_id}, "")
            else:
                message.body.append(text)
                self._emit_text(turn, message, "delta", text)

    def _replace_relayed(self, update: Json, subagent: str) -> None:
        """A `session_message` holds its whole content, where a chunk adds to it."""
        key = (Message, f"{subagent} relay", as_text(update.get("messageId")))
        turn, item_id = self._index.get(key, (self.current, ""))
        blocks = as_objects(update.get("content"))
        recipient = (Subagent, "", as_text(update.get("recipientSessionId")))
        is_shown_by_recipient = update.get("recipientMessageId") and recipient in self._index
        if item_id in turn.items and "content" in update:
            self._close_message(self._parent(subagent))
            self.amend(turn, item_id, body=Text("".join(as_text(block.get("text")) for block in blocks)))
        elif not is_shown_by_recipient:
            for block in blocks:
                self._add_content("relay", block, update, subagent)

    def _close_message(self, parent: str) -> None:
        if parent in self._open:
            turn, message, _ = self._open.pop(parent)
            self.put(replace(message, done=True), turn)

    def _close_messages(self) -> None:
        for parent in list(self._open):
            self._close_message(parent)

    def _apply_state(self, kind: str, update: Json) -> None:
        state = self.state
        match kind:
            case "available_commands_update":
                state.read_commands(update)
                self._emit_state("commands.updated", state.commands)
            case "config_option_update":
                self.read_options(update)
            case "current_mode_update" if mode := as_text(update.get("currentModeId")):
                self.read_options({}, ("mode", mode))
            case "session_info_update":
                if "title" in update:
                    state.title = as_text(update["title"])
                self._emit_state("info.updated", {"title": state.title, "meta": dig(update, "_meta")})
            case "usage_update":
                self.current.usage = state.read_usage(update, self.current.usage)
                self._emit_state("usage.updated", state.usage)

    def _emit_text(self, turn: Turn, message: Message, stage: str, text: str) -> None:
        event_type: Any = f"{'reasoning' if message.role == 'reasoning' else 'message'}.{stage}"
        self._emit(TextEvent(event_type, turn, message, text))

    def _emit_state(self, event_type: StateType, value: object) -> None:
        self._emit(StateEvent(event_type, self.current, value))

    def _emit(self, event: Event) -> None:
        for listener in list(self._listeners.values()):
            listener(event)
