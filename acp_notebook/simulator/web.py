"""Puts the simulator behind the SDK's WebSocket and HTTP server. It needs the `remote` extra."""

import asyncio
from typing import Any

from acp.experimental.negotiation import AgentProtocolRouter
from acp.http.asgi import create_asgi_app
from starlette.applications import Starlette

from .agent import Simulator
from .settings import Settings


class _Router(AgentProtocolRouter):
    """A router is the only kind of agent to which the SDK's server hands the transport itself."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listeners: set[asyncio.Task[None]] = set()

    def connect(self, input_stream: Any, output_stream: Any = None, *, listening: bool = True, **_: Any) -> Any:
        simulator = Simulator(self._settings, input_stream, output_stream)
        if listening:
            listener = asyncio.create_task(simulator.listen())
            self._listeners.add(listener)
            listener.add_done_callback(self._listeners.discard)
        return simulator


def asgi_app(settings: Settings | None = None) -> Starlette:
    """An app that gives each connection to `/acp` its own simulator. It has no access control."""
    return create_asgi_app(_Router(settings or Settings()))
