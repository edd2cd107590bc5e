import asyncio
import dataclasses
import json
import subprocess
import sys
import threading
from typing import Literal

import pytest
from support.simulator import agent_process, is_gone, steps
from support.wait import until

import acp_notebook
from acp_notebook import errors


def fenced(value):
    return {"say": f"```json\n{json.dumps(value)}\n```"}


def test_a_turn_holds_all_that_the_agent_did(start):
    session = start()
    turn = session.prompt("/scenario tour")
    assert (turn.status, turn.stop_reason) == ("completed", "end_turn")
    assert "plausible" in turn.reasoning
    assert [call.kind for call in turn.tool_calls] == ["read", "search", "edit", "execute"]
    assert {entry.status for entry in turn.plan} == {"completed"}
    assert "PASSED" in turn.tool_calls[-1].output
    second = session.prompt("Hello")
    assert "In turn 2" in second.text
    assert session.state.usage.output_tokens == turn.usage.output_tokens + second.usage.output_tokens
    assert session.state.usage.cost == pytest.approx(turn.usage.cost + second.usage.cost)


def test_stream_and_on_give_the_same_events_in_order(start):
    session, heard, ended = start(), [], []
    session.on("*", heard.append)
    session.on("tool.start", lambda event: 1 / 0)
    stop = session.on("tool.end", lambda event: ended.append(event.item.title))
    stream = session.stream(steps({"think": "Hm"}, {"tool": {"title": "Look"}}, {"say": "word " * 50}))
    events = list(stream)
    kinds = list(dict.fromkeys(event.type for event in events if not event.type.endswith(("updated", "update"))))
    assert kinds == [
        "turn.started",
        "reasoning.delta",
        "reasoning.completed",
        "tool.start",
        "tool.end",
        "message.delta",
        "message.completed",
        "turn.completed",
    ]
    assert "".join(event.text for event in events if event.type == "message.delta") == stream.turn.text
    assert heard[: len(events)] == events
    stop()
    session.prompt(steps({"tool": {"title": "Again"}}))
    assert ended == ["Look"]
    with pytest.raises(errors.UsageError, match=r"Did you mean 'tool\.end'"):
        session.on("tool.ends", print)


def test_leaving_a_stream_stops_the_turn_and_keeps_the_session(start):
    session = start()
    for event in session.stream(steps({"say": "Part"}, {"sleep": 60})):
        if event.type == "message.delta":
            break
    assert "In turn 2" in session.prompt("Hello").text
    assert (session.turns[0].status, session.turns[0].text) == ("cancelled", "Part")


def test_a_callback_cannot_block_the_runtime(start):
    session, raised = start(), []

    def prompt_again(event):
        try:
            session.prompt("Again")
        except errors.UsageError as error:
            raised.append(str(error))

    session.on("turn.completed", prompt_again)
    session.prompt("Hello")
    assert "cannot wait" in raised[0]


def test_the_async_api_does_what_the_blocking_one_does(workspace):
    async def main():
        async with await acp_notebook.start_async("simulator") as session:
            first, second = await asyncio.gather(session.prompt("One"), session.prompt("Two", type=int))
            events = [event.type async for event in session.stream("Three")]
            await session.configure("model", "Sim Large")
            slow = asyncio.ensure_future(session.prompt(steps({"say": "Part"}, {"sleep": 60})))
            while session.turns[-1].text != "Part":
                await asyncio.sleep(0.01)
            slow.cancel()
            values = await session.map(["a", "b"], type=bool)
            await session.prompt("Last")
        return first, second, events, values, session

    first, second, events, values, session = asyncio.run(main())
    assert "> One" in first.text and second.value == 0
    assert events[-1] == "turn.completed" and values == [False, False]
    assert session.turns[3].status == "cancelled"
    assert session.closed and session.state.label("model") == "Sim Large"


def test_a_script_needs_no_ipython_and_approves_nothing(workspace):
    script = (
        "import sys, acp_notebook\n"
        "turn = acp_notebook.ask('simulator', '/write a.txt text')\n"
        "print(turn.permissions[0].decider, 'IPython' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (printed.stdout, printed.stderr) == ("nobody False\n", "")
    assert not (workspace / "a.txt").exists()


def test_the_last_handle_ends_the_session(start):
    first = start()
    second, process = first.share(), agent_process(first)
    assert acp_notebook.current() == first
    first.close()
    first.close()
    with pytest.raises(errors.UsageError, match="closed"):
        first.prompt("Hello")
    assert second.prompt("Hello").status == "completed"
    third = acp_notebook.resume(second.id)
    second.close()
    assert not is_gone(process)
    third.close()
    assert is_gone(process)
    with pytest.raises(errors.UsageError, match="No session is running"):
        acp_notebook.current()


def test_unnamed_sessions_live_side_by_side_and_a_name_is_replaced(start):
    first, second = start(), start()
    assert (first.name, second.name) == ("simulator", "simulator-2")
    start(name="simulator")
    assert first.closed and not second.closed


@dataclasses.dataclass
class Table:
    name: str
    rows: int


def test_typed_answers_are_validated_and_sent_back_twice(start):
    session = start()
    good = [{"name": "t", "rows": 3}]
    assert session.prompt(steps(fenced(good)), type=list[Table]).value == [Table("t", 3)]
    third_time = steps(fenced("maybe"), {"next": [{"say": "No block."}]}, {"next": [fenced("yes")]})
    assert session.prompt(third_time, type=Literal["yes", "no"]).value == "yes"
    with pytest.raises(errors.InvalidAnswer, match="three times") as raised:
        session.prompt(steps(fenced("x"), {"next": [fenced("y")]}, {"next": [fenced("z")]}), type=int)
    assert (raised.value.turn.status, raised.value.turn.value) == ("failed", None)
    for reason in ("refusal", "max_tokens", "cancelled"):
        with pytest.raises(errors.InvalidAnswer, match=reason):
            session.prompt(steps(fenced(1), {"stop": reason}), type=int)
        assert session.prompt(steps({"stop": reason})).status == "completed"


def test_a_timeout_keeps_the_partial_answer(start):
    session = start()
    session.prompt("Warm up")
    with pytest.raises(errors.TurnTimeout) as raised:
        session.prompt(steps({"say": "Part"}, {"sleep": 60}), timeout=2)
    assert (raised.value.turn.status, raised.value.turn.text) == ("cancelled", "Part")
    assert session.prompt("Hello").status == "completed"


def test_the_queue_can_be_listed_edited_and_jumped(start):
    session = start()
    slow = session.submit(steps({"say": "Busy"}, {"sleep": 60}))
    a, b, c, d = (session.submit(word) for word in "abcd")
    joined = [session.submit(word, coalesce=True) for word in ("first", "second")]
    until(lambda: session.turns and session.turns[0].text and len(session.queued) == 6, "the queue")
    session.dequeue(2)
    assert d.cancel()
    assert [turn.prompt for turn in session.queued] == ["a", "c", "first", "second"]
    with pytest.raises(TimeoutError):
        a.result(timeout=0.01)
    session.send_now(2)
    assert joined[0].result() is joined[1].result()
    assert [turn.prompt for turn in session.turns[1:]] == ["c", "a", "first\n\nsecond"]
    assert c.result().number == 2
    assert isinstance(slow.exception(), errors.TurnCancelled) and isinstance(b.exception(), errors.TurnCancelled)
    pending = [session.submit(steps({"sleep": 60})) for _ in range(3)]
    session.close()
    assert all(isinstance(future.exception(), errors.TurnCancelled) for future in pending)


def test_map_keeps_order_shares_the_process_and_starts_each_afresh(start, workspace):
    session = start()
    session.prompt("Earlier")
    prompts = [steps({"sleep": 0.05 * (6 - number)}, fenced(number)) for number in range(6)]
    assert session.map(prompts, type=int, concurrency=3) == list(range(6))
    (workspace / "private.txt").write_text("Not for the model")
    turns = session.map(["/history @private.txt"] * 3, concurrency=2)
    assert [turn.text.count("turn ") for turn in turns] == [1, 1, 1]
    assert "Not for the model" not in turns[0].text
    assert len(session.turns) == 1 and session.log().count('"method":"initialize"') == 1
    assert session.map([]) == []


def test_map_runs_its_prompts_at_the_same_time(start):
    together = threading.Barrier(4, timeout=30)
    session = start(extensions={"_test/meet": lambda params: {"place": together.wait()}})
    turns = session.map([steps({"request": "_test/meet"})] * 4, concurrency=4)
    assert sorted(json.loads(turn.text)["place"] for turn in turns) == [0, 1, 2, 3]


def test_a_hung_item_of_map_spares_the_process_that_it_shares(start, monkeypatch):
    monkeypatch.setattr("acp_notebook.runtime.exchange.CANCEL_GRACE_SECONDS", 0.1)
    session = start()
    process = agent_process(session)
    (hung,) = session.map([steps({"hang": True})], timeout=2, return_exceptions=True)
    assert isinstance(hung, errors.TurnTimeout) and not is_gone(process)


def test_a_failure_in_map_loses_no_answer(start):
    session = start()
    prompts = [steps(fenced(1)), steps({"fail": "Boom"}), steps({"crash": 3}), steps(fenced(4))]
    with pytest.raises(errors.AgentError, match=r"2 of 4 prompts.*Boom") as raised:
        session.map(prompts, type=int, concurrency=1)
    assert (
        [turn.value for turn in raised.value.turns] == [turn.value for turn in session.last_map] == [1, None, None, 4]
    )
    first, second = session.map(prompts[:2], type=int, return_exceptions=True)
    assert first == 1 and isinstance(second, errors.AgentError)


def test_attachments_take_the_best_form_that_the_agent_accepts(start, workspace):
    (workspace / "my notes.txt").write_text("Noted")
    (workspace / "dot.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    prompt = '/history @"my notes.txt", @dot.png.'
    turn = start().prompt(prompt, attach={"answer": 42})
    assert turn.attachments == ("my notes.txt", "dot.png", "answer (int)")
    assert "turn 1 resource:" in turn.text and "turn 1 image:" in turn.text and "42" in turn.text
    plain = start("--without", "image,embeddedContext").prompt(prompt).text
    assert "Attached, my notes.txt:\nNoted" in plain and "turn 1 resource_link:" in plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "claud"}, "Did you mean 'claude'"),
        ({"agent": "simulator", "modell": "x"}, "Did you mean 'model'"),
        ({"agent": "simulator", "model": "sim-larg"}, "Did you mean 'sim-large'"),
        ({"agent": "simulator", "mode": "bypas"}, "Did you mean 'bypass'"),
        ({"agent": "simulator", "permissions": "alow"}, "Did you mean 'allow'"),
        ({"agent": "simulator", "cwd": "nowhere"}, "not a directory"),
        ({}, "Name one agent"),
    ],
)
def test_a_bad_start_names_the_nearest_match(workspace, options, message):
    with pytest.raises(errors.UsageError, match=message):
        acp_notebook.start(**options)


def test_places_in_the_queue_leave_out_cancelled_futures(start):
    session = start()
    session.submit(steps({"sleep": 60}))
    until(lambda: session.turns)
    futures = [session.submit(prompt) for prompt in "bcd"]
    futures[0].cancel()
    assert [turn.prompt for turn in session.queued] == ["c", "d"]
    session.dequeue(2)
    assert [turn.prompt for turn in session.queued] == ["c"]


def test_cancel_stops_a_map(start):
    session = start()
    threading.Thread(target=lambda: until(lambda: session.engine.workers) and session.cancel()).start()
    results = session.map([steps({"sleep": 60})] * 3, concurrency=2, return_exceptions=True)
    assert [type(result) for result in results] == [errors.TurnCancelled] * 3


def test_an_event_callback_may_be_async(start):
    session, seen = start(), []

    async def note(event):
        seen.append(event.turn)

    session.on("turn.completed", note)
    assert [session.prompt("Hello")] == until(lambda: seen)


def test_neither_a_fork_nor_the_end_of_the_main_thread_hangs_a_script(workspace):
    script = """
import acp_notebook, acp_notebook.errors, os, threading
session = acp_notebook.start("simulator")
if not (child := os.fork()):
    try:
        session.prompt("Hello")
    except acp_notebook.errors.UsageError as error:
        print(error, flush=True)
    os._exit(0)
os.waitpid(child, 0)
threading.Thread(target=lambda: threading.main_thread().join() or print(session.prompt("Hello").status)).start()
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "A forked process" in output.stdout and "completed" in output.stdout, output.stderr
