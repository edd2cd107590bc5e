"""File edits, into a recording and out of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..model.errors import TapeError
from ..model.items import ToolCall
from ..model.json import as_text
from ..model.text import brief
from ..runtime.conversation import Conversation
from ..runtime.edits import Edit as LiveEdit
from ..runtime.workspace import FileState, confine, in_style_of, read_state, write_states
from .portable import Portable
from .records import ABSENT, UNKNOWN, Edit, Key, Recording, text_state
from .tape import Tape


def recorded_edits(conversation: Conversation, key: Key, portable: Portable) -> list[Edit]:
    """Those of the turn that is ending."""
    live = conversation.edits
    states = key.files | {portable.path(path): portable.state(state.data) for path, state in live.before.items()}
    last = {step.path: step for step in live.steps}
    edits = []
    for step in live.steps:
        name, after = portable.path(step.path), portable.pack_file(step.after.data)
        before = states.get(name) or _state_before(step, conversation, portable)
        states[name] = left = text_state(after)
        if last[step.path] is step:
            with suppress(OSError):
                left = portable.state(read_state(step.path).data)
        if {states[name], left} != {before}:
            edits.append(
                Edit(edit=name, call=step.call_id, before=before, after=after, left=left * (left != states[name]))
            )
    return edits


def _state_before(step: LiveEdit, conversation: Conversation, portable: Portable) -> str:
    """For an edit made unasked, by undoing its diff. If that is wrong, the state matches no file and replay stops."""
    call = conversation.context.transcript.current.items.get(step.call_id)
    entries = call.content if isinstance(call, ToolCall) else ()
    cwd = conversation.context.options.cwd
    diffs = [entry for entry in entries if (cwd / as_text(entry.get("path")).strip("\0")).resolve() == step.path]
    text = (step.after.data or b"").decode(errors="surrogateescape").replace("\r\n", "\n")
    for entry in reversed(diffs):
        old, new = entry.get("oldText"), as_text(entry.get("newText"))
        if not isinstance(old, str):
            return ABSENT
        if text.count(new) != 1:
            return UNKNOWN
        text = text.replace(new, old)
    return text_state(portable.pack(text)) if diffs else UNKNOWN


@dataclass(frozen=True)
class Change:
    """A recorded edit, as it would be made here."""

    edit: Edit
    path: Path
    data: bytes | None
    done: set[str]
    """The states that show that it has been made."""

    def card(self, current: bytes | None) -> ToolCall:
        """Built from what will be written, since a tape's own card could show something else."""
        old, new = (None if data is None else data.decode(errors="backslashreplace") for data in (current, self.data))
        diff = {"type": "diff", "path": str(self.path), "oldText": old, "newText": new or ""}
        verb, kind = ("Delete", "delete") if new is None else ("Write", "edit")
        return ToolCall(id="", title=f"{verb} {self.path}", kind=kind, content=(diff,))


class Files:
    """Makes the edits of one recording."""

    def __init__(self, conversation: Conversation, portable: Portable, *, keep: bool) -> None:
        self._conversation = conversation
        self._context = conversation.context
        self._portable = portable
        self._keep = keep
        self.skipped: dict[str, None] = {}
        """The files that `--keep` left alone, since they have changed."""

    def changes(self, tape: Tape, recording: Recording, missing: set[str]) -> Iterator[Change]:
        for edit in recording.edits:
            name, text = self._portable.unpack([edit.edit, edit.after], missing)
            try:
                path = confine(name, self._context.options.roots)
                data = None if text is None else text.encode(errors="surrogateescape")
            except (OSError, ValueError) as error:
                raise _unusable(edit, error) from None
            yield Change(edit, path, data, tape.later_states(recording, edit.edit, set()))

    def read(self, change: Change) -> FileState:
        try:
            # Located again: code that has run since may have changed a link.
            return read_state(confine(change.path, self._context.options.roots))
        except OSError as error:
            raise _unusable(change.edit, error) from None

    def is_due(self, change: Change, current: bytes | None) -> bool:
        """Whether a file with that content gets the edit. Raises if it is in no state that the tape knows."""
        state = self._portable.state(current)
        if state == change.edit.before:
            return state != change.edit.after_state
        if state not in change.done:
            if not self._keep:
                raise TapeError(
                    f"{brief(change.edit.edit, 200)} is neither as it was before the recorded edit nor as it was "
                    "after, so it was left alone. Restore it, ask again with --fresh, or skip the edit with --keep."
                )
            self.skipped[change.edit.edit] = None
        return False

    def make(self, change: Change) -> None:
        before = self.read(change)
        if not self.is_due(change, before.data):
            return
        after = replace(before, data=_in_style_of(before.data, change.data))
        try:
            if change.path in self._context.desk.open_notebooks():
                raise OSError("it is open in the editor")
            write_states({change.path: after})
        except OSError as error:
            raise _unusable(change.edit, error) from None
        self._conversation.edits.changed(change.edit.call, change.path, before, after)


def _in_style_of(old: bytes | None, data: bytes | None) -> bytes | None:
    """A checkout's line ends may differ from those of the recording."""
    if not old or not data or b"\0" in data or b"\n" not in old:
        return data
    return in_style_of(old, data if b"\r\n" in old else data.replace(b"\r\n", b"\n"))


def _unusable(edit: Edit, error: Exception) -> TapeError:
    name, cause = brief(edit.edit, 200), brief(str(error), 300)
    return TapeError(f"The recorded edit of {name} cannot be made: {cause}. Ask again with --fresh.")
