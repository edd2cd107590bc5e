"""The cells of the live document, read and changed by its page."""

from collections.abc import Sequence
from typing import Any

from ...model.json import Json
from ...runtime.desk import Desk
from ..tools.cells import Cell
from .channel import Channel
from .runs import Run


class PageCells:
    def __init__(self, channel: Channel, run: Run) -> None:
        self._channel = channel
        self._run = run

    async def read(self, desk: Desk, start: int, end: int | None) -> tuple[Sequence[Cell], int, str]:
        found = await self._ask("read", start=start, end=end)
        cells = [self._cell(position, cell) for position, cell in enumerate(found["cells"], start)]
        note = f"The prompt is in cell {found['prompt']}." if found["prompt"] >= 0 else ""
        return cells, found["total"], note

    async def insert(self, desk: Desk, source: str, cell_type: str, after: str) -> str:
        added = await self._ask("insert", source=source, cellType=cell_type, after=after)
        return f"Added a {cell_type} cell with the id {added}. It has not been run."

    async def source_of(self, desk: Desk, cell_id: str) -> str:
        return str(await self._ask("source", cell=cell_id))

    async def edit(self, desk: Desk, cell_id: str, old: str, new: str) -> None:
        await self._ask("edit", cell=cell_id, old=old, source=new)

    async def _ask(self, kind: str, **fields: object) -> Any:
        run = self._run
        return await self._channel.request(run.client, {"type": kind, "prompt": run.cell, "run": run.id, **fields})

    def _cell(self, position: int, cell: Json) -> Cell:
        heading = f"{cell['type']}, id {cell['id']}" + ", the prompt" * (cell["id"] == self._run.cell)
        images = tuple({"type": "image", **image} for image in cell["images"])
        return Cell(position, heading, cell["source"], cell["output"], images)
