"""The MCP servers of one session: checked when it opens, connected when first used."""

import asyncio
import importlib
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..model.errors import unknown
from ..model.json import Json
from .peer import invalid
from .settings import MCP_CAPABILITIES, Settings

if TYPE_CHECKING:
    from mcp import Client


def _problem(config: Json, settings: Settings) -> str | None:
    transport = config.get("type", "stdio")
    if not config["name"].strip():
        return "needs a name"
    if transport == "stdio":
        return None if config.get("command") else "needs a command"
    if transport not in MCP_CAPABILITIES or not settings.offers(transport):
        return f"uses the transport {transport!r}, which this agent does not offer"
    url = urlsplit(config.get("url", ""))
    return None if url.scheme in ("http", "https") and url.hostname else "needs an http or https URL"


def _by_name(pairs: list[Json]) -> dict[str, str]:
    return {pair["name"]: pair["value"] for pair in pairs}


class McpServers:
    def __init__(self, configs: list[Json], cwd: str, settings: Settings) -> None:
        self.configs: dict[str, Json] = {}
        for config in configs:
            name = config["name"]
            if problem := "is listed twice" if name in self.configs else _problem(config, settings):
                raise invalid(f"The MCP server {name!r} {problem}.")
            self.configs[name] = config
        self._cwd = cwd
        self._clients: dict[str, asyncio.Future[Client]] = {}
        self._holders: list[asyncio.Task[None]] = []

    async def client(self, name: str) -> "Client":
        if name not in self.configs:
            raise unknown("MCP server", name, self.configs)
        if name not in self._clients:
            self._clients[name] = asyncio.get_running_loop().create_future()
            self._holders.append(asyncio.create_task(self._hold(name)))
        return await asyncio.shield(self._clients[name])

    async def close(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _hold(self, name: str) -> None:
        """Keep one connection open. It outlives turns, and `mcp` needs the task that opened it to close it."""
        ready = self._clients[name]
        try:
            # On a thread, so that other sessions go on during the slow import.
            mcp = await asyncio.to_thread(importlib.import_module, "mcp")
            async with AsyncExitStack() as stack:
                transport = await self._transport(self.configs[name], stack)
                ready.set_result(await stack.enter_async_context(mcp.Client(transport)))
                await asyncio.Event().wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not ready.done():
                ready.set_exception(ConnectionError(f"Cannot connect to the MCP server {name!r}: {error}"))
        finally:
            del self._clients[name]

    async def _transport(self, config: Json, stack: AsyncExitStack) -> Any:
        from mcp import StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client
        from mcp.shared._httpx_utils import create_mcp_http_client

        match config.get("type"):
            case "sse":
                return sse_client(config["url"], _by_name(config["headers"]))
            case "http":
                http = await stack.enter_async_context(create_mcp_http_client(_by_name(config["headers"])))
                return streamable_http_client(config["url"], http_client=http)
        return StdioServerParameters(
            command=config["command"], args=config["args"], env=_by_name(config["env"]), cwd=self._cwd
        )
