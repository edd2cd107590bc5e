"""Puts a simulator on stdio, on a pair of streams or on one of the SDK's transports."""

import asyncio
import os
import stat
from typing import Any

from acp.stdio import stdio_streams

from ..model.errors import UsageError
from ..model.limits import LINE_BYTES
from .agent import Simulator
from .settings import Settings


async def serve(channel: Any, reader: asyncio.StreamReader | None = None, *, settings: Settings | None = None) -> None:
    """Serve one client until it leaves. Pass an SDK transport, or a stream writer and its reader."""
    await Simulator(settings or Settings(), channel, reader).listen()


async def serve_stdio(settings: Settings) -> None:
    for descriptor in (0, 1):
        mode = os.fstat(descriptor).st_mode
        # asyncio cannot watch a file, and would wait on /dev/null for ever.
        if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)):
            raise UsageError("Stdin and stdout must be pipes. Start the simulator from an ACP client.")
    reader, writer = await stdio_streams(LINE_BYTES)
    await Simulator(settings, writer, reader, owns_process=True).listen()
