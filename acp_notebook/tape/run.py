"""The turns since the session started, in the order that running the notebook from the top would give them."""

from dataclasses import dataclass, replace

from ..runtime.conversation import Conversation
from ..runtime.desk import Desk
from .records import START, digest


@dataclass(frozen=True, slots=True)
class _Step:
    recording: str
    cell: str
    execution: int
    history: int
    """How many turns the conversation had before it."""


class Run:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._steps: list[_Step] = []
        self._by_cell: dict[str, list[int]] = {}
        self._latest = -1
        self._mapped: dict[str, tuple[int, set[str]]] = {}
        self._start = ""

    @property
    def used(self) -> set[str]:
        """The ids of its recordings."""
        return {step.recording for step in self._steps}.union(*(ids for _, ids in self._mapped.values()))

    async def place(self, desk: Desk) -> int:
        """Where the next turn goes: in place of the one that an earlier run of its cell gave, or else last."""
        if not self._start:
            # A resumed conversation is not a fresh one, so its turns must not pass for a fresh one's.
            earlier = [(turn.prompt, turn.text) for turn in self._conversation.history]
            self._start = f"resumed {digest(repr(earlier))}" if earlier else START
        if 0 <= self._latest < len(self._steps) and (latest := self._steps[self._latest]).cell:
            if (latest.cell, latest.execution) == (desk.cell_id, desk.execution):
                return self._latest + 1
            # That cell may have sent fewer prompts than the time before.
            await self.cut(self._outdated(latest.cell, latest.execution))
        return self._outdated(desk.cell_id, desk.execution)

    def parent(self, place: int) -> str:
        return self._steps[place - 1].recording if place else self._start

    def repeat(self, place: int, recording: str, desk: Desk) -> bool:
        """If the cell gave that recording before, nothing has changed, and the turns after it still stand."""
        step = self._steps[place] if place < len(self._steps) else None
        if not step or (step.recording, step.cell) != (recording, desk.cell_id):
            return False
        self._steps[place], self._latest = replace(step, execution=desk.execution), place
        return True

    async def cut(self, place: int) -> None:
        """Forget the turns from `place` on, and have the agent forget them."""
        if dropped := self._steps[place:]:
            del self._steps[place:]
            for step in dropped:
                self._by_cell[step.cell].pop()
            await self._conversation.rewind(self._conversation.history[: dropped[0].history])

    def add(self, recording: str, desk: Desk) -> None:
        """For the turn that has just joined the conversation."""
        self._latest = len(self._steps)
        self._by_cell.setdefault(desk.cell_id, []).append(self._latest)
        self._steps.append(_Step(recording, desk.cell_id, desk.execution, len(self._conversation.history) - 1))

    def add_mapped(self, recording: str, desk: Desk) -> None:
        execution, ids = self._mapped.get(desk.cell_id, (desk.execution, set()))
        if desk.cell_id and execution != desk.execution:
            ids = set()
        ids.add(recording)
        self._mapped[desk.cell_id] = (desk.execution, ids)

    def _outdated(self, cell: str, execution: int) -> int:
        places = self._by_cell.get(cell, ()) if cell else ()
        return next((place for place in places if self._steps[place].execution != execution), len(self._steps))
