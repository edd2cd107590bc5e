"""Starting agents, logging in, and the transports."""

import asyncio
import json
import socket
import sys
import threading

import pytest
import uvicorn
from acp._transport import memory_transport_pair
from support.simulator import replies, request, steps
from support.wait import until

import acp_notebook
from acp_notebook import errors
from acp_notebook.api.starting import options_for
from acp_notebook.simulator.serving import serve
from acp_notebook.simulator.settings import Settings
from acp_notebook.simulator.web import asgi_app

ANSWERS = """
import json, sys
for line, result in zip(sys.stdin, json.loads(sys.argv[1])):
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], **result}), flush=True)
"""


def answering(*results):
    return [sys.executable, "-c", ANSWERS, json.dumps(results)]


def hello(**more):
    return {"result": {"protocolVersion": 1, **more}}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-agent --acp", "no such program is on PATH"),
        ("sh -c 'echo out of order >&2; exit 3'", r"(?s)exited with status 3.*out of order.*%acp doctor"),
        ("sh -c 'echo thinking >&2; exec sleep 60'", r"(?s)did not answer `initialize` within 2 s.*thinking.*--acp"),
        (answering({"result": {"protocolVersion": 7}}), "speaks ACP version 7"),
        (answering({"error": "plain words"}), "plain words"),
        (answering(hello(), {"result": {}}), "without an id"),
        (answering(hello(agentInfo={"name": "acp-simulator"}), {"result": {"sessionId": "s"}}), "where it asks"),
    ],
)
def test_an_agent_that_does_not_start_gives_the_cause_and_the_next_step(workspace, command, message):
    with pytest.raises(errors.StartError, match=message):
        acp_notebook.start(command=command, start_timeout=2 if "sleep" in command else 60)


def test_an_agent_that_fails_on_an_old_node_says_so(workspace, tmp_path):
    for name, script in {"node": "echo v18.1.0", "claude-agent-acp": "echo SyntaxError >&2; exit 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    with pytest.raises(errors.StartError, match=r"(?s)SyntaxError.*needs Node 22 or newer, found 18\.1\.0"):
        acp_notebook.start("claude", env={"PATH": str(tmp_path)})


@pytest.mark.parametrize(
    ("command", "remote"),
    [("ssh box agent", True), ("sudo -u me docker exec box agent", True), ("agent docker", False)],
)
def test_a_command_that_leaves_the_machine_is_remote(workspace, command, remote):
    assert options_for(command=command).remote == remote
    assert options_for("mine", custom_agents={"mine": {"command": command}}).remote == remote


def test_with_nobody_to_ask_a_login_is_explained(start):
    with pytest.raises(errors.LoginRequired, match=r"run `.*--sign-in` in a terminal"):
        start("--login", "terminal")
    session = start("--login", "agent", "--login-at", "prompt")
    with pytest.raises(errors.LoginRequired, match="%acp login simulator-login"):
        session.prompt("Hello")
    session.login("simulator-login")
    assert session.login_status()["state"] == "authenticated"
    assert "In turn 1" in session.prompt("Hello").text
    session.logout()
    assert session.login_status()["state"] == "unauthenticated"


@pytest.fixture
def port(workspace):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(asgi_app(Settings()), log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        until(lambda: server.started, "the server")
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("scheme", ["ws", "http"])
def test_an_agent_at_a_url_gets_no_files_and_its_token_is_not_stored(port, scheme, workspace):
    url = f"{scheme}://127.0.0.1:{port}/acp?token=hunter2hunter2"
    with acp_notebook.start(url, permissions="allow") as session:
        assert "> Hello" in session.prompt("Hello").text
        assert replies(session.prompt(steps(request("fs/read_text_file", path=str(workspace))))) == [{"error": -32601}]
        assert session.prompt("/scenario permission").permissions[0].allowed
        with pytest.raises(errors.UsageError, match="remote"):
            session.undo()
    assert "hunter2" not in repr(acp_notebook.stored_sessions())
    with pytest.raises(errors.UsageError, match="--agent"):
        acp_notebook.resume()
    with acp_notebook.resume(agent=url) as session:
        assert "text: Hello" in session.prompt("/history").text


@pytest.mark.parametrize("scheme", ["ws", "http"])
def test_a_url_that_nothing_serves_is_a_start_error(workspace, scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(errors.StartError, match=r"(?i)could not"):
            acp_notebook.start(f"{scheme}://127.0.0.1:{unused.getsockname()[1]}/acp")


@pytest.mark.parametrize("kind", ["memory", "bytes"])
def test_a_callers_own_streams(workspace, kind):
    async def main():
        if kind == "memory":
            ours, theirs = memory_transport_pair()
            agent = asyncio.create_task(serve(theirs))
        else:
            ours, (reader, writer) = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
            agent = asyncio.create_task(serve(writer, reader))
        async with await acp_notebook.start_async(streams=ours) as session:
            turn = await session.prompt("Hello")
        await agent
        return turn

    assert "> Hello" in asyncio.run(main()).text
