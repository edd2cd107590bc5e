import asyncio
import stat

import pytest
from acp import RequestError, schema

from acp_notebook.simulator.settings import Settings

pytestmark = pytest.mark.anyio

BOOLEANS = {"session": {"configOptions": {"boolean": {}}}}
SYSTEM = {"mode": "append", "content": [{"type": "text", "text": "Be brief."}]}
IMAGE = schema.ImageContentBlock(data="AAAA", mime_type="image/png")
AUDIO = schema.AudioContentBlock(data="AAAA", mime_type="audio/wav")
FILE = schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri="file:///a.py", text="x = 1"))


def values(response):
    return {option["id"]: option["currentValue"] for option in response["configOptions"]}


async def code_of(request):
    with pytest.raises(RequestError) as caught:
        await request
    return caught.value.code


async def test_it_introduces_itself(client):
    assert (client.hello.agent_info.name, client.hello.agent_info.title) == ("acp-simulator", "Simulator")
    assert client.hello.auth_methods == []
    assert values(client.opened) == {"mode": "default", "model": "sim-small"}
    schema.NewSessionResponse.model_validate(client.opened)
    await client.sees("available_commands_update")
    assert client.wire[1]["result"] == client.opened


async def test_history_shows_every_block(client):
    await client.new(systemPrompt=SYSTEM)
    await client.prompt("Look", IMAGE, FILE)
    assert (await client.prompt("A seed", "/history")).splitlines()[1:-1] == [
        "system text: Be brief.",
        "turn 1 text: Look",
        "turn 1 image: image/png 3 bytes",
        "turn 1 resource: file:///a.py x = 1",
        "turn 2 text: A seed",
        "turn 2 text: /history",
    ]


async def test_resume_keeps_the_conversation_and_replays_nothing(client, start):
    await client.agent.set_session_mode(session_id=client.session, mode_id="bypass")
    await client.prompt("First")
    other = await start(session=False)
    response = await other.agent.resume_session(session_id=client.session, cwd=other.cwd)
    assert response.modes.current_mode_id == "bypass"
    assert not other.of("agent_message_chunk")
    assert "turn 2" in await other.prompt("Second", session=client.session)
    assert other.of("usage_update")[0]["cost"]["amount"] > client.of("usage_update")[0]["cost"]["amount"]


async def test_load_replays_before_it_responds(client, start):
    await client.simulate({"tool": {"title": "Count"}}, {"say": "One two", "chunk": 2})
    other = await start(session=False)
    await other.agent.load_session(session_id=client.session, cwd=other.cwd, mcp_servers=[])
    response = next(index for index, message in enumerate(other.wire) if message.get("id") == 1)
    replayed = [message["params"]["update"] for message in other.wire[1:response]]
    assert [replayed[0]["sessionUpdate"], replayed[1]["title"]] == ["user_message_chunk", "Count"]
    assert replayed[-1]["content"]["text"] == "One two"


async def test_ids_stay_unique_after_a_crash(client, start):
    steps = [{"tool": {}}, {"say": "Hi"}]
    with pytest.raises(ConnectionError):
        await client.simulate(*steps, {"crash": 1})
    other = await start(session=False)
    await other.agent.resume_session(session_id=client.session, cwd=other.cwd)
    for _ in range(2):
        await other.simulate(*steps, session=client.session)
    assert len({call["toolCallId"] for call in client.tools + other.tools}) == 3
    assert len({chunk["messageId"] for side in (client, other) for chunk in side.of("agent_message_chunk")}) == 3


async def test_a_write_cut_short_loses_only_itself(client):
    await client.prompt("First")
    (log,) = Settings().state_dir.rglob("*.jsonl")
    log.write_text(log.read_text()[:-10])
    await client.agent.resume_session(session_id=client.session, cwd=client.cwd)
    assert "turn 1 text: First\nturn 2 text: /history" in await client.prompt("/history")


async def test_a_fork_goes_its_own_way(client):
    await client.prompt("Shared")
    fork = (await client.agent.fork_session(session_id=client.session, cwd=client.cwd)).session_id
    await client.prompt("Branch", session=fork)
    assert "turn 1 text: Shared\nturn 2 text: Branch" in await client.prompt("/history", session=fork)
    assert "Branch" not in await client.prompt("/history")


async def test_list_is_paged_and_filtered(client, tmp_path):
    ids = {client.session, *[await client.new() for _ in range(24)]}
    await client.new(cwd=str(tmp_path))
    first = await client.agent.list_sessions(cwd=client.cwd)
    second = await client.agent.list_sessions(cwd=client.cwd, cursor=first.next_cursor)
    assert (len(first.sessions), len(second.sessions), second.next_cursor) == (20, 5, None)
    assert {info.session_id for info in first.sessions + second.sessions} == ids
    assert await code_of(client.agent.list_sessions(cursor="next")) == -32602


async def test_titles(client):
    assert (await client.agent.set_session_title(session_id=client.session, title=" One ")).title == "One"
    await client.prompt("/rename Two\n")
    assert [update["title"] for update in client.of("session_info_update")] == ["One", "Two"]
    assert (await client.agent.list_sessions()).sessions[0].title == "Two"
    assert await code_of(client.agent.set_session_title(session_id=client.session, title=" ")) == -32602


@pytest.mark.parametrize(("method", "stored"), [("close", 1), ("delete", 0)])
async def test_close_and_delete_end_even_a_hung_turn(client, method, stored):
    turn = asyncio.create_task(client.prompt("/simulate hung"))
    await client.sees("Working")
    await client.call(f"session/{method}", sessionId=client.session)
    await turn
    assert client.stop_reason == "cancelled"
    assert await code_of(client.prompt("Hello")) == -32002
    assert len((await client.agent.list_sessions()).sessions) == stored
    assert len(list(Settings().state_dir.rglob("*.jsonl"))) == stored


@pytest.mark.parametrize("method", ["load", "resume", "fork", "options"])
@pytest.mark.parametrize("session", ["sim-000000000000", "../logins/agent"])
async def test_an_unknown_session_is_not_found(client, method, session):
    assert await code_of(client.call(f"session/{method}", sessionId=session, cwd=client.cwd, mcpServers=[])) == -32002


async def test_sessions_run_at_once_but_each_takes_one_prompt(client):
    first = client.session
    turn = asyncio.create_task(client.simulate({"say": "Waiting"}, {"sleep": 600}))
    await client.sees("Waiting")
    assert await code_of(client.prompt("Again")) == -32600
    await client.new()
    assert "turn 1" in await client.prompt("Meanwhile")
    await client.agent.cancel(session_id=first)
    assert await turn == "Waiting"


async def test_config_options(start):
    client = await start(BOOLEANS)
    for key, value in [("model", "sim-large"), ("thinking", True), ("mode", "bypass")]:
        await client.agent.set_config_option(config_id=key, session_id=client.session, value=value)
    options = await client.call("session/options", cwd=client.cwd, sessionId=client.session)
    assert values(options) == {"mode": "bypass", "model": "sim-large", "thinking": True}
    await client.prompt("Hello")
    assert client.of("agent_thought_chunk")
    assert client.of("usage_update")[0]["size"] == 1_000_000
    assert client.of("current_mode_update")[0]["currentModeId"] == "bypass"
    with pytest.raises(RequestError, match="Did you mean 'sim-large'"):
        await client.agent.set_config_option(config_id="model", session_id=client.session, value="large")


async def test_initial_options_that_do_not_fit_are_ignored(client):
    await client.new(configOptions=[{"configId": "model", "value": "sim-large"}, {"configId": "mode", "value": "x"}])
    assert values(client.opened) == {"mode": "default", "model": "sim-large"}


async def test_legacy_has_only_modes_and_models(start):
    client = await start(legacy=True)
    assert client.opened.keys() == {"sessionId", "modes", "models"}
    await client.call("session/set_model", sessionId=client.session, modelId="sim-large")
    await client.call("session/set_mode", sessionId=client.session, modeId="bypass")
    assert '"mode": "bypass",\n  "model": "sim-large"' in await client.prompt("/status")
    assert not client.of("config_option_update")
    assert await code_of(client.agent.set_config_option(config_id="a", session_id=client.session, value="b")) == -32601


@pytest.mark.parametrize("name", ["load", "resume", "fork", "list", "close", "delete", "options"])
async def test_a_dropped_method_is_neither_advertised_nor_served(start, name):
    client = await start(without=[name])
    offered = client.hello.agent_capabilities
    assert not offered.load_session if name == "load" else getattr(offered.session_capabilities, name) is None
    request = client.call(f"session/{name}", sessionId=client.session, cwd=client.cwd, mcpServers=[])
    assert await code_of(request) == -32601


@pytest.mark.parametrize(("name", "block"), [("image", IMAGE), ("audio", AUDIO), ("embeddedContext", FILE)])
async def test_dropped_content_is_refused(start, name, block):
    client = await start(without=[name])
    assert getattr(client.hello.agent_capabilities.prompt_capabilities, name) is False
    assert await code_of(client.prompt("Look", block)) == -32602


@pytest.mark.parametrize(
    ("without", "params"),
    [
        (["systemPrompt"], {"systemPrompt": SYSTEM}),
        (["additionalDirectories"], {"additionalDirectories": ["/data"]}),
        (["options"], {"configOptions": [{"configId": "mode", "value": "bypass"}]}),
        ([], {"configOptions": [{"configId": "mode", "value": "bypass"}] * 2}),
        ([], {"systemPrompt": SYSTEM | {"mode": "prepend"}}),
        ([], {"cwd": "relative"}),
        ([], {"mcpServers": None}),
    ],
)
async def test_a_bad_opening_is_refused(start, without, params):
    client = await start(without=without, session=False)
    assert await code_of(client.new(**params)) == -32602
    assert (await client.agent.list_sessions()).sessions == []


@pytest.mark.parametrize("moment", ["new", "prompt"])
async def test_agent_login(start, moment):
    client = await start(login="agent", login_at=moment, session=moment == "prompt")
    (method,) = client.wire[0]["result"]["authMethods"]
    assert "type" not in method
    assert await code_of(client.new() if moment == "new" else client.prompt("Hello")) == -32000
    assert await code_of(client.agent.authenticate("other")) == -32602
    await client.agent.authenticate(method["id"])
    later = await start(login="agent", login_at=moment)
    assert "turn 1" in await later.prompt("Hello")
    assert (await later.agent.auth_status()).state == "authenticated"
    await later.agent.logout()
    assert later.wire[-2]["params"] == {"state": "unauthenticated"}
    assert await code_of(later.prompt("Hello")) == -32000


def test_the_state_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("ACP_NOTEBOOK_HOME", str(tmp_path))
    assert Settings().state_dir == tmp_path / "simulator"
    monkeypatch.setenv("ACP_SIMULATOR_HOME", str(tmp_path / "own"))
    folder = Settings().state_folder("sessions")
    assert folder.parent == tmp_path / "own"
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, folder.parent)} == {0o700}
