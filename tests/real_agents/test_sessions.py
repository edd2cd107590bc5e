"""Each real agent through the Python API. They start slowly, so one session serves many checks."""

import asyncio
import base64
import os
import signal
import threading
from pathlib import Path

import psutil
import pytest
from PIL import Image
from support.wait import TIMEOUT, until

import acp_notebook
from acp_notebook.model.errors import AgentError, LoginRequired, TurnCancelled
from acp_notebook.model.records import dump_turn

pytestmark = pytest.mark.timeout(400)
ORIGINAL = b"one\r\nold\r\nthree\r\n"


def agent_processes(real_agent):
    """Those that have this test's HOME, even if they have left our process tree."""
    processes = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in processes
        if (process.info["environ"] or {}).get("HOME") == str(real_agent.home)
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def check_it_asks_and_remembers(real_agent, session, *memories):
    real_agent.play(real_agent.shell("touch unasked"))
    turn = session.prompt("Touch it")
    assert turn.status == "completed"
    assert [permission.allowed for permission in turn.permissions] == [False]
    assert turn.text in ("", "Done."), "a replayed history is no part of the turn"
    assert not Path("unasked").exists()
    assert [memory for memory in memories if memory not in real_agent.shown()] == []


def check_attachments(real_agent, session):
    Path("notes.txt").write_text("Buy more turnips.")
    Image.new("RGB", (40, 40), "teal").save("teal.png")
    real_agent.play()
    session.prompt("/data/plot.png is odd. Compare @notes.txt with @teal.png.")
    assert "Buy more turnips." in real_agent.shown()
    assert base64.b64encode(Path("teal.png").read_bytes()).decode() in real_agent.shown()


def check_model(real_agent):
    request = next(request for request in real_agent.model.requests if not request["side"])
    assert real_agent.other_model.removeprefix("scripted/") in request["body"].get("model", request["path"])


def check_cancelling(real_agent, session, event_type):
    arrived = threading.Event()
    stop_listening = session.on(event_type, lambda event: arrived.set())
    future = session.submit("Take your time")
    assert arrived.wait(TIMEOUT)
    stop_listening()
    session.cancel()
    with pytest.raises(TurnCancelled):
        future.result()
    real_agent.play()
    assert session.prompt("Still there?").text == "Done."
    return session.turns[-2]


def test_the_conversation_and_the_asking_mode_outlive_the_process(real_agent):
    memories = ("The password is swordfish", "Noted, quietly.", "Answer in rhyme")
    model = real_agent.other_model
    with acp_notebook.start(real_agent.id, model=model, system=memories[2], permissions="deny") as session:
        real_agent.play([[{"text": memories[1]}]])
        session.prompt(memories[0])
        check_it_asks_and_remembers(real_agent, session, *memories)
        check_attachments(real_agent, session)
        check_model(real_agent)

        turns = list(map(dump_turn, session.turns))
        session.restart()
        assert session.engine.conversation.origin == ("load" if real_agent.id == "gemini" else "resume")
        check_it_asks_and_remembers(real_agent, session, *memories)

        with session.fork() as fork:
            assert fork.engine.conversation.origin == ("seed" if real_agent.id == "gemini" else "fork")
            check_it_asks_and_remembers(real_agent, fork, *memories)
            fork.prompt("Only the fork hears this")
            assert list(map(dump_turn, fork.turns[: len(turns)])) == turns
            assert dump_turn(fork.turns[len(turns)]) == dump_turn(session.turns[-1])

        link = session.engine.conversation.link
        os.killpg(link.channel.pid, signal.SIGKILL)
        until(lambda: not link.alive, "the kill to be noticed")
        check_it_asks_and_remembers(real_agent, session, *memories)
        assert "Only the fork hears this" not in real_agent.shown()

    with acp_notebook.resume(session.id, permissions="deny") as resumed:
        check_it_asks_and_remembers(real_agent, resumed, *memories)
        assert "<earlier_conversation>" not in real_agent.shown()
        check_model(real_agent)
        assert agent_processes(real_agent)
    until(lambda: not agent_processes(real_agent), "the agent's processes to end")


def test_an_agent_that_is_started_by_its_command(real_agent, release):
    async def decide(request):
        if "forever" in request.tool.title:
            await asyncio.Future()
        return "unasked" not in request.tool.title

    with acp_notebook.start(command=real_agent.command, permissions=decide) as session:
        check_it_asks_and_remembers(real_agent, session)
        link = session.engine.conversation.link

        Path("a.txt").write_bytes(ORIGINAL)
        real_agent.play(real_agent.edit("a.txt", "old", "new"), real_agent.create("b.txt", "fresh\n"))
        turn = session.prompt("Edit one, create one")
        assert [len(call.permissions) for call in turn.tool_calls if call.kind == "edit"] == [1, 1]
        assert (Path("a.txt").read_bytes(), Path("b.txt").read_text()) == (ORIGINAL.replace(b"old", b"new"), "fresh\n")
        session.undo()
        assert (Path("a.txt").read_bytes(), Path("b.txt").exists()) == (ORIGINAL, False)

        real_agent.play([[{"text": "So far so good. "}, {"text": "Too late.", "after": release}]])
        turn = check_cancelling(real_agent, session, "message.delta")
        assert turn.text
        assert "So far so good. ".startswith(turn.text)
        assert "The user undid your file edits" in real_agent.shown()

        real_agent.play(real_agent.shell("touch forever"))
        turn = check_cancelling(real_agent, session, "permission.requested")
        assert [permission.decider for permission in turn.permissions] == ["cancelled"]
        assert not Path("forever").exists()

        real_agent.play([[{"error": 400}]])
        with pytest.raises(AgentError, match="Scripted error 400"):
            session.prompt("Fail")
        assert session.turns[-1].status == "failed"
        real_agent.play()
        assert session.prompt("Recover").text == "Done."
        assert session.engine.conversation.link is link


def test_a_missing_key_says_how_to_log_in(real_agent):
    real_agent.remove_key()
    with pytest.raises(LoginRequired, match=r"or set \w+_API_KEY|Run `opencode auth login`"):
        acp_notebook.ask(real_agent.id, "Hello")
