"""The agent misbehaves, or the user or the kernel does something abrupt."""

import json
import os
import random
import signal
import time

import psutil
import pytest
from support.simulator import ask, cell, command_option, is_gone, request, run_code
from support.wait import until

SESSION = "__import__('acp_notebook').current()"


def agent_pid(kernel):
    return kernel.value(f"{SESSION}.engine.conversation.link.channel.pid")


def chunk(text, **more):
    return {"update": {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}, **more}}


def shown(kernel, pending, text):
    view = pending.view()
    view.send({"type": "hello"})
    view.wait_for(text)
    return view


def test_after_a_death_at_any_point_the_next_prompt_continues(simulated):
    simulated.ok("%%acp\nRemember the heron")
    crashed = simulated.run(cell({"say": "Partial"}, {"crash": 7, "stderr": "out of memory"}))
    assert "Partial" in crashed.text and "status 7" in crashed.error and "out of memory" in crashed.error
    assert "started again" in simulated.ok("%%acp\nHello").text
    pid = agent_pid(simulated)
    pending = simulated.send(cell(ask()), stdin=True)
    shown(simulated, pending, "make clean")
    os.kill(pid, signal.SIGKILL)
    assert "killed by SIGKILL" in pending.wait().error
    simulated.ok("%%acp\nHello")
    os.kill(agent_pid(simulated), signal.SIGKILL)
    simulated.until(lambda: not simulated.value(f"{SESSION}.engine.conversation.ready"))
    assert "Remember the heron" in simulated.ok("%%acp\n/history").text


def test_a_grandchild_that_holds_the_pipes_hangs_nothing(kernel, workspace):
    wrapper = workspace / "agent"
    simulator = command_option().removeprefix("--command ").strip("'")
    wrapper.write_text(f"#!/bin/sh\nsleep 600 &\necho $! > grandchild\nexec {simulator}\n")
    wrapper.chmod(0o755)
    kernel.ok("%load_ext acp_notebook\n%acp start --command ./agent")
    grandchild = psutil.Process(int((workspace / "grandchild").read_text()))
    assert "status 1" in kernel.run(cell({"crash": 1})).error
    until(lambda: is_gone(grandchild), "the grandchild to end")


@pytest.mark.parametrize("interrupts", [0, 2])
def test_an_agent_that_ignores_cancel_is_ended_and_recovered(simulated, interrupts):
    simulated.ok("%%acp\nRemember the heron")
    if interrupts:
        simulated.ok("import acp_notebook.runtime.exchange as exchange\nexchange.CANCEL_GRACE_SECONDS = 600")
    process = psutil.Process(agent_pid(simulated))
    pending = simulated.send(cell({"say": "Partial"}, {"hang": True}), stdin=True)
    view = shown(simulated, pending, "Partial")
    simulated.interrupt() if interrupts else view.send({"type": "stop"})
    view.wait_for("stopping")
    simulated.interrupt() if interrupts else view.send({"type": "stop"})
    assert "did not stop, so it was ended" in pending.wait().text and is_gone(process)
    assert "Remember the heron" in simulated.ok("%%acp\n/history").text


def test_noise_goes_to_the_log_and_never_to_the_cell(simulated):
    simulated.ok("import logging\nlogging.basicConfig(level=logging.INFO)")
    noise = [
        {"raw": "Loading plugins...\n{broken\n[]\n42\n\udcff\udcfe\n"},
        {"raw": "[" * 5000 + "\n"},
        {"raw": '{"id": 999, "error": "unknown"}\n{"id": [], "method": 5}\n'},
        {"raw": '{"method": "session/update", "params": 1}\n'},
        {"raw": "x" * 1000, "times": 68_000},
        {"raw": "\n"},
        {"stderr": "flood " * 200, "times": 5000},
        {"update": {"sessionUpdate": "from_the_future", "depth": 3}},
        {"update": {"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed", "kind": "novel"}},
        chunk("For another") | {"session": "other"},
    ]
    result = simulated.ok(
        cell(chunk("Before "), *noise, chunk("and last."), {"stop": "novel_reason"}, options="--out turn")
    )
    assert [output.output_type for output in result.outputs] == ["display_data"] * 2
    assert simulated.value("turn.text.split(), turn.stop_reason") == (["Before", "and", "last."], "novel_reason")
    assert simulated.value("turn.unknown_updates[-1]['depth']") == 3
    log = simulated.ok("%acp log").text
    assert all(text in log for text in ("Loading plugins", "a line over 64 MB", "from_the_future", "not used", "flood"))
    assert len(log) < 200_000


def test_a_late_update_stays_with_its_own_turn(simulated):
    call = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Slow", "status": "completed"}
    late = [
        chunk(" and late", messageId="m"),
        {"update": call | {"sessionUpdate": "tool_call_update", "title": "Renamed"}},
    ]
    first = cell({"update": call}, chunk("Early", messageId="m"), {"late": late, "after": 0.5}, options="--out first")
    cells = [simulated.send(first), simulated.send(cell({"sleep": 1.5}, {"say": "Own"}, options="--out second"))]
    assert "late" not in cells[1].wait().text and "Renamed" not in cells[1].result.text
    assert simulated.value("first.text, first.tool_calls[0].title, second.text") == ("Early and late", "Renamed", "Own")


def test_the_simulators_faults_leave_a_finished_turn_and_limits_are_plain(simulated):
    for fault in (
        "dropped-tool-update",
        "duplicated-tool-update",
        "reordered-tool-update",
        "dropped-plan",
        "duplicated-plan",
    ):
        simulated.ok(f"%%acp --out turn\n/simulate {fault}")
        assert simulated.value("[call.finished for call in turn.tool_calls]") in ([], [True])
    assert "refus" in simulated.ok(cell({"stop": "refusal"})).text
    assert "token" in simulated.ok(cell({"stop": "max_tokens"})).text.partition("Tokens")[0]


def test_an_interrupt_at_any_moment_loses_nothing(simulated):
    dice = random.Random(7)
    simulated.ok("%acp start simulator --permissions allow")
    script = [{"say": "word " * 40, "delay": 0.002}, run_code("n = sum(range(200_000))"), {"say": "End."}]
    simulated.ok(cell(*script), stdin=True)
    for _ in range(25):
        pending = simulated.send(cell(*script, {"sleep": 0.2}), stdin=True)
        # An interrupt before the magic begins would fall in ipykernel's own code.
        pending.view()
        time.sleep(dice.random() * 0.1)
        simulated.interrupt()
        result = pending.wait()
        assert result.status == "ok" or result.error.startswith(("Interrupted", "KeyboardInterrupt"))
    assert simulated.ok(cell(*script)).text.count("word") == 40
    assert simulated.value(f"all(turn.finished for turn in {SESSION}.turns)")


def test_an_interrupted_start_leaves_no_process(kernel):
    pending = kernel.send("%load_ext acp_notebook\n%acp start --command 'sleep 600'")
    kernel.until(lambda: len(psutil.Process(kernel.pid).children()) == 2)
    kernel.interrupt()
    assert pending.wait().error.startswith("Interrupted")
    assert psutil.Process(kernel.pid).children() == []


def test_reload_reset_and_chdir_keep_the_session(simulated, workspace):
    (workspace / "notes.txt").write_text("Noted")
    simulated.ok("%acp start simulator --permissions allow")
    for number, abrupt in enumerate(["%reload_ext acp_notebook", "%reset -f", "import os; os.chdir('/')"], 1):
        simulated.ok(abrupt)
        result = simulated.ok(
            cell(run_code(f"x = {number}"), request("fs/read_text_file", path=f"{workspace}/notes.txt"))
        )
        assert "Noted" in result.text and simulated.value("x") == number
    assert "Attached: notes.txt" in simulated.ok("%%acp\nRead @notes.txt").text


def test_a_full_disk_fails_the_write_but_not_the_turn_and_loses_nothing(simulated, workspace):
    (kept := workspace / "kept.txt").write_text("Original")
    simulated.ok("%acp start simulator --permissions allow\nimport acp_notebook, resource")
    simulated.ok("get_ipython().history_manager.writeout_cache = lambda *_: None")
    # Like a full disk, this limit makes the kernel's writes fail part of the way through.
    simulated.ok("resource.setrlimit(resource.RLIMIT_FSIZE, (100, -1))")
    result = simulated.ok(cell(request("fs/write_text_file", path=str(kept), content="x" * 1000)))
    assert "-32603" in result.text and [path.read_text() for path in workspace.iterdir()] == ["Original"]
    assert "Could not write" in simulated.run("%acp export all.md").error
    simulated.until(lambda: "cannot be used" in simulated.ok("%acp status").text)
    simulated.ok("resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))")
    assert "could not be stored" in simulated.ok("%%acp\nHello").text
    simulated.ok("%acp stop")
    assert "2 turns" in simulated.ok("%acp resume").text


@pytest.mark.parametrize("ending", ["stop", "restart", "kill"])
def test_no_process_outlives_its_session_or_kernel(simulated, ending):
    simulated.ok("%acp start simulator --permissions allow")
    stubborn = request("terminal/create", command="trap '' TERM; setsid sleep 600 & sleep 600")
    simulated.ok(cell({"mcp": "list_variables"}, stubborn))
    kernel = psutil.Process(simulated.pid)
    until(lambda: sum(child.name() == "sleep" for child in kernel.children(recursive=True)) == 2, "the commands")
    processes = kernel.children(recursive=True)
    assert len(processes) >= 6
    {"stop": lambda: simulated.ok("%acp stop"), "restart": simulated.restart, "kill": kernel.kill}[ending]()
    until(lambda: all(map(is_gone, processes)), "every process to end")


QUICK_AGENT = """
import json, sys
for line in sys.stdin:
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}), flush=True)
"""


def test_a_hundred_sessions_leave_nothing_behind(kernel, workspace):
    (workspace / "quick.py").write_text(QUICK_AGENT)
    kernel.ok("import acp_notebook, psutil, sys, threading\nme = psutil.Process()")
    cycle = "with acp_notebook.start(command=[sys.executable, '-IS', 'quick.py']) as session: session.prompt('Hi')"
    # Idle workers of the thread pool are kept for reuse, up to its fixed size.
    census = "me.children(), me.num_fds(), sorted(t.name for t in threading.enumerate() if 'asyncio_' not in t.name)"
    kernel.ok(cycle)
    # A background import, or IPython's history, can have a file open for a moment.
    kernel.ok("acp_notebook.render.painter.warm()")
    before = min(kernel.value(census) for _ in range(50))
    kernel.send(f"for _ in range(100):\n    {cycle}").wait(150)
    kernel.until(lambda: kernel.value(census) == before, f"a return to {before}")
    assert kernel.value("acp_notebook.stored_sessions()[1]") == 101
    assert (
        "may act without asking" in kernel.ok("%load_ext acp_notebook\n%acp start --command 'python -IS quick.py'").text
    )


def test_output_past_its_limit_is_cut_under_a_memory_cap(simulated):
    simulated.ok("%acp start simulator --permissions allow")
    simulated.ok("import psutil, resource\nroom = psutil.Process().memory_info().data + 700 * 2**20")
    simulated.ok("resource.setrlimit(resource.RLIMIT_DATA, (room, -1))")
    result = simulated.ok("%%acp --out turn\n/bash echo head; yes 01234567890123456789 | head -c 1000000000; echo tail")
    assert len(json.dumps(result.outputs)) < 50_000 and "head" in result.text and "tail" in result.text
    assert simulated.value("(out := turn.tool_calls[0].output)[:5], out[-5:], 'characters cut' in out") == (
        "head\n",
        "tail\n",
        True,
    )
