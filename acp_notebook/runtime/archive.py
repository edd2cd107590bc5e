"""Keeps one session in the store, without its secrets, and says what resuming it needs."""

import asyncio
import json
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..model.errors import StoreError, UsageError
from ..model.json import Json
from ..model.masking import PLACEHOLDER, is_secret_value, map_strings
from ..model.text import encodable
from ..model.turn import Turn, Usage
from .conversation import Conversation
from .options import is_url
from .secrets import in_arguments
from .store import Store, StoredSession, process_mark, worker

T = TypeVar("T")


async def in_store(work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(worker.submit(work, *arguments))


def this_notebook() -> str:
    """The notebook's path, which Jupyter Server gives to the kernels that it starts."""
    name = os.environ.get("JPY_SESSION_NAME", "")
    return name and str(Path(name).absolute())


def _has_credentials(url: str) -> bool:
    return "?" in url or "@" in url.partition("://")[2].partition("/")[0]


def _is_private(server: Json) -> bool:
    """Whether an MCP server's entry may hold a credential, perhaps one that `${NAME}` has put there."""
    words = [server.get("url", ""), *server.get("args", ())]
    values = [value for value in os.environ.values() if is_secret_value(value)]
    risky = (("://" in word and _has_credentials(word)) or any(value in word for value in values) for word in words)
    return bool(server.get("env") or server.get("headers") or in_arguments(words)) or any(risky)


class Archive:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._store = Store()
        self._place = {"directory": str(Path.cwd()), "notebook": this_notebook()}
        self._saved = 0
        self._claimed = self._in_use = False
        self.id = uuid.uuid4().hex[:8]
        self.problem = ""
        """Why the last write failed. Turns that it held are written with the next one."""

    async def check(self) -> None:
        await in_store(self._store.check)

    async def restore(self, stored: StoredSession) -> None:
        from ..model.records import load_turn

        conversation, transcript = self._conversation, self._conversation.context.transcript
        records = await in_store(self._store.claim, stored, process_mark(os.getpid()))
        self.id, self._saved, self._claimed = stored.id, len(records), True
        try:
            details = json.loads(stored.details)
            turns = [load_turn(record) for record in records]
            transcript.restore(turns, stored.title, Usage(**details["usage"]), details["reported_cost"])
            conversation.history = [transcript.turns[number - 1] for number in details["history"]]
            options, then = conversation.context.options, details["options"]
            # An agent's own session keeps its directory and its instructions, so a change needs a new one.
            system = conversation.context.masker.mask(options.system)
            if (str(options.cwd), system) == (then["cwd"], then["system"]):
                conversation.session_id, conversation.told = details["session_id"], details["told"]
            conversation.context.notes = details["notes"]
        except (ValueError, LookupError, TypeError) as error:
            raise self._store.damaged(f"session {stored.id} is damaged ({error})") from None

    def save(self) -> None:
        """Write what is new, in the background."""
        context = self._conversation.context
        turns = context.transcript.turns
        if not turns:
            return
        self._claimed = self._in_use = True
        row: Json = {
            "name": context.options.name,
            "agent": context.options.label,
            "title": context.transcript.state.title or turns[0].prompt,
            "details": self._details(),
        }
        write = partial(self._write, row, turns, len(turns) - (not turns[-1].finished))
        try:
            worker.submit(write)
        except RuntimeError:
            write()  # The main thread has ended, and the worker with it.

    async def close(self) -> None:
        # A resume that failed must not replace the stored options with its own.
        if self._in_use:
            self.save()
        if self._claimed:
            worker.submit(self._store.release, self.id)
            await in_store(lambda: None)

    def _write(self, row: Json, turns: list[Turn], count: int) -> None:
        from ..model.records import dump_turn

        mask = self._conversation.context.masker.mask
        row = map_strings(row, mask)
        row |= {"title": encodable(" ".join(row["title"].split())[:200]), "details": json.dumps(row["details"])}
        session = StoredSession(
            id=self.id, turns=count, updated=time.time(), holder=process_mark(os.getpid()), **self._place, **row
        )
        try:
            # The last turn that was written may have had late updates since.
            changed = turns[max(self._saved - 1, 0) : count]
            self._store.save(session, {turn.number: map_strings(dump_turn(turn), mask) for turn in changed})
            self._saved, self.problem = count, ""
        except StoreError as error:
            self.problem = str(error)

    def _details(self) -> Json:
        conversation = self._conversation
        options, state = conversation.context.options, conversation.context.transcript.state
        private = [server["name"] for server in options.mcp if _is_private(server)]
        hidden_url = is_url(options.agent) and _has_credentials(options.agent)
        return {
            "options": {
                "agent": "" if hidden_url else options.agent,
                "command": list(options.command),
                "cwd": str(options.cwd),
                "add_dirs": list(map(str, options.add_dirs)),
                "model": options.model,
                "config": dict(options.config),
                "system": options.system,
                "kernel_tools": options.kernel_tools,
                "permissions": "deny" if options.permissions == "deny" else "ask",
                "mcp": [server for server in options.mcp if server["name"] not in private],
            },
            "withheld": {"env": list(options.env), "mcp": private, "headers": list(options.headers)},
            "session_id": conversation.session_id,
            "history": [turn.number for turn in conversation.history],
            "told": conversation.told,
            "notes": list(conversation.context.notes),
            "usage": asdict(state.usage),
            "reported_cost": state.reported_cost,
        }


def resume_arguments(stored: StoredSession, given: Json, *, waive: bool) -> Json:
    """The stored options under the `given` ones. Refuses while something that was not stored is missing."""
    try:
        details = json.loads(stored.details)
        kept, withheld = dict(details["options"]), details["withheld"]
        servers = {server["name"]: server for server in (*kept["mcp"], *given.get("mcp", ()))}
    except (ValueError, LookupError, TypeError) as error:
        raise Store().damaged(f"session {stored.id} is damaged ({error})") from None
    missing = [
        *(f"--env {name}=…" for name in withheld["env"] if name not in given.get("env", {})),
        *(f"--header {name}=…" for name in withheld["headers"] if name not in given.get("headers", {})),
        *(f"--mcp FILE with the server {name!r}" for name in withheld["mcp"] if name not in servers),
    ]
    if missing and not waive:
        raise UsageError(
            f"Session {stored.name!r} was started with values that are never stored, and without them its history "
            f"could go elsewhere. Give {', '.join(missing)} again, or pass --waive."
        )
    if not given.get("store", True):
        raise UsageError("A resumed session stays in the store. To keep nothing, start a new one with --no-store.")
    if given.keys() & {"agent", "command", "streams"}:
        kept |= {"agent": "", "command": []}
    elif not (kept["agent"] or kept["command"]):
        raise UsageError(f"The address of session {stored.name!r} was not stored. Give it again with --agent.")
    known = {**os.environ, **given.get("env", {})}

    def refill(placeholder: Any) -> str:
        if placeholder[1] not in known:
            raise UsageError(f"Session {stored.name!r} needs the secret {placeholder[1]}. Give it with --env.")
        return str(known[placeholder[1]])

    kept["mcp"] = list(servers.values())
    return {"name": stored.name, **map_strings(kept, lambda text: PLACEHOLDER.sub(refill, text))} | {
        key: value for key, value in given.items() if key != "mcp"
    }
