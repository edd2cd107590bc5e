"""Puts a recording into the transcript, and does again what it did to the kernel and the files."""

from collections import deque
from dataclasses import replace
from typing import Any, TypeGuard

from ..model.errors import TapeError
from ..model.items import Item, Message, Question, ToolCall
from ..model.json import as_text, dig
from ..model.masking import PLACEHOLDER
from ..model.state import add_usage
from ..model.text import Text, brief
from ..runtime.conversation import Conversation
from ..runtime.exchange import last_attempt
from ..runtime.request import Request
from . import consent
from .differences import result_difference
from .files import Change, Files
from .portable import Portable
from .records import Recording, as_turn
from .tape import Tape

# The cell tools are left out: what they see and do depends on the front end.
_REPEATED = ("run_code", "inspect_variable", "list_variables")


def _is_repeated(item: Item) -> TypeGuard[ToolCall]:
    if not (isinstance(item, ToolCall) and item.in_kernel and item.name in _REPEATED):
        return False
    allowed = item.permissions[-1].allowed if item.permissions else item.name == "list_variables"
    return allowed and item.status in ("completed", "failed")


def _runs_code(item: Item) -> TypeGuard[ToolCall]:
    return _is_repeated(item) and item.name == "run_code"


def _closed(item: Item) -> Item:
    """Nothing from a tape is still open, so none of it is drawn with buttons."""
    match item:
        case Message():
            return replace(item, done=True)
        case Question(action=None):
            return replace(item, action="cancel")
        case ToolCall():
            decided = (replace(asked, decider=asked.decider or "cancelled") for asked in item.permissions)
            return replace(item, permissions=tuple(decided))
    return item


class Replay:
    def __init__(
        self, conversation: Conversation, request: Request, tape: Tape, recording: Recording, portable: Portable
    ) -> None:
        """Raises ValueError if the recorded answer is not of the type that is asked for."""
        self._conversation = conversation
        self._transcript = conversation.context.transcript
        self._request, self._tape, self._portable = request, tape, portable
        self._files = Files(conversation, portable, keep=request.keep)
        self.recording = recording
        self._unknown: set[str] = set()
        self._items = list(map(_closed, as_turn(portable.unpack(recording.items, self._unknown)).items.values()))
        self._value = self._read_value() if request.answer_type else None

    async def play(self, *, store: bool) -> None:
        labels = self._portable.unpack([entry.label for entry in self.recording.key.attachments])
        self._request.turn.replayed, self._request.turn.attachments = True, tuple(labels)
        missing: set[str] = set()
        changes = list(self._files.changes(self._tape, self.recording, missing))
        self._check_secrets(missing, "".join(map(_code, filter(_runs_code, self._items))))
        steps = self._in_order(changes)
        if effects := self._effects(steps):
            await consent.obtain(self._conversation, self.recording, effects, self._items[0].id, store=store)
        for step in steps:
            if isinstance(step, Change):
                self._files.make(step)
                continue
            if _is_repeated(step):
                await self._repeat(step)
            self._transcript.put(step)
        for name in self._files.skipped:
            self._transcript.notify(f"{name} has changed, so the recorded edit was skipped", severity="warning")
        self._finish()

    def _read_value(self) -> Any:
        assert self._request.answer_type
        self._check_secrets(set(), text := last_attempt(self._items))
        return self._request.answer_type.parse(text)

    def _check_secrets(self, missing: set[str], text: str) -> None:
        """A placeholder can be shown, but must not run, be written to a file or become a value."""
        named = {name.removesuffix(".json") for name in PLACEHOLDER.findall(text)}
        if names := sorted(missing | (named & self._unknown)):
            raise TapeError(
                f"The recorded turn needs the secret {brief(', '.join(names), 200)}, which a tape never holds. "
                "Set it as it was set when recording, or ask again with --fresh."
            )

    def _in_order(self, changes: list[Change]) -> list[Item | Change]:
        """Each edit follows its tool call, or that of a later edit: calls made at once can end in any order."""
        waiting, last = deque(changes), {change.edit.call: place for place, change in enumerate(changes)}
        steps: list[Item | Change] = []
        for item in self._items:
            steps.append(item)
            while len(changes) - len(waiting) <= last.get(item.id, -1):
                steps.append(waiting.popleft())
        return steps

    def _effects(self, steps: list[Item | Change]) -> list[ToolCall]:
        """All that may happen. Until code has run, the files' states are certain, so a conflict stops us at once."""
        effects, contents, certain = [], {}, True
        for step in steps:
            if isinstance(step, Change):
                if step.path not in contents:
                    contents[step.path] = self._files.read(step).data
                if not certain or self._files.is_due(step, contents[step.path]):
                    effects.append(step.card(contents[step.path]))
                    contents[step.path] = step.data
            elif _runs_code(step):
                if not self._conversation.inbox.toolbox:
                    raise TapeError(
                        "The recorded turn ran code in the kernel, and this session has no kernel tools. "
                        "Replay it in a notebook, without --no-kernel-tools, or ask again with --fresh."
                    )
                card = ToolCall(id="", title="Run code in the kernel", name=step.name, kind="execute", in_kernel=True)
                effects.append(replace(card, raw_input={"code": _code(step)}))
                certain = False
        return effects

    async def _repeat(self, recorded: ToolCall) -> None:
        if not (toolbox := self._conversation.inbox.toolbox):
            return
        self._transcript.put(replace(recorded, status="in_progress", terminal=Text(), content=()))
        now = await toolbox.rerun(recorded)
        if not self._request.keep and (difference := result_difference(recorded, now, self._portable)):
            self._transcript.put(now)
            raise TapeError(
                f"The result of {recorded.name} differs from the recording, so the recorded answer may be wrong.\n"
                f"{difference}\nAsk again with --fresh, or accept the recording with --keep."
            )

    def _finish(self) -> None:
        turn, closing, state = self._request.turn, self.recording.closing, self._transcript.state
        usage = closing.usage
        state.usage = add_usage(state.usage, usage)
        if usage.context_used or usage.context_size or usage.total_tokens or usage.cost:
            self._transcript.apply(
                {"sessionUpdate": "usage_update", "used": usage.context_used, "size": usage.context_size}
            )
        if closing.title and (title := self._portable.unpack(closing.title)) != state.title:
            self._transcript.apply({"sessionUpdate": "session_info_update", "title": title})
        # An agent that is running has the values that it has, whatever the recorded one had.
        for chosen in () if self._conversation.ready else closing.options.items():
            self._transcript.read_options({}, chosen)
        turn.stop_reason, turn.usage, turn.value = closing.stop_reason, usage, self._value


def _code(call: ToolCall) -> str:
    return as_text(dig(call.raw_input, "code"))
