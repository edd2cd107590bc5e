"""The client, as the simulator sees it."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from acp import RequestError
from acp.connection import Connection

from ..model.json import Json, dig


def invalid(message: object) -> RequestError:
    return RequestError(-32602, str(message))


class Peer:
    def __init__(self, connection: Connection, writer: asyncio.StreamWriter | None, owns_process: bool) -> None:
        self.connection = connection
        self.capabilities: Json = {}
        self._writer = writer
        self._owns_process = owns_process
        self._background: set[asyncio.Task[None]] = set()

    def supports(self, *path: str) -> bool:
        # An empty object means yes.
        return dig(self.capabilities, *path) not in (None, False)

    async def update(self, session_id: str, update: Json) -> None:
        await self.connection.send_notification("session/update", {"sessionId": session_id, "update": update})

    def after_response(self, work: Callable[[], Awaitable[Any]]) -> None:
        """Do the work once the request that this task handles has been answered."""
        handler = asyncio.current_task()
        assert handler

        async def run() -> None:
            # The SDK began to wait for the handler first, so it wakes, and sends, first.
            await asyncio.wait([handler])
            with suppress(ConnectionError):
                await work()

        task = asyncio.create_task(run())
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def write_raw(self, data: bytes) -> None:
        if self._writer is None:
            raise invalid("This transport carries whole messages. Use stdio or streams for a raw step.")
        self._writer.write(data)
        await self._writer.drain()

    async def crash(self, status: int) -> None:
        """Exit once all that was sent is out. Inside another program, only drop the connection."""
        if self._writer:
            self._writer.close()
            await self._writer.wait_closed()
        if self._owns_process:
            os._exit(status)
        await self.connection.close()

    async def close(self) -> None:
        await self.connection.close()
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
