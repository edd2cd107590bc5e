"""`terminal/*`: commands that we run for the agent, with their output live in its tool call."""

import asyncio
import codecs
import itertools
import shlex
import subprocess
import sys
from pathlib import Path

from ...model import limits
from ...model.events import Event, ToolEvent
from ...model.items import ToolCall
from ...model.json import Json, as_text
from ...model.text import Text
from ...model.turn import Turn
from ..context import Context
from ..wire import rpc
from ..wire.process import Child, signal_name
from ..workspace import confine
from .approvals import REJECTED, Approvals
from .coverage import Coverage

_NOT_FOUND = 127
_SHELL = ("cmd", "/c") if sys.platform == "win32" else ("/bin/sh", "-c")


class Terminal:
    def __init__(self, context: Context, byte_limit: int | None) -> None:
        self._transcript = context.transcript
        self._limit = min(limits.TOOL_OUTPUT_CHARS, sys.maxsize if byte_limit is None else byte_limit)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._recent = bytearray()
        self._truncated = False
        self._started = False
        self._child = Child(lambda _, data: self._add(data))
        self._child.ended.add_done_callback(lambda _: self._refresh())
        self.text = Text()
        self.shown_in: tuple[Turn, str] | None = None

    async def start(self, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
        try:
            await self._child.start(argv, cwd, env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
            self._started = True
        except OSError as error:
            self._add(f"{argv[0]}: {error.strerror}\n".encode())
            self._child.ended.set_result(_NOT_FOUND)

    def show_in(self, turn: Turn, call_id: str) -> None:
        self.shown_in = (turn, call_id)
        self._refresh()

    def output(self) -> Json:
        # A cut can fall inside a character, whose other bytes are dropped with it.
        data = bytes(self._recent).lstrip(bytes(range(0x80, 0xC0))) if self._truncated else self._recent
        result: Json = {"output": data.decode(errors="replace"), "truncated": self._truncated}
        return result | {"exitStatus": self._exit_status()} if self._child.ended.done() else result

    async def wait(self) -> Json:
        await asyncio.wait([self._child.ended])
        return self._exit_status()

    async def kill(self) -> None:
        if self._started:
            await self._child.stop()

    def _exit_status(self) -> Json:
        status = self._child.ended.result()
        return (
            {"exitCode": status, "signal": None} if status >= 0 else {"exitCode": None, "signal": signal_name(status)}
        )

    def _add(self, data: bytes) -> None:
        self._recent += data
        if (excess := len(self._recent) - self._limit) > 0:
            del self._recent[:excess]
            self._truncated = True
        self.text.append(self._decoder.decode(data))
        self.text.trim(limits.TOOL_OUTPUT_CHARS)
        self._refresh()

    def _refresh(self) -> None:
        if self.shown_in:
            exit_code = self._exit_status()["exitCode"] if self._child.ended.done() else None
            self._transcript.amend(*self.shown_in, terminal=self.text, exit_code=exit_code)


class Terminals:
    def __init__(self, context: Context, approvals: Approvals, coverage: Coverage) -> None:
        self._context = context
        self._approvals = approvals
        self._coverage = coverage
        self._terminals: dict[str, Terminal] = {}
        self._numbers = itertools.count(1)
        context.transcript.listen(self._on_event)

    async def create(self, params: Json) -> Json:
        request = rpc.parse("CreateTerminalRequest", params)
        options = self._context.options
        cwd = confine(request.cwd or options.cwd, options.roots)
        if not cwd.is_dir():
            raise PermissionError(f"{cwd} is not a directory")
        env = {variable.name: variable.value for variable in request.env or ()}
        # Some agents send a whole shell line as the command.
        argv = [request.command, *request.args] if request.args else [*_SHELL, request.command]
        # No approval of the agent's has shown these variables, and they can change what runs.
        if env or self._approvals.is_stopping or not self._coverage.take_command(argv, cwd):
            await self._ask(shlex.join(argv) if request.args else request.command, cwd, env)
        terminal_id = f"terminal-{next(self._numbers)}"
        terminal = self._terminals[terminal_id] = Terminal(self._context, request.output_byte_limit)
        await terminal.start(argv, cwd, options.environment() | env)
        return {"terminalId": terminal_id}

    async def output(self, params: Json) -> Json:
        return self._find(params).output()

    async def wait_for_exit(self, params: Json) -> Json:
        return await self._find(params).wait()

    async def kill(self, params: Json) -> Json:
        await self._find(params).kill()
        return {}

    async def release(self, params: Json) -> Json:
        terminal = self._find(params)
        del self._terminals[params["terminalId"]]
        await terminal.kill()
        return {}

    async def kill_all(self, *, release: bool = False) -> None:
        terminals = list(self._terminals.values())
        if release:
            self._terminals.clear()
        await asyncio.gather(*(terminal.kill() for terminal in terminals))

    async def _ask(self, command: str, cwd: Path, env: dict[str, str]) -> None:
        transcript = self._context.transcript
        turn, arguments = transcript.current, {"command": command, "cwd": str(cwd), **({"env": env} if env else {})}
        call = ToolCall(id=transcript.next_id(), title=command, kind="execute", raw_input=arguments)
        allowed = (await self._approvals.gate(call, grant="run commands")).allowed
        transcript.amend(turn, call.id, status="completed" if allowed else "failed")
        if not allowed:
            raise rpc.Refusal(rpc.INTERNAL_ERROR, REJECTED)
        self._coverage.take(cwd, command)

    def _find(self, params: Json) -> Terminal:
        terminal_id = as_text(params.get("terminalId"))
        if terminal_id not in self._terminals:
            raise rpc.Refusal(rpc.NOT_FOUND, f"No terminal {terminal_id}")
        return self._terminals[terminal_id]

    def _on_event(self, event: Event) -> None:
        if isinstance(event, ToolEvent):
            for entry in event.item.content:
                terminal = self._terminals.get(as_text(entry.get("terminalId")))
                if terminal and not terminal.shown_in:
                    # Later, so that every listener sees this event before the next.
                    asyncio.get_running_loop().call_soon(terminal.show_in, event.turn, event.item.id)
