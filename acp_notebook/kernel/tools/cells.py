"""The notebook's cells, as the agent's tools see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from IPython.core.interactiveshell import InteractiveShell

from ...model import limits
from ...model.errors import UsageError
from ...model.json import Json
from ...model.text import shorten
from ...runtime.desk import Desk


@dataclass(frozen=True)
class Cell:
    position: int
    heading: str
    """What stands after its position, such as its type and id."""
    source: str
    output: str = ""
    images: tuple[Json, ...] = ()
    """Image content blocks."""


class Cells(Protocol):
    """Each method raises UsageError with a message for the agent."""

    async def read(self, desk: Desk, start: int, end: int | None) -> tuple[Sequence[Cell], int, str]:
        """Cells from `start`, at least a page of them if there are that many; their total; and a note."""

    async def insert(self, desk: Desk, source: str, cell_type: str, after: str) -> str:
        """Returns what to tell the agent."""

    async def source_of(self, desk: Desk, cell_id: str) -> str: ...

    async def edit(self, desk: Desk, cell_id: str, old: str, new: str) -> None:
        """Refuses unless the cell's source is still `old`."""


class HistoryCells:
    """Without the Lab extension, a kernel knows only the sources that it has run, and can add one cell to a reply."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._inserted: list[tuple[str, str]] = []
        self._in_cell = True
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    async def read(self, desk: Desk, start: int, end: int | None) -> tuple[Sequence[Cell], int, str]:
        history = self._shell.history_manager
        sources = history.input_hist_raw[1:] if history else []
        cells = [Cell(position, "code", source) for position, source in list(enumerate(sources))[start:end]]
        return (
            cells,
            len(sources),
            "These are the sources run so far, in that order; the document itself is not visible.",
        )

    async def insert(self, desk: Desk, source: str, cell_type: str, after: str) -> str:
        def add() -> str:
            if not self._in_cell:
                raise UsageError("No cell can be added from a background turn here. Put the code in your answer.")
            self._inserted.append((cell_type, source))
            self._shell.set_next_input("\n\n".join(_as_code(*cell) for cell in self._inserted))
            return (
                "Added. This front end takes one new code cell for each prompt, below it, so all that you insert "
                "is joined into that one, with Markdown as comments."
            )

        return await desk.run(add)

    async def source_of(self, desk: Desk, cell_id: str) -> str:
        raise UsageError("Cells cannot be edited in this front end. Use insert_cell, or put the code in your answer.")

    async def edit(self, desk: Desk, cell_id: str, old: str, new: str) -> None:
        await self.source_of(desk, cell_id)

    def _before_cell(self, info: object) -> None:
        self._inserted, self._in_cell = [], True

    def _after_cell(self, result: object) -> None:
        self._in_cell = False


def _as_code(cell_type: str, source: str) -> str:
    return source if cell_type == "code" else "\n".join(f"# {line}".rstrip() for line in source.splitlines())


def page(cells: Sequence[Cell], total: int, note: str, end: int | None) -> tuple[str, list[Json]]:
    """As many of the cells as fit in one result, as text and images, and where the next page starts."""
    parts, room = [f"{total} cells. {note}".strip()], limits.MODEL_TEXT_CHARS - 500
    images: list[Json] = []
    following = total
    for cell in cells:
        text = f"--- cell {cell.position}: {cell.heading}\n{shorten(cell.source, limits.MODEL_TEXT_CHARS * 3 // 4)}"
        text += f"\n--- output\n{shorten(cell.output, 2000)}" * bool(cell.output)
        text += f"\n[{len(cell.images)} image(s), attached in order]" * bool(cell.images)
        if len(parts) > 1 and (len(text) > room or len(images) + len(cell.images) > limits.PAGE_IMAGES):
            break
        parts.append(text)
        images += cell.images[: limits.PAGE_IMAGES]
        room, following = room - len(text), cell.position + 1
    if following < min(total, total if end is None else end):
        parts.append(f"There is more: call read_cells with start={following}.")
    return "\n\n".join(parts), images
