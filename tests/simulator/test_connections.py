"""The simulator as a process, behind a web server, and as a client of MCP servers."""

import asyncio
import json
import socket
import subprocess
import sys

import psutil
import pytest
import uvicorn
from acp import RequestError
from acp.http import create_http_stream
from acp.ws import create_websocket_stream
from mcp.server.mcpserver import MCPServer

from acp_notebook.simulator.__main__ import main
from acp_notebook.simulator.serving import serve
from acp_notebook.simulator.settings import Settings
from acp_notebook.simulator.web import asgi_app

pytestmark = pytest.mark.anyio

MCP_SERVER = """
import asyncio, os
from mcp.server.mcpserver import Image, MCPServer

server, abandoned = MCPServer("test"), asyncio.Event()

@server.tool(structured_output=False)
def draw(count: int):
    return [f"{os.environ['GREETING']} {os.getpid()}", *[Image(data=b"x", format="png")] * count]

@server.tool()
async def stall() -> str:
    try:
        await asyncio.sleep(600)
    finally:
        abandoned.set()

@server.tool()
async def await_abandon() -> str:
    await abandoned.wait()
    return "abandoned"

server.run()
"""


def stdio_server(name, command=sys.executable):
    return {"name": name, "command": command, "args": ["-c", MCP_SERVER], "env": [{"name": "GREETING", "value": "hi"}]}


@pytest.fixture
def host(cleanup):
    """Serve an ASGI app on loopback, and return its address."""

    def host(app):
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        cleanup.push_async_callback(asyncio.gather, asyncio.create_task(server.serve([listener])))
        cleanup.callback(setattr, server, "should_exit", True)
        return f"127.0.0.1:{listener.getsockname()[1]}"

    return host


async def test_a_crash_loses_no_output(spawn, attach):
    process = await spawn("--legacy", "--without", "load,fork")
    client = await attach(process.stdin, process.stdout)
    await client.new()
    assert "models" in client.opened
    assert not client.hello.agent_capabilities.load_session
    long_text = {"say": "x", "times": 100_000, "chunk": 100_000}
    with pytest.raises(ConnectionError):
        await client.simulate({"stderr": "Noise", "times": 2}, long_text, {"crash": 7, "stderr": "Bye"})
    assert len(client.wire[-1]["params"]["update"]["content"]["text"]) == 100_000
    assert (await process.stderr.read(), await process.wait()) == (b"Noise\nNoise\nBye\n", 7)


async def test_raw_bytes_and_a_quiet_exit_from_a_hung_turn(spawn, workspace):
    process = await spawn()

    def send(method, **params):
        process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )

    send("session/new", cwd=str(workspace), mcpServers=[])
    session = json.loads(await process.stdout.readline())["result"]["sessionId"]
    assert b"available_commands_update" in await process.stdout.readline()
    steps = json.dumps([{"raw": "é\udcff\n", "times": 2}, {"hang": True}])
    send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": f"/simulate {steps}"}])
    assert await process.stdout.readexactly(8) == b"\xc3\xa9\xff\n" * 2
    process.stdin.close()
    assert (await process.stderr.read(), await process.wait()) == (b"", 0)


async def test_terminal_login(start, spawn):
    assert (await start(login="terminal", session=False)).hello.auth_methods == []
    client = await start({"auth": {"terminal": True}}, login="terminal", session=False)
    (method,) = client.wire[0]["result"]["authMethods"]
    assert method["type"] == "terminal"
    for code, status in [(b"0000\n", 1), (b"1234\n", 0)]:
        with pytest.raises(RequestError, match="Authentication required"):
            await client.new()
        process = await spawn("--login", "terminal", *method["args"])
        shown, _ = await process.communicate(code)
        assert (b"1234" in shown, process.returncode) == (True, status)
    assert await client.new()


@pytest.mark.parametrize(
    ("flags", "message"), [(["--without", "lod"], "Did you mean 'load'"), (["--delay", "-1"], "zero or more")]
)
def test_bad_flags(capsys, flags, message):
    with pytest.raises(SystemExit, match="2"):
        main(flags)
    assert message in capsys.readouterr().err


async def test_a_bad_script(spawn, workspace):
    (workspace / "script.json").write_text('{"plot": [{"sai": "x"}]}')
    process = await spawn("--script", "script.json")
    _, errors = await process.communicate(b"")
    assert process.returncode == 2
    assert b"Did you mean 'say'" in errors


def test_it_needs_a_client():
    command = [sys.executable, "-m", "acp_notebook.simulator"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 2
    assert "from an ACP client" in result.stderr


def test_start_up_leaves_mcp_alone():
    code = "import sys, acp_notebook.simulator.serving; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("scheme", ["ws", "http"])
async def test_web_transports(host, attach, scheme):
    url = f"{scheme}://{host(asgi_app(Settings(legacy=True)))}/acp"
    client = await attach(await create_websocket_stream(url) if scheme == "ws" else create_http_stream(url))
    await client.call("session/set_model", sessionId=await client.new(), modelId="sim-large")
    assert await client.simulate({"ask": {}}) == "outcome: allow_once"


async def test_streams_in_this_process(attach, cleanup):
    ours, theirs = [(await asyncio.open_connection(sock=end))[::-1] for end in socket.socketpair()]
    cleanup.callback(ours[0].close)
    serving = asyncio.create_task(serve(*theirs))
    client = await attach(*ours)
    await client.new()
    assert await client.simulate({"raw": "\n"}, {"say": "Hello"}) == "Hello"
    with pytest.raises(ConnectionError):
        await client.simulate({"crash": 1})
    await serving


async def test_the_notebook_server_is_called_unasked_over_one_connection(client):
    await client.new(mcpServers=[stdio_server("notebook")])
    said = await client.simulate({"mcp": "draw", "arguments": {"count": 2}})
    pid = int(said.split()[1])
    assert said == f"hi {pid}\n\nimages: 2"
    assert await client.simulate({"mcp": "draw", "arguments": {"count": 0}}) == f"hi {pid}\n\nimages: 0"
    assert (await client.simulate({"mcp": "missing"})).startswith("error: ")
    said = await client.simulate({"mcp": "stall", "timeout": 0.5}, {"mcp": "await_abandon"})
    assert said.startswith("error: timeout\n\nabandoned")
    assert client.asked == client.tools == []
    await client.agent.close_session(session_id=client.session)
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(("transport", "path"), [("http", "mcp"), ("sse", "sse")])
async def test_other_servers_are_shown_and_guarded(client, host, transport, path):
    server, tokens = MCPServer("sums"), set()
    server.add_tool(lambda a, b: str(a + b), "add")
    inner = server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def app(scope, receive, send):
        tokens.update(value for name, value in scope.get("headers", ()) if name == b"x-token")
        await inner(scope, receive, send)

    address = {"url": f"http://{host(app)}/{path}", "headers": [{"name": "X-Token", "value": "dummy"}]}
    await client.new(mcpServers=[{"type": transport, "name": "sums", **address}])
    step = {"mcp": "add", "server": "sums", "arguments": {"a": 1, "b": 2}}
    client.choice = "reject_once"
    assert await client.simulate(step) == "error: Permission was not given."
    assert not tokens
    client.choice = "allow_once"
    assert await client.simulate(step) == "3\n\nimages: 0"
    assert tokens == {b"dummy"}
    assert [(call["title"], call["status"]) for call in client.tools] == [
        ("sums: add", "failed"),
        ("sums: add", "completed"),
    ]
    await client.agent.close_session(session_id=client.session)


async def test_a_server_that_is_absent_or_broken_fails_the_call(client, workspace):
    assert (await client.simulate({"mcp": "draw"})).startswith("error: Unknown MCP server 'notebook'")
    for server in (
        stdio_server("notebook", str(workspace / "missing")),
        stdio_server("notebook") | {"args": ["-c", ""]},
    ):
        await client.new(mcpServers=[server])
        said = await client.simulate({"mcp": "draw"}, {"mcp": "draw"})
        assert said.count("error: Cannot connect to the MCP server 'notebook'") == 2


@pytest.mark.parametrize(
    ("servers", "message"),
    [
        ([stdio_server("a")] * 2, "listed twice"),
        ([stdio_server(" ")], "needs a name"),
        ([stdio_server("a", "")], "needs a command"),
        ([{"name": "a", "command": "b"}], "Invalid params"),
        ([{"type": "http", "name": "a", "url": "nowhere", "headers": []}], "needs an http or https URL"),
        ([{"type": "sse", "name": "a", "url": "http://127.0.0.1/", "headers": []}], "does not offer"),
    ],
)
async def test_bad_server_configs(start, servers, message):
    client = await start(without=["sse"], session=False)
    with pytest.raises(RequestError, match=message):
        await client.new(mcpServers=servers)
