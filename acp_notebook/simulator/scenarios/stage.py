"""Pretend work, paced so that a person can watch it happen."""

import asyncio
import re
from pathlib import Path

from ...model.json import Json
from ..blocks import fenced, text_content
from ..tools import command_call, edit_call
from ..turn import Turn

CHUNK_SECONDS = 0.015
BEAT_SECONDS = 0.15


class Stage:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._delay = turn.delay or CHUNK_SECONDS

    async def beat(self) -> None:
        await asyncio.sleep(BEAT_SECONDS)

    async def say(self, text: str) -> None:
        await self.turn.say(text, delay=self._delay)

    async def think(self, text: str) -> None:
        await self.turn.say(text, thought=True, delay=self._delay)

    async def tool(self, call: Json, result: Json, *, guarded: bool = False) -> bool:
        """Whether the call completed."""

        async def work(call: Json) -> Json:
            await self.beat()
            return result

        return bool((await self.turn.tool(call, work, guarded=guarded))["status"] == "completed")

    async def read(self, name: str, text: str) -> None:
        call = {"title": f"Read {name}", "kind": "read", "locations": [{"path": self._path(name)}]}
        await self.tool(call, {"content": [text_content(fenced(text, "python"))]})

    async def search(self, pattern: str, matches: str) -> None:
        call = {"title": f'Search for "{pattern}"', "kind": "search", "rawInput": {"pattern": pattern}}
        await self.tool(call, {"content": [text_content(fenced(matches))]})

    async def edit(self, name: str, old_text: str | None, new_text: str, *, guarded: bool = False) -> bool:
        return await self.tool(edit_call(f"Edit {name}", self._path(name), old_text, new_text), {}, guarded=guarded)

    async def run(self, command: str, output: str, exit_code: int = 0, *, guarded: bool = False) -> bool:
        status = "failed" if exit_code else "completed"
        if not self.turn.peer.supports("_meta", "terminal_output"):
            plain = fenced(re.sub(r"\x1b\[[\d;]*m", "", output), "console")
            result = {"status": status, "content": [text_content(plain)]}
            return await self.tool(command_call(command), result, guarded=guarded)

        # This is how Claude's adapter shows a command that it runs itself, to clients that opt in.
        async def work(call: Json) -> Json:
            terminal = {"terminal_id": call["toolCallId"]}
            content = [{"type": "terminal", "terminalId": call["toolCallId"]}]
            await self.turn.update_tool(call, content=content, _meta={"terminal_info": terminal})
            for line in output.splitlines(keepends=True):
                await asyncio.sleep(3 * self._delay)
                await self.turn.update_tool(call, _meta={"terminal_output": terminal | {"data": line}})
            return {"status": status, "_meta": {"terminal_exit": terminal | {"exit_code": exit_code}}}

        return bool((await self.turn.tool(command_call(command), work, guarded=guarded))["status"] == "completed")

    def _path(self, name: str) -> str:
        return str(Path(self.turn.session.record.cwd, name))
