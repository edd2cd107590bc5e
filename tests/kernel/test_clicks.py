"""Clicks, interrupts and queued cells, on every version of ipykernel."""

import re

from support.simulator import ask, cell, request, run_code, steps


def watched(pending, index=0):
    view = pending.view(index)
    view.send({"type": "hello"})
    return view


def click(view, option, permission="1.1"):
    view.send({"type": "decide", "permission": permission, "option": option})


def test_clicks_interrupts_and_queued_cells(any_kernel):
    kernel = any_kernel
    kernel.ok("%load_ext acp_notebook\n%acp start simulator\norder = []")

    def run_all(first):
        return kernel.send(first, stdin=True), [kernel.send(f"order.append({number})") for number in range(3)]

    prompt, queued = run_all(cell({"parallel": [ask("first"), ask("second")]}, options="--out turn"))
    view = watched(prompt)
    view.wait_for("second")
    for option, permission in [("allow_once", "9.9"), ("nonsense", "1.1"), ("reject_once", "2.1")]:
        click(view, option, permission)
    view.wait_for("outcome: reject")
    assert not prompt.done and not queued[0].done
    click(view, "allow_once")
    click(view, "reject_once")
    assert [pending.wait().status for pending in (prompt, *queued)] == ["ok"] * 4
    click(view, "reject_once")
    assert kernel.value("order, [p.choice.id for p in turn.permissions]") == ([0, 1, 2], ["allow_once", "reject_once"])

    for stop, name in [
        (lambda view: view.send({"type": "stop"}), "TurnCancelled"),
        (lambda _: kernel.interrupt(), "Interrupted"),
    ]:
        prompt, queued = run_all(cell({"say": "Partial"}, ask(), options="--out turn"))
        view = watched(prompt)
        view.wait_for("make clean")
        stop(view)
        result = prompt.wait()
        assert result.error.startswith(name) and "Partial" in result.text
        assert len(result.reply["traceback"]) == 1
        assert [pending.wait().status for pending in queued] == ["aborted"] * 3
        assert kernel.value("turn.status, turn.permissions[0].decider") == ("cancelled", "cancelled")
    assert "In turn 4" in kernel.ok("%%acp\nHello").text

    # Code that awaits runs the kernel's loop again, which must not start the queued cells.
    code = "import asyncio\nawait asyncio.sleep(0.3)\norder[:] = [asyncio.current_task() is not None]"
    prompt, queued = run_all(cell(run_code(code)))
    view = watched(prompt)
    view.wait_for("Allow for this session")
    click(view, "allow_session")
    assert [pending.wait().status for pending in (prompt, *queued)] == ["ok"] * 4
    assert kernel.value("order") == [True, 0, 1, 2]

    # A background turn's code waits for the running cell, and later cells wait for it.
    code = "import asyncio\nprint('in', 'side')\nawait asyncio.sleep(0.5)\norder.append('agent')"
    background = kernel.send(cell({"sleep": 0.5}, run_code(code), options="--background"), stdin=True)
    busy = kernel.send("import time\ntime.sleep(1.5)\norder[:] = ['cell']")
    view = watched(background)
    assert background.wait().status == busy.wait().status == "ok"
    kernel.until(lambda: "in side" in str(view.received) or "in side" in background.result.text)
    kernel.ok("order.append('later')")
    background.wait_for("images: 0")
    assert kernel.value("order") == ["cell", "agent", "later"]

    awaited = kernel.send(
        "import acp_notebook\n"
        "async with await acp_notebook.start_async('simulator') as session:\n"
        "    turn = await session.prompt('/scenario permission')",
        stdin=True,
    )
    view = watched(awaited)
    permission = re.search(r"\b\d+\.1\b(?=\\?\")", str(view.wait_for("allow_once")))[0]
    click(view, "allow_once", permission)
    assert awaited.wait().status == "ok" and kernel.value("turn.permissions[0].allowed")


def test_with_no_page_it_asks_on_stdin_and_with_no_stdin_it_rejects(simulated):
    pending = simulated.send(cell(ask("rm -r build\u202e"), ask("second")), stdin=True)
    question = pending.answer("1")
    assert "rm -r build" in question and "\u202e" not in question and "1. " in question
    pending.answer("yes please")
    assert re.findall(r"outcome: (\w+)", pending.wait().text) == ["allow_once", "reject_once"]
    headless = simulated.ok(cell(ask()))
    assert "outcome: reject_once" in headless.text and "--permissions allow" in headless.text

    schema = {"properties": {"size": {"type": "integer", "maximum": 9}, "tags": {"type": "array"}}}
    pending = simulated.send(cell(request("elicitation/create", message="Which?", requestedSchema=schema)), stdin=True)
    for reply in ("10", "", "y", "7", "a, b", "y"):
        pending.answer(reply)
    assert '"content": {"size": 7, "tags": ["a", "b"]}' in pending.wait().text


def test_a_question_on_stdin_ends_with_the_agent_or_an_interrupt(simulated):
    pending = simulated.send(cell(ask()), stdin=True)
    pending.input_request()
    simulated.interrupt()
    assert pending.wait().error.startswith("Interrupted")
    pending = simulated.send(cell({"parallel": [ask(), [{"sleep": 4.5}, {"crash": 9}]]}), stdin=True)
    assert "exited with status 9" in pending.wait().error


def test_once_a_page_has_said_hello_an_unseen_view_waits_and_a_cleared_one_returns(simulated):
    first = simulated.send(cell({"say": "Hi"}, {"sleep": 60}), stdin=True)
    watched(first).wait_for("Hi")
    simulated.interrupt()
    first.wait()
    pending = simulated.send(cell({"parallel": [ask(), [{"sleep": 3.5}, {"say": "Still waiting"}]]}), stdin=True)
    view = watched(pending)
    view.wait_for("Still waiting")
    view.send({"type": "bye"})
    click(watched(pending, 1), "allow_once")
    assert "outcome: allow_once" in pending.wait().text and not pending.input_requests


def test_a_view_that_was_cleared_before_a_request_returns_in_its_own_cell(any_kernel):
    any_kernel.ok("%load_ext acp_notebook\n%acp start simulator")
    pending = any_kernel.send(cell({"say": "Hi"}, {"sleep": 1}, ask()), stdin=True)
    watched(pending).send({"type": "bye"})
    view = watched(pending, 1)
    view.wait_for("make clean")
    click(view, "allow_once", "2.1")
    assert "outcome: allow_once" in pending.wait().text


def test_what_callbacks_print_lands_in_the_cell_that_prompted(any_kernel):
    first = any_kernel.ok(
        "import acp_notebook\n"
        "session = acp_notebook.start('simulator', permissions=lambda request: print('asked') or True)\n"
        "session.on('tool.end', lambda event: print('ended'));"
    )
    prompted = any_kernel.ok(f"turn = session.prompt({steps(ask())!r})")
    assert (first.text, prompted.text) == ("", "asked\nended\n")


def test_a_view_that_never_loads_is_replaced_and_a_cleared_background_turn_is_not_left_waiting(simulated):
    simulated.ok("import acp_notebook.kernel.stages as stages\nstages.RENEWAL_SECONDS = 3")
    background = simulated.send(cell(ask(), options="--background"), stdin=True)
    view = watched(background)
    view.wait_for("make clean")
    background.wait()
    view.send({"type": "bye"})
    background.wait_for("outcome: cancelled")
    pending = simulated.send(cell(ask()), stdin=True)
    assert pending.view(1).comm_id != pending.view(0).comm_id
    click(watched(pending, 1), "allow_once")
    assert "outcome: allow_once" in pending.wait().text and len(pending.result.outputs) == 2


def test_captured_output_falls_back_to_stdin(simulated):
    pending = simulated.send(f"%%capture captured\n{cell(ask())}", stdin=True)
    pending.answer("1")
    assert pending.wait().outputs == []
    assert "outcome: allow_once" in simulated.value("captured.outputs[-1].data['text/plain']")


def test_map_shows_progress_asks_inline_and_an_interrupt_keeps_its_answers(simulated):
    prompts = ["Quick", steps(ask()), steps({"say": "Slow"}, {"sleep": 60}), "Never sent"]
    pending = simulated.send(f"import acp_notebook\nacp_notebook.current().map({prompts!r}, concurrency=1)", stdin=True)
    pending.answer("1")
    simulated.until(lambda: "2 of 4" in str(simulated.messages), "the progress bar")
    simulated.interrupt()
    assert "last_map" in pending.wait().error
    statuses = simulated.value("[turn.status for turn in acp_notebook.current().last_map]")
    assert statuses == ["completed", "completed", "cancelled", "cancelled"]
