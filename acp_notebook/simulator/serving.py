"""Puts a simulator on stdio, on a pair of streams or on one of the SDK's transports."""

import asyncio
from typing import Any

from acp.stdio import stdio_streams

from ..model.limits import LINE_BYTES
from .agent import Simulator
from .settings import Settings


async def serve(channel: Any, reader: asyncio.StreamReader | None = None, *, settings: Settings | None = None) -> None:
    """Serve one client until it leaves. Pass an SDK transport, or a stream writer and its reader."""
    await Simulator(settings or Settings(), channel, reader).listen()


async def serve_stdio(settings: Settings) -> None:
    reader, writer = await stdio_streams(LINE_BYTES)
    await Simulator(settings, writer, reader, owns_process=True).listen()
