"""Serves MCP on a Unix socket, in a directory that only this user can open."""

import asyncio
import importlib
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from ..._version import __version__
from ...model import limits
from ...model.json import Json
from ...runtime.loop import spawn
from . import bridge
from .specs import INSTRUCTIONS, SPECS

_HEARTBEAT_SECONDS = 10


class _Lines:
    """A connection, as the pair of text files that the `mcp` library's stdio transport takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()


class Server:
    def __init__(self, call: Callable[[str, Json], Awaitable[Json]]) -> None:
        """`call` takes a tool's name and arguments, and gives its MCP result."""
        self._call = call
        self._listener: asyncio.Server | None = None
        self.connections: set[asyncio.Task[None]] = set()

    async def start(self) -> Json:
        if not self._listener:
            self._directory = tempfile.TemporaryDirectory(prefix="acp-", ignore_cleanup_errors=True)
            self._socket = Path(self._directory.name, "mcp")
            self._listener = await asyncio.start_unix_server(self._accept, self._socket, limit=limits.LINE_BYTES)
        arguments = ["-I", "-S", bridge.__file__, str(self._socket)]
        return {"name": "notebook", "command": sys.executable, "args": arguments, "env": []}

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
            self._directory.cleanup()
        for connection in self.connections:
            connection.cancel()
        await asyncio.gather(*self.connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections.add(connection := spawn(self._serve(_Lines(reader, writer))))
        connection.add_done_callback(self.connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, lines: Any) -> None:
        await asyncio.to_thread(importlib.import_module, "mcp.server.lowlevel")
        from mcp.server.lowlevel import Server as McpServer
        from mcp.server.stdio import stdio_server

        server = McpServer(
            "notebook",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list_tools(self, context: Any, params: Any) -> Any:
        from mcp.types import ListToolsResult

        tools = [
            {
                "name": name,
                "description": spec.description,
                "inputSchema": spec.schema,
                "annotations": {"readOnlyHint": spec.kind == "read"},
                # Otherwise Claude hides the description until it searches for it.
                "_meta": {"anthropic/alwaysLoad": True},
            }
            for name, spec in SPECS.items()
        ]
        return ListToolsResult.model_validate({"tools": tools})

    async def _call_tool(self, context: Any, params: Any) -> Any:
        from mcp.types import CallToolResult

        heartbeat = spawn(_keep_alive(context))
        try:
            return CallToolResult.model_validate(await self._call(params.name, params.arguments or {}))
        finally:
            heartbeat.cancel()


async def _keep_alive(context: Any) -> None:
    """Some agents give up on a silent call after a minute, which a person deciding can exceed."""
    beats = 0
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        await context.session.report_progress(beats := beats + 1)
