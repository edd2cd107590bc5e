"""What the runtime needs of the `notebook` tools, which only a kernel can provide."""

from collections.abc import Awaitable, Sequence
from typing import Protocol

from ..model.items import ToolCall
from ..model.json import Json


class Toolbox(Protocol):
    calls: int
    """How many calls have arrived."""

    @property
    def connected(self) -> bool: ...

    async def serve(self) -> Json:
        """Start the MCP server if need be, and return its entry for `mcpServers`."""

    async def rerun(self, call: ToolCall) -> ToolCall:
        """Carry out a recorded call again, unasked and unshown, and return it with today's result."""

    def abandon(self) -> Sequence[Awaitable[object]]:
        """Stop the calls in progress, and return them."""

    async def close(self) -> None: ...
