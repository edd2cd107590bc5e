"""Copies of the files that a turn's edit tools change, for undo and for tapes.

A diff may be only a fragment, so each file is copied while the agent waits for permission to change it.
"""

from dataclasses import dataclass
from pathlib import Path

from ..model.errors import UsageError
from ..model.events import Event, ToolEvent
from ..model.items import ToolCall
from ..model.turn import Turn
from .client.coverage import EDIT_KINDS
from .context import Context
from .workspace import FileState, confine, read_state, write_states


@dataclass(frozen=True, slots=True)
class Edit:
    """The state in which the tool call with the item id `call_id` left a file."""

    call_id: str
    path: Path
    after: FileState


class Edits:
    """Those of the last turn."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.turn: Turn | None = None
        self.before: dict[Path, FileState] = {}
        self.steps: list[Edit] = []
        self.uncopied: dict[str, str] = {}
        """Files that changed with no copy from before, each with the reason."""
        context.transcript.listen(self._on_event)

    def copy(self, call: ToolCall) -> None:
        """Copy the files that a call is about to change, unless this turn has done so."""
        for name in call.paths if call.kind in EDIT_KINDS else ():
            try:
                path = confine(name, self._context.options.roots)
                if path not in self.before and name not in self.uncopied:
                    self.before[path] = read_state(path)
            except OSError:
                continue  # `_record` reports it, if the edit does happen.

    def changed(self, call_id: str, path: Path, before: FileState, after: FileState) -> None:
        """Record a change that we made ourselves."""
        self.before.setdefault(path, before)
        self.steps.append(Edit(call_id, path, after))

    def undo(self) -> list[Path]:
        """Restore every file, or none. Returns those that changed."""
        if self._context.options.remote:
            raise UsageError("Nothing was undone: the agent is remote, so its files are not ours to restore.")
        for name, reason in self.uncopied.items():
            raise UsageError(f"Nothing was undone: there is no copy of {self._shown(name)} ({reason}).")
        after = {step.path: step.after for step in self.steps}
        restore = {path: self.before[path] for path in after if self.before[path] != after[path]}
        if not restore:
            raise UsageError("Nothing to undo: the edit tools of the last turn in this kernel changed no file.")
        try:
            for path in restore:
                if confine(path, self._context.options.roots) != path or read_state(path) != after[path]:
                    raise UsageError(f"Nothing was undone: {self._shown(path)} has changed since the agent's edit.")
            write_states(restore)
        except OSError as error:
            raise UsageError(f"Nothing was undone: {error}.") from None
        self.before, self.steps = {}, []
        return list(restore)

    def _shown(self, path: str | Path) -> str:
        return self._context.masker.relative(str(path))

    def _on_event(self, event: Event) -> None:
        if event.type == "turn.started":
            self.turn, self.before, self.steps, self.uncopied = event.turn, {}, [], {}
        elif isinstance(event, ToolEvent) and event.type == "tool.end" and event.turn is self.turn:
            local_edit = event.item.kind in EDIT_KINDS and not event.item.in_kernel and not self._context.options.remote
            if local_edit and not event.turn.replayed:
                self._record(event.item)

    def _record(self, call: ToolCall) -> None:
        completed = call.status == "completed"
        if not completed and not any(permission.allowed for permission in call.permissions):
            return
        if completed and not call.paths:
            self.uncopied[f"what “{call.title}” changed"] = "the agent named no file"
        for name in call.paths:
            try:
                path = confine(name, self._context.options.roots)
                self.steps.append(Edit(call.id, path, read_state(path)))
                if path not in self.before:
                    self.uncopied[name] = "the agent changed it without asking"
            except OSError as error:
                self.uncopied[name] = str(error)
