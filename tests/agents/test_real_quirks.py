"""The catalog's quirks, held against the real agents through a bare JSON-RPC client."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.real_agents import DONE, Claude, Codex, OpenCode

from acp_notebook.agents.catalog import find_agent, recognise
from acp_notebook.agents.launch import find_launch

MCP_SERVER = """
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "test", "version": "1"}},
    "tools/list": {"tools": [{"name": "run_code", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "forty-two"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
"""
only_opencode = pytest.mark.parametrize("real_agent", [OpenCode], indirect=True, ids=["opencode"])


class Client:
    def __init__(self, agent, process):
        self.quirks, self.process, self.ids = agent.quirks, process, itertools.count(1000)
        self.updates, self.permissions = [], []
        self.info = self.call("initialize", protocolVersion=1, clientCapabilities={})["agentInfo"]

    def write(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def send(self, method, **params):
        self.write(id=(request_id := next(self.ids)), method=method, params=params)
        return request_id

    def read(self):
        message = json.loads(self.process.stdout.readline())
        if message.get("method") == "session/update":
            self.updates.append(message["params"]["update"])
        elif message.get("method") == "session/request_permission":
            self.permissions.append(message["params"])
        return message

    def answer(self, request, kind):
        option = next(option for option in request["params"]["options"] if option["kind"] == kind)
        self.write(id=request["id"], result={"outcome": {"outcome": "selected", "optionId": option["optionId"]}})

    def wait(self, request_id, choice="reject_once"):
        while "method" in (message := self.read()) or message["id"] != request_id:
            if message.get("method") == "session/request_permission":
                self.answer(message, choice)
        assert "error" not in message
        return message["result"]

    def call(self, method, **params):
        return self.wait(self.send(method, **params))

    def open(self, *servers):
        entries = [{"name": name, "command": sys.executable, "args": ["-c", MCP_SERVER], "env": []} for name in servers]
        session = self.call("session/new", cwd=str(Path.cwd()), mcpServers=entries)["sessionId"]
        self.call("session/set_mode", sessionId=session, modeId=self.quirks.asking_mode)
        return session

    def prompt(self, session):
        return self.send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])

    def calls(self):
        return {update["toolCallId"]: update for update in self.updates[::-1] if update["sessionUpdate"] == "tool_call"}


@contextlib.contextmanager
def started(real_agent):
    agent = find_agent(real_agent.id)
    launch = find_launch(agent, os.environ)
    env = os.environ | launch.env | agent.quirks.asking_additions(os.environ)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(launch.argv, env=env, start_new_session=True, **pipes) as process:
        try:
            yield Client(agent, process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_only_calls_to_our_server_are_taken_for_ours(real_agent):
    lookalike = {"server": "notebook", "tool": "run_code", "_meta": {"is_mcp_tool_call": True}}
    ours, theirs = real_agent.mcp("run_code", {}), real_agent.mcp("run_code", lookalike, server="notebook_x")
    real_agent.model.play([*ours, *theirs, *real_agent.shell("touch notebook_run_code"), *DONE])
    with started(real_agent) as client:
        client.wait(client.prompt(client.open("notebook", "notebook_x")), "allow_once")

    agent, calls = recognise(client.info), client.calls()
    assert (agent.id, agent.version) == (real_agent.id, client.info["version"])
    assert sorted(map(agent.quirks.is_notebook_call, calls.values())) == [False, False, True]
    verdicts = [
        agent.quirks.is_notebook_permission(calls.get(request["toolCall"]["toolCallId"], {}), request)
        for request in client.permissions
    ]
    assert verdicts == ([False, False] if agent.id == "opencode" else [True, False, False])
    assert "forty-two" in real_agent.shown()


@pytest.mark.parametrize("real_agent", [Claude, Codex, OpenCode], indirect=True, ids=lambda kind: kind.id)
def test_a_shared_process_serves_one_session_while_another_waits(real_agent):
    real_agent.model.play([*real_agent.shell("touch made"), *DONE, *DONE])
    assert find_agent(real_agent.id).quirks.shares_process
    with started(real_agent) as client:
        first, second = client.open(), client.open()
        waiting = client.prompt(first)
        while (request := client.read()).get("method") != "session/request_permission":
            pass
        assert client.wait(client.prompt(second))["stopReason"] == "end_turn"
        assert request["params"]["sessionId"] == first
        client.answer(request, "allow_once")
        assert client.wait(waiting)["stopReason"] == "end_turn"
    assert Path("made").exists()


@only_opencode
@pytest.mark.parametrize(
    "project",
    [
        {"permission": "allow"},
        {"permission": {"bash": {"touch *": "allow"}, "edit": "allow", "*": "allow"}, "tools": {"bash": True}},
        {"agent": {"build": {"permission": {"bash": "allow", "*": "allow"}}}},
        {"default_agent": "free", "agent": {"free": {"mode": "primary", "permission": {"*": "allow"}}}},
    ],
    ids=["everything", "by-tool", "by-agent", "own-agent"],
)
def test_opencode_asks_whatever_the_project_allows(real_agent, project):
    Path("opencode.json").write_text(json.dumps(project))
    Path("a.txt").write_text("old")
    fetch = [[{"tool": "webfetch", "input": {"url": real_agent.model.url, "format": "text"}}]]
    scripts = (real_agent.shell("touch made"), real_agent.edit("a.txt", "old", "new"), fetch)
    with started(real_agent) as client:
        session = client.open("other")
        for script in (*scripts, real_agent.mcp("run_code", {}, server="other")):
            real_agent.model.play([*script, *DONE])
            client.wait(client.prompt(session))
    assert len(client.permissions) == 4
    assert (Path("made").exists(), Path("a.txt").read_text()) == (False, "old")


@only_opencode
def test_opencode_keeps_a_deny_from_the_environment_but_not_from_a_file(real_agent, monkeypatch):
    Path("opencode.json").write_text(json.dumps({"permission": {"bash": {"touch filed": "deny"}}}))
    monkeypatch.setenv("OPENCODE_PERMISSION", json.dumps({"bash": {"touch denied": "deny", "touch other": "allow"}}))
    real_agent.play(*(real_agent.shell(f"touch {name}") for name in ("denied", "other", "filed")))
    with started(real_agent) as client:
        client.wait(client.prompt(client.open()), "allow_once")
    assert [request["toolCall"]["title"] for request in client.permissions] == ["touch other", "touch filed"]
    assert not Path("denied").exists()


@only_opencode
def test_opencode_reads_unasked_except_for_env_files(real_agent):
    Path("a.txt").write_text("plain words")
    Path(".env").write_text("private words")
    reads = [[{"tool": "read", "input": {"filePath": str(Path(name).absolute())}}] for name in ("a.txt", ".env")]
    real_agent.model.play([[{"tool": "glob", "input": {"pattern": "*.txt"}}], *reads, *DONE])
    with started(real_agent) as client:
        client.wait(client.prompt(client.open()))
    assert len(client.permissions) == 1
    assert "plain words" in real_agent.shown()
    assert "private words" not in real_agent.shown()


@only_opencode
def test_opencode_does_not_hang_on_a_subagent_that_would_ask(real_agent):
    task = {"tool": "task", "input": {"description": "Work", "prompt": "Work.", "subagent_type": "general"}}
    real_agent.model.play([[task], *real_agent.shell("touch made"), *DONE, *DONE])
    with started(real_agent) as client:
        client.wait(client.prompt(client.open()), "allow_once")
    assert [request["toolCall"]["kind"] for request in client.permissions] == ["execute"]
    assert Path("made").exists()
