"""A session that is open in this process."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ..model.json import Json
from .mcp_servers import McpServers
from .options import MODELS
from .peer import Peer, invalid
from .store import Record, Store

if TYPE_CHECKING:
    from .turn import Turn


class Session:
    def __init__(self, record: Record, store: Store, peer: Peer, servers: McpServers) -> None:
        self.record = record
        self.store = store
        self.peer = peer
        self.servers = servers
        log = store.log(record.id)
        self.turn_count = sum("prompt" in entry for entry in log)
        self.tokens: int = sum(entry.get("tokens", 0) for entry in log)
        self.cost: float = sum(entry.get("cost", 0) for entry in log)
        self.running: Turn | None = None
        self.queued_replies: deque[Callable[[Turn], Awaitable[None]]] = deque()
        self.always_allowed: set[str] = set()
        """The kinds of tool for which the user chose "always"."""
        self.last_terminal = ""

    async def update(self, update: Json) -> None:
        await self.peer.update(self.record.id, update)

    async def rename(self, title: str) -> None:
        if not (title := title.strip()):
            raise invalid("A title cannot be empty.")
        self.record.title = title
        self.store.save(self.record)
        await self.update({"sessionUpdate": "session_info_update", "title": title})

    def log_prompt(self, blocks: list[Json]) -> None:
        # Logged before the reply, so that a turn's number is never used again, even after a crash.
        self.store.append(self.record.id, {"prompt": blocks})
        self.turn_count += 1

    def log_reply(self, updates: list[Json], tokens: int) -> Json:
        """Store a reply and charge for its turn. Returns the usage update."""
        model = MODELS[self.record.options["model"]]
        cost = tokens * model.dollars_per_token
        self.store.append(self.record.id, {"updates": updates, "tokens": tokens, "cost": cost})
        self.tokens += tokens
        self.cost += cost
        return {
            "sessionUpdate": "usage_update",
            "used": min(self.tokens, model.context_size),
            "size": model.context_size,
            "cost": {"amount": round(self.cost, 6), "currency": "USD"},
        }

    async def replay(self) -> None:
        for index, entry in enumerate(self.store.log(self.record.id)):
            chunk = {"sessionUpdate": "user_message_chunk", "messageId": f"{self.record.id}-user-{index}"}
            for block in entry.get("prompt", ()):
                await self.update(chunk | {"content": block})
            for update in entry.get("updates", ()):
                await self.update(update)

    async def close(self) -> None:
        if self.running:
            await self.running.abort()
        await self.servers.close()
