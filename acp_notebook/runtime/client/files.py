"""`fs/read_text_file` and `fs/write_text_file`, confined to the session's roots."""

import asyncio
import codecs
import io
import itertools
import os
from dataclasses import replace
from pathlib import Path

from ...model.items import ToolCall
from ...model.json import Json
from ..context import Context
from ..wire import rpc
from ..workspace import confine, read_state, write_states
from .approvals import OPEN_NOTEBOOK, REJECTED, Approvals
from .coverage import Coverage


def _encode_like(text: str, old: bytes | None) -> bytes:
    """The bytes for `text`, with the line ends and byte order mark of the file that it replaces."""
    data = text.encode()
    if old and b"\r\n" not in data and 2 * old.count(b"\r\n") > old.count(b"\n"):
        data = data.replace(b"\n", b"\r\n")
    if old and old.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data.removeprefix(codecs.BOM_UTF8)
    return data


class Files:
    def __init__(self, context: Context, approvals: Approvals, coverage: Coverage) -> None:
        self._context = context
        self._approvals = approvals
        self._coverage = coverage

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
        if self._coverage.take(path):
            self._write(path, request.content)
            return {}
        transcript = self._context.transcript
        turn, old = transcript.current, read_state(path).data
        old_text = None if old is None else old.decode("utf-8-sig", errors="replace")
        diff = {"type": "diff", "path": str(path), "oldText": old_text, "newText": request.content}
        call = ToolCall(id=transcript.next_id(), title=f"Write {path}", kind="edit", content=(diff,))
        status = "failed"
        try:
            if not (await self._approvals.gate(call, grant="write files")).allowed:
                raise rpc.Refusal(rpc.INTERNAL_ERROR, REJECTED)
            self._coverage.take(path)
            # Located again: a link may have changed while the user decided.
            self._write(self._locate(request.path), request.content)
            status = "completed"
        finally:
            transcript.amend(turn, call.id, status=status)
        return {}

    def _write(self, path: Path, text: str) -> None:
        before = read_state(path)
        if before.data is not None and not os.access(path, os.W_OK):
            raise PermissionError(f"{path} is read-only")
        write_states({path: replace(before, data=_encode_like(text, before.data))})

    def _locate(self, name: str) -> Path:
        if not Path(name).is_absolute():
            raise PermissionError(f"{name} is not an absolute path")
        return confine(name, self._context.options.roots)
