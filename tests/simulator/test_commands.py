import asyncio
import base64
import io
import json
import wave

import psutil
import pytest
from matplotlib.image import imread

from acp_notebook.simulator.scenarios import SCENARIOS

pytestmark = pytest.mark.anyio

HOST = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True}
EVERYTHING = {
    "session": {"notices": {}, "compaction": {}},
    "subagents": {},
    "elicitation": {"form": {}, "url": {}},
    "_meta": {"terminal_output": True},
}


async def test_help_covers_the_advertised_commands(client):
    text = await client.prompt("/help\n")
    names = [command["name"] for command in client.of("available_commands_update")[0]["availableCommands"]]
    assert {"read", "write", "bash", "plan", "rename", "scenario", "simulate"} <= set(names)
    assert all(f"`/{name}" in text for name in names)


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [("/hlep", "Did you mean '/help'?"), ("/write \n", "Usage: `/write"), ("/scenario tuor", "Did you mean 'tour'?")],
)
async def test_a_mistake_gets_a_hint(client, prompt, answer):
    assert answer in await client.prompt(prompt)


async def test_plan(client):
    await client.prompt("/plan Look; Leap")
    assert [[entry["status"] for entry in plan["entries"]] for plan in client.of("plan")] == [
        ["in_progress", "pending"],
        ["completed", "in_progress"],
        ["completed", "completed"],
    ]


async def test_files_without_the_client(client, workspace):
    await client.prompt('/write "new dir/a.txt" é\r\n')
    assert (workspace / "new dir/a.txt").read_bytes() == "é\r\n".encode()
    assert await client.prompt("/read new dir/a.txt") == "Read 3 characters from `new dir/a.txt`."
    assert "That failed" in await client.prompt("/read missing.txt")
    assert [call["status"] for call in client.tools] == ["completed", "completed", "failed"]


async def test_files_through_the_client(start, workspace):
    client = await start(HOST)
    await client.prompt("/write a.txt new")
    path = str(workspace / "a.txt")
    assert client.written == (path, "new")
    assert client.asked[0]["content"] == [{"type": "diff", "path": path, "oldText": "unsaved text", "newText": "new"}]
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("capabilities", [{}, HOST])
async def test_bash(start, workspace, capabilities):
    client = await start(capabilities)
    assert await client.prompt("/bash pwd") == "The command exited with 0."
    assert await client.prompt("/bash exit 3") == "That failed. The command exited with 3."
    good, bad = client.tools
    assert (good["status"], good["rawOutput"], bad["status"]) == ("completed", f"{workspace}\n", "failed")
    assert good["content"][0]["type"] == ("terminal" if capabilities else "content")
    assert hasattr(client, "released") == bool(capabilities)


async def test_cancel_ends_a_command_and_its_children(client, workspace):
    turn = asyncio.create_task(client.prompt("/bash sleep 600 & echo $! > draft; mv draft pid; wait"))
    while not (workspace / "pid").exists():
        await asyncio.sleep(0.01)
    child = psutil.Process(int((workspace / "pid").read_text()))
    await client.agent.cancel(session_id=client.session)
    await turn
    assert client.stop_reason == "cancelled"
    try:
        while child.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.01)
    except psutil.NoSuchProcess:
        pass


@pytest.mark.parametrize(
    ("mode", "asked", "files"),
    [("default", ["edit", "execute"], ""), ("accept-edits", ["execute"], "a"), ("bypass", [], "ab")],
)
async def test_the_mode_decides_what_is_asked(client, workspace, mode, asked, files):
    client.choice = "reject_once"
    await client.agent.set_session_mode(session_id=client.session, mode_id=mode)
    for prompt in ("/write a text", "/bash touch b", "/read a"):
        await client.prompt(prompt)
    assert [call["kind"] for call in client.asked] == asked
    assert {path.name for path in workspace.iterdir()} == set(files)


async def test_always_covers_one_kind_of_tool(client):
    client.choice = "allow_always"
    for prompt in ("/write a 1", "/write b 2", "/bash true"):
        await client.prompt(prompt)
    assert [call["kind"] for call in client.asked] == ["edit", "execute"]


@pytest.mark.parametrize("name", SCENARIOS)
async def test_a_scenario_is_valid_acp_and_touches_nothing(start, workspace, name):
    client = await start(EVERYTHING | HOST, delay=1e-6)
    assert "needs a client" not in await client.prompt(f"/scenario {name}")
    assert client.stop_reason == "end_turn"
    methods = [message["method"] for message in client.wire if "method" in message]
    assert methods.count("session/update") == len(client.updates)
    assert len(client.asked) == {"permission": 1, "permissions": 3, "form": 1, "url": 1}.get(name, 0)
    assert not [method for method in methods if method.startswith(("fs/", "terminal/"))]
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("capabilities", [{}, EVERYTHING])
async def test_the_tour(start, capabilities):
    client = await start(capabilities, delay=1e-6)
    answer = await client.prompt("/scenario tour")
    assert all(mark in answer for mark in ("\n## ", "\n- ", "|---|", "```python", "$$"))
    assert [call["kind"] for call in client.tools] == ["read", "search", "edit", "execute"]
    assert {item["status"] for item in client.tools + client.of("plan")[-1]["entries"]} == {"completed"}
    assert ("\\u001b[32m" in json.dumps(client.wire)) == bool(capabilities)


async def test_a_rejection_changes_the_story(client):
    client.choice = "reject_once"
    assert "rejected" in await client.prompt("/scenario permission")
    assert client.tools[0]["status"] == "failed"


@pytest.mark.parametrize("name", ["form", "url", "subagent", "compaction", "notices"])
async def test_a_scenario_respects_what_the_client_offers(client, name):
    assert "needs a client" in await client.prompt(f"/scenario {name}")


async def test_the_media_are_real_files(client):
    await client.prompt("/scenario media")
    blocks = [chunk["content"] for chunk in client.of("agent_message_chunk")]
    image, sound = (io.BytesIO(base64.b64decode(block["data"])) for block in blocks if "data" in block)
    assert imread(image).shape == (96, 224, 4)
    with wave.open(sound) as audio:
        assert audio.getnframes() == 2_000
