"""The tools that really act: files, commands and MCP calls. They go through the client where it offers to help."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from acp import RequestError

from ..model.errors import UsageError
from ..model.json import Json
from .blocks import fenced, text_content
from .turn import Turn

SHELL = ["cmd", "/c"] if os.name == "nt" else ["sh", "-c"]
OUTPUT_BYTES = 1024 * 1024
_PATH_THEN_TEXT = re.compile(r'(?:"([^"]+)"|(\S+))\s?(.*)', re.DOTALL)


def _locate(turn: Turn, name: str) -> str:
    return os.path.normpath(Path(turn.session.record.cwd, name))


async def _read_text(turn: Turn, path: str) -> str:
    if turn.peer.supports("fs", "readTextFile"):
        return str((await turn.request("fs/read_text_file", {"path": path}))["content"])
    return Path(path).read_bytes().decode()


async def _report(turn: Turn, result: Json, success: str) -> None:
    await turn.say(success if result["status"] == "completed" else f"That failed. {result['rawOutput']}")


async def read(turn: Turn, argument: str) -> None:
    name = argument.strip().strip('"')
    path = _locate(turn, name)

    async def work(call: Json) -> Json:
        text = await _read_text(turn, path)
        return {"content": [text_content(fenced(text))], "rawOutput": text}

    call = {"title": f"Read {name}", "kind": "read", "locations": [{"path": path}], "rawInput": {"path": path}}
    result = await turn.tool(call, work)
    await _report(turn, result, f"Read {len(result['rawOutput'])} characters from `{name}`.")


async def write(turn: Turn, argument: str) -> None:
    quoted, bare, text = _PATH_THEN_TEXT.findall(argument)[0]
    name = quoted or bare
    path = _locate(turn, name)
    try:
        old_text = await _read_text(turn, path)
    except (RequestError, OSError, UnicodeError):
        old_text = None

    async def work(call: Json) -> Json:
        if turn.peer.supports("fs", "writeTextFile"):
            await turn.request("fs/write_text_file", {"path": path, "content": text})
        else:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(text.encode())
        return {}

    call = edit_call(f"Write {name}", path, old_text, text) | {"rawInput": {"path": path, "content": text}}
    await _report(turn, await turn.tool(call, work, guarded=True), f"Wrote {len(text)} characters to `{name}`.")


def edit_call(title: str, path: str, old_text: str | None, new_text: str) -> Json:
    diff = {"type": "diff", "path": path, "oldText": old_text, "newText": new_text}
    return {"title": title, "kind": "edit", "locations": [{"path": path}], "content": [diff]}


def command_call(command: str) -> Json:
    return {"title": command, "kind": "execute", "rawInput": {"command": command}}


async def bash(turn: Turn, argument: str) -> None:
    command = argument.strip()

    async def work(call: Json) -> Json:
        if turn.peer.supports("terminal"):
            status, result = await _run_in_client(turn, call, command)
        else:
            status, result = await _run_here(turn, command)
        return result | ({"status": "failed", "rawOutput": f"The command exited with {status}."} if status else {})

    await _report(turn, await turn.tool(command_call(command), work, guarded=True), "The command exited with 0.")


async def _run_in_client(turn: Turn, call: Json, command: str) -> tuple[object, Json]:
    program, *arguments = *SHELL, command
    launch = {"command": program, "args": arguments, "cwd": turn.session.record.cwd, "outputByteLimit": OUTPUT_BYTES}
    terminal = {"terminalId": (await turn.request("terminal/create", launch))["terminalId"]}
    try:
        await turn.update_tool(call, content=[{"type": "terminal", **terminal}])
        ended = await turn.request("terminal/wait_for_exit", terminal)
        output = (await turn.request("terminal/output", terminal))["output"]
    finally:
        with suppress(RequestError, ConnectionError):
            await turn.request("terminal/release", terminal)
    return ended.get("signal") or ended.get("exitCode"), {"rawOutput": output}


async def _run_here(turn: Turn, command: str) -> tuple[object, Json]:
    pipes = asyncio.subprocess
    process = await asyncio.create_subprocess_shell(
        command, cwd=turn.session.record.cwd, stdin=pipes.DEVNULL, stdout=pipes.PIPE, stderr=pipes.STDOUT
    )
    assert process.stdout
    tail = bytearray()
    try:
        while piece := await process.stdout.read(OUTPUT_BYTES):
            tail += piece
            del tail[:-OUTPUT_BYTES]
        await process.wait()
    finally:
        if process.returncode is None:
            _kill_tree(process.pid)
            await process.wait()
    output = tail.decode(errors="replace")
    return process.returncode, {"content": [text_content(fenced(output, "console"))], "rawOutput": output}


def _kill_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        shell = psutil.Process(pid)
        for process in [shell, *shell.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


async def call_mcp(turn: Turn, server: str, tool: str, arguments: Json, timeout: float | None) -> None:
    async def work(call: Json) -> Json:
        return await _mcp_result(turn, server, tool, arguments, timeout)

    # The notebook shows and guards its own tools.
    if server == "notebook":
        result = await work({})
    else:
        result = await turn.tool({"title": f"{server}: {tool}", "rawInput": arguments}, work, guarded=True)
    await turn.say(("error: " if result["status"] == "failed" else "") + result["rawOutput"])


async def _mcp_result(turn: Turn, server: str, tool: str, arguments: Json, timeout: float | None) -> Json:
    try:
        client = await turn.session.servers.client(server)
    except (UsageError, ConnectionError) as error:
        return {"status": "failed", "rawOutput": str(error)}
    from mcp import MCPError

    try:
        result = await asyncio.wait_for(client.call_tool(tool, arguments), timeout)
    except (MCPError, TimeoutError) as error:
        return {"status": "failed", "rawOutput": str(error) or "timeout"}
    blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    return {
        "status": "failed" if result.is_error else "completed",
        "content": [{"type": "content", "content": block} for block in blocks],
        "rawOutput": f"{text}\n\nimages: {sum(block['type'] == 'image' for block in blocks)}",
    }
