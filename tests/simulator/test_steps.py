import asyncio
import json

import pytest
from acp import RequestError

pytestmark = pytest.mark.anyio


async def test_a_plain_prompt_gets_the_same_honest_answer_and_usage_every_time(start):
    first, second = await start(), await start()
    answer = await first.prompt("Earlier words", "Two\nlines")
    assert all(part in answer for part in ("simulator", "> Two\n> lines", "turn 1", "/help"))
    assert "Earlier" not in answer
    assert await second.prompt("Earlier words", "Two\nlines") == answer
    assert first.wire[-1] == second.wire[-1]
    assert first.wire[-1]["result"]["usage"]["totalTokens"] == first.of("usage_update")[0]["used"] > 0


async def test_say_and_think(client):
    assert await client.simulate({"think": "Hm"}, {"say": "abc", "chunk": 4, "times": 2}, {"say": "!"}) == "abcabc\n\n!"
    assert [chunk["content"]["text"] for chunk in client.of("agent_message_chunk")] == ["abca", "bc", "!"]
    assert client.of("agent_thought_chunk")[0]["content"]["text"] == "Hm"


async def test_updates_and_notifications_go_out_as_written(client):
    update = {"sessionUpdate": "from_the_future", "extra": None}
    await client.simulate({"update": update, "session": "other"}, {"notify": "_vendor/ping", "params": {"n": 1}})
    sent = [(message.get("method"), message.get("params")) for message in client.wire]
    assert ("session/update", {"sessionId": "other", "update": update}) in sent
    assert ("_vendor/ping", {"sessionId": client.session, "n": 1}) in sent


@pytest.mark.parametrize(("choice", "said"), [("yes", "outcome: yes"), (None, "outcome: cancelled")])
async def test_ask_says_the_outcome(client, choice, said):
    client.choice = choice
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    assert await client.simulate({"ask": {"title": "Go?"}, "options": options}) == said
    assert client.asked[0]["title"] == "Go?"


async def test_parallel_requests_are_open_together(client):
    client.may_answer.clear()
    turn = asyncio.create_task(client.simulate({"parallel": [{"ask": {}}, [{"think": "Hm"}, {"ask": {}}]]}))
    await client.sees("session/request_permission", times=2)
    client.may_answer.set()
    assert await turn == "outcome: allow_once\n\noutcome: allow_once"


@pytest.mark.parametrize(("choice", "said", "status"), [("allow_once", "Ran", "completed"), (None, "", "failed")])
async def test_a_guarded_tool_runs_its_steps_only_if_allowed(client, choice, said, status):
    client.choice = choice
    assert await client.simulate({"tool": {"kind": "edit"}, "guarded": True, "steps": [{"say": "Ran"}]}) == said
    assert client.tools[0]["status"] == status


async def test_requests(client):
    said = await client.simulate(
        {"request": "terminal/create", "params": {"command": "echo", "args": ["hi"]}},
        {"request": "terminal/wait_for_exit", "params": {"terminalId": "$terminal"}},
        {"request": "terminal/release", "params": {"terminalId": "$terminal"}},
        {"request": "vendor/unknown"},
    )
    results = [json.loads(message) for message in said.split("\n\n")]
    assert results == [{"terminalId": "terminal-1"}, {"exitCode": 0}, {}, {"error": -32601}]
    assert client.released == "terminal-1"


async def test_a_request_can_be_withdrawn(client):
    client.may_answer.clear()
    params = {"toolCall": {"toolCallId": "a"}, "options": []}
    step = {"request": "session/request_permission", "params": params, "cancel_after": 0.01}
    assert await client.simulate(step) == '{"error": -32800}'
    await client.sees("$/cancel_request")


@pytest.mark.parametrize(
    "step", [{"sleep": 600}, {"say": "ab", "chunk": 1, "delay": 600}, {"say": "a", "times": 10**7}, {"ask": {}}]
)
async def test_cancel_ends_the_turn_and_keeps_the_session(client, step):
    client.may_answer.clear()
    turn = asyncio.create_task(client.simulate({"say": "Begun"}, step, {"say": "Finished"}))
    await client.sees("Begun")
    await client.agent.cancel(session_id=client.session)
    assert "Finished" not in await turn
    assert client.stop_reason == "cancelled"
    assert "turn 2" in await client.prompt("Still there?")


async def test_hang_ignores_cancel(client):
    turn = asyncio.create_task(client.simulate({"say": "Begun"}, {"hang": True}))
    await client.sees("Begun")
    await client.agent.cancel(session_id=client.session)
    await client.agent.auth_status()
    with pytest.raises(RequestError, match="still answering"):
        await client.prompt("Hello")
    await client.agent.close_session(session_id=client.session)
    assert await turn == "Begun"


async def test_fail_and_stop_end_the_turn_even_from_a_branch(client):
    with pytest.raises(RequestError, match="No quota") as caught:
        await client.simulate(
            {"parallel": [{"sleep": 600}, {"tool": {}, "steps": {"fail": "No quota", "code": -32003}}]}
        )
    assert caught.value.code == -32003
    assert await client.simulate({"say": "Cut"}, {"stop": "max_tokens"}, {"say": "Never"}) == "Cut"
    assert client.stop_reason == "max_tokens"


async def test_late_steps_follow_the_response(client):
    await client.simulate({"late": [{"say": "Late"}]}, {"sleep": 0.01})
    await client.sees("Late")
    assert "stopReason" in client.wire[-2]["result"]


async def test_next_queues_replies(client):
    await client.simulate({"next": [{"say": "One"}]}, {"next": [{"say": "Two"}]})
    assert [await client.prompt("/help"), await client.prompt("Anything")] == ["One", "Two"]
    assert "turn 4" in await client.prompt("Anything")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("[{", "not valid JSON"),
        ('[{"say": "a"}, {"sai": "b"}]', "Did you mean 'say'"),
        ('[{"say": "a", "chunk": 0}]', "Bad 'chunk' in a 'say' step"),
        ('[{"say": "a"}, {"late": [{"sleep": 1, "extra": 1}]}]', "Bad 'extra' in a 'sleep' step"),
        ("[1]", "A step is an object"),
        ('{"raw": "x"}', "Use stdio or streams"),
        ("crash", "Did you mean 'crashing'"),
    ],
)
async def test_bad_steps_are_refused_before_any_runs(client, argument, message):
    with pytest.raises(RequestError, match=message) as caught:
        await client.prompt(f"/simulate {argument}")
    assert caught.value.code == -32602
    assert not client.of("agent_message_chunk")


@pytest.mark.parametrize(
    ("fault", "statuses"),
    [
        ("dropped-tool-update", "pending in_progress"),
        ("duplicated-tool-update", "pending pending in_progress completed completed"),
        ("reordered-tool-update", "completed in_progress pending"),
        ("dropped-plan", "pending"),
        ("duplicated-plan", "pending pending completed completed"),
    ],
)
async def test_faulty_updates(client, fault, statuses):
    assert await client.prompt(f"/simulate {fault}") == "Done."
    subjects = [update.get("entries", [update])[-1] for update in client.updates]
    assert [subject["status"] for subject in subjects if "status" in subject] == statuses.split()


@pytest.mark.parametrize(("fault", "error"), [("failing", RequestError), ("crashing", ConnectionError)])
async def test_faulty_prompts(client, fault, error):
    with pytest.raises(error):
        await client.prompt(f"/simulate {fault}")
    assert "Working on it." in json.dumps(client.wire)


async def test_a_script_answers_the_prompt_and_not_its_context(start, tmp_path):
    script = tmp_path / "script.json"
    script.write_text(json.dumps({"plot": [{"say": "Plotted."}], "sales": [{"say": "Up."}]}))
    client = await start(script=script)
    assert await client.prompt("Now plot the sales") == "Plotted."
    assert await client.prompt("Earlier: plot it", "How are sales?", "\n\nAttached: a plot") == "Up."
    assert "turn 3" in await client.prompt("Earlier: plot it", "Thanks")


async def test_a_typed_answer(client):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 3}}, "required": ["n"]}
    request = f"Answer with this schema:\n```json\n{json.dumps(schema, indent=1)}\n```"
    assert (await client.prompt(request)).endswith('```json\n{"n": 3}\n```')
    assert (await client.prompt("Count", f"\n\n{request}", "\n\nAttached: rows")).endswith('{"n": 3}\n```')
    assert "```" not in await client.prompt(f"Earlier: {request}", "Thanks")
    assert await client.prompt(f'/simulate [{{"say": "No."}}]\n\n{request}') == "No."
