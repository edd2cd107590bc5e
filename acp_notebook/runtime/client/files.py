"""`fs/read_text_file` and `fs/write_text_file`, confined to the session's roots."""

import asyncio
import io
import itertools
import os
from dataclasses import replace
from pathlib import Path

from ...model.items import ToolCall
from ...model.json import Json
from ..context import Context
from ..edits import Edits
from ..wire import rpc
from ..workspace import confine, in_style_of, read_state, write_states
from .approvals import OPEN_NOTEBOOK, REJECTED, Approvals
from .coverage import EDIT_KINDS, Coverage


class Files:
    def __init__(self, context: Context, approvals: Approvals, coverage: Coverage, edits: Edits) -> None:
        self._context = context
        self._approvals = approvals
        self._coverage = coverage
        self._edits = edits

    async def read(self, params: Json) -> Json:
        request = rpc.parse("ReadTextFileRequest", params)
        data = (await asyncio.to_thread(read_state, self._locate(request.path))).data
        if data is None:
            raise rpc.Refusal(rpc.NOT_FOUND, f"Resource not found: {request.path}")
        first = max((request.line or 1) - 1, 0)
        lines = io.StringIO(data.decode("utf-8-sig"), newline="")
        return {
            "content": "".join(itertools.islice(lines, first, None if request.limit is None else first + request.limit))
        }

    async def write(self, params: Json) -> Json:
        request = rpc.parse("WriteTextFileRequest", params)
        path = self._locate(request.path)
        if path in self._context.desk.open_notebooks():
            raise PermissionError(f"{path.name} cannot be written. {OPEN_NOTEBOOK}")
        transcript = self._context.transcript
        turn, old = transcript.current, read_state(path).data
        old_text = None if old is None else old.decode("utf-8-sig", errors="replace")
        content = self._context.masker.unmask(request.content, old_text or "")
        # Undo finds a write through the card that names its file, so one without a card gets ours.
        card = next((call for call in reversed(turn.tool_calls) if self._names(call, path)), None)
        if card and not self._approvals.is_stopping and self._coverage.take(path):
            self._edits.copy(card)
            self._write(path, content)
            return {}
        diff = {"type": "diff", "path": str(path), "oldText": old_text, "newText": content}
        call = ToolCall(id=transcript.next_id(), title=f"Write {path}", kind="edit", content=(diff,))
        status = "failed"
        try:
            if not (await self._approvals.gate(call, grant="write files")).allowed:
                raise rpc.Refusal(rpc.INTERNAL_ERROR, REJECTED)
            self._coverage.take(path)
            # Located again: a link may have changed while the user decided.
            self._write(self._locate(request.path), content)
            status = "completed"
        finally:
            transcript.amend(turn, call.id, status=status)
        return {}

    def _names(self, call: ToolCall, path: Path) -> bool:
        cwd = self._context.options.cwd
        return call.kind in EDIT_KINDS and any((cwd / name).resolve() == path for name in call.paths)

    def _write(self, path: Path, text: str) -> None:
        before = read_state(path)
        if before.data is not None and not os.access(path, os.W_OK):
            raise PermissionError(f"{path} is read-only")
        write_states({path: replace(before, data=in_style_of(before.data, text.encode()))})

    def _locate(self, name: str) -> Path:
        if not Path(name).is_absolute():
            raise PermissionError(f"{name} is not an absolute path")
        return confine(name, self._context.options.roots)
