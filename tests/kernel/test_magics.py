import json
import os
import subprocess
import sys

import pytest
from support.simulator import ask, cell, command_option


def test_a_start_gets_the_view_ready_for_the_first_turn(kernel):
    kernel.ok("%load_ext acp_notebook\n%acp start simulator\nimport sys, time", stdin=True)
    kernel.ok("while 'acp_notebook.widgets.live' not in sys.modules: time.sleep(0.02)", stdin=True)
    assert kernel.value("'anywidget' in sys.modules")


def test_a_session_lives_across_cells_and_the_body_goes_as_typed(simulated, workspace):
    body = "Is {x} $HOME \\n a@b.org `@x` @nothing?"
    simulated.ok("x = 1")
    simulated.ok(f"%%acp --out turn\n{body}")
    assert simulated.value("turn.prompt, turn.attachments") == (body, ())
    assert "Attached: x (int)" in simulated.ok("%%acp\nAnd @x?").text
    (workspace / "sub").mkdir()
    line = simulated.ok("%acp start simulator --name other --cwd sub --model 'Sim Large' --mode bypass").text
    assert line == "Simulator as other · Sim Large · Bypass mode · in sub"
    assert "In turn 1" in simulated.ok("%%acp\nHello").text
    assert "In turn 3" in simulated.ok("%%acp --session simulator\nHello").text
    simulated.ok("%acp use simulator")
    status = simulated.ok("%acp status").text
    assert all(word in status for word in ("Tokens", "Context", "Cost", "Turns        3"))
    assert "And @x?" in simulated.ok("%acp history").text
    assert "In turn 2" in simulated.ok("%acp show 2").text
    assert "In turn 1" in simulated.ok("turn").html
    assert "session/prompt" in simulated.ok("%acp log").text
    assert simulated.ok("%acp model sim-large").text == "model: Sim Large"
    assert "accept-edits" in simulated.ok("%acp mode").text
    assert simulated.send("%acp config", stdin=True).view()
    assert "forked" in simulated.ok("%acp fork idea").text
    simulated.ok("%acp export idea.json")
    assert len(json.loads((workspace / "idea.json").read_text())["turns"]) == 3
    simulated.ok("%acp stop other")
    assert [row.split()[0] for row in simulated.ok("%acp sessions").text.splitlines()[1:]] == [
        "idea",
        "simulator",
        "other",
    ]
    simulated.restart()
    resumed = simulated.ok("%load_ext acp_notebook\n%acp resume simulator").text
    assert resumed == "Simulator · Sim Large · Default mode · 3 turns · the agent resumed the conversation"
    assert "In turn 4" in simulated.ok("%%acp\nHello").text


def test_a_mistake_is_one_short_error_that_stops_run_all(kernel):
    kernel.ok("%load_ext acp_notebook")
    assert "%acp start claude-acp" in kernel.run("%%acp\nHello").error
    assert all(name in kernel.ok("%acp").text for name in ("start", "doctor", "--background"))
    assert "--add-dir" in kernel.ok("%acp start --help").text
    kernel.ok("%acp start simulator")
    for code, message in {
        "%acp statsu": "Did you mean 'status'",
        "%acp start claud": "Did you mean 'claude'",
        "%acp start simulator --modell x": "Did you mean '--model'",
        "%acp start simulator --system 'open": "quote is not closed",
        "%acp start simulator --system two words": "put quotes",
        "%acp start simulator --env NAME": "KEY=VALUE",
        "%acp start simulator --mcp none.json": "none.json",
        "%acp use simulatr": "Did you mean 'simulator'",
        "%acp model large": "Did you mean 'sim-large'",
        "%acp show 3": "has 0 turns",
        "%acp export a.pdf": ".html",
        "%acp queue remove 1": "There are none",
        "%acp fix": "No cell has failed",
        "%acp undo": "Nothing to undo",
        "%%acp --out 1x\nHello": "not one",
        "%%acp --type Missing\nHello": "Define or import it",
        "%%acp --timeout soon\nHello": "--timeout",
        "%%acp\n \n": "not empty",
    }.items():
        failed, queued = kernel.send(code), kernel.send("pass")
        assert message in failed.wait().error, code
        assert len(failed.result.reply["traceback"]) == 1
        queued.wait()
    assert kernel.ok("%%acp\nThe session is still here").status == "ok"


def test_typed_cells_store_values_and_leave_the_variable_on_failure(simulated):
    simulated.ok("import pandas as pd, pydantic\nclass Pet(pydantic.BaseModel):\n    legs: int")
    for expression, answer, check in [
        ("dict[str, int]", {"a": 1}, "value == {'a': 1}"),
        ('Literal["yes", "no"]', "no", "value == 'no'"),
        ("'list[Pet]'", [{"legs": 4}], "value == [Pet(legs=4)]"),
        ("pd.DataFrame", [{"a": 1}, {"a": 2}], "value.a.tolist() == [1, 2]"),
    ]:
        simulated.ok(cell({"say": f"```json\n{json.dumps(answer)}\n```"}, options=f"--type {expression} --out value"))
        assert simulated.value(check)
    wrong = {"say": "No JSON."}
    failed = simulated.run(cell(wrong, {"next": [wrong]}, {"next": [wrong]}, options="--out value --type int"))
    assert failed.error.startswith("InvalidAnswer") and simulated.value("len(value)") == 2


def test_fix_sends_the_failed_cell_and_its_traceback(simulated):
    simulated.run("def half(n):\n    return n / 0\nhalf(3)")
    simulated.run("%acp nonsense")
    simulated.ok("%acp fix --out turn")
    prompt = simulated.value("turn.prompt")
    assert "half(3)\n```" in prompt and "ZeroDivisionError" in prompt and "ipykernel" not in prompt


def test_config_sets_defaults_and_custom_agents(kernel):
    command = [sys.executable, "-m", "acp_notebook.simulator"]
    kernel.ok("%load_ext acp_notebook\ngateway = 'http://127.0.0.1:1'")
    kernel.ok(f"%config AcpMagics.agents = { ({'mine': {'command': command, 'name': 'Mine'}})!r}")
    kernel.ok("%config AcpMagics.agent = 'mine'\n%config AcpMagics.permissions = 'allow'")
    result = kernel.ok(cell(ask()))
    assert result.text.startswith("Mine · ") and "outcome: allow_once" in result.text
    assert all(name in kernel.ok("%acp agents").text for name in ("mine", "claude-acp", "opencode"))
    kernel.ok("%acp start --env URL=$gateway --env 'PRICE=$5 {x}'")
    assert "http://127.0.0.1:1 $5 {x}" in kernel.ok('%%acp\n/bash echo "$URL $PRICE"').text


def test_background_turns_queue_and_finish_in_their_own_cells(simulated):
    assert "In turn 1" in simulated.ok("%%acp --background\nWith no front end it blocks").text
    slow = simulated.send(cell({"say": "Busy"}, {"sleep": 60}, options="--background --out slow"), stdin=True)
    slow.view().send({"type": "hello"})
    cells = [simulated.send(f"%%acp --background --out {name}\nPrompt {name}", stdin=True) for name in "abc"]
    failing = simulated.send(cell({"fail": "Boom"}, options="--background"), stdin=True)
    slow.view().wait_for("Busy")
    assert "Prompt b" in simulated.ok("%acp queue").text
    assert "Prompt b" not in simulated.ok("%acp queue remove 2").text
    simulated.ok("%acp queue now 2")
    failing.wait_for("Boom")
    assert "Busy" in slow.result.text and "Prompt a" in cells[0].result.text
    assert simulated.value("slow.status, b.status, c.number, a.number") == ("cancelled", "cancelled", 3, 4)
    simulated.ok(cell({"sleep": 60}, options="--background"), stdin=True)
    assert simulated.ok("%acp cancel").text == "Cancelled 1 turn."


@pytest.mark.parametrize("moment", ["new", "prompt"])
@pytest.mark.parametrize("method", ["agent", "terminal"])
def test_a_login_is_offered_and_the_step_is_retried(kernel, method, moment):
    start = f"%acp start {command_option('--login', method, '--login-at', moment)}"
    pending = kernel.send(
        f"%load_ext acp_notebook\n{start}\nget_ipython().run_cell_magic('acp', '', 'Hello')", stdin=True
    )
    assert "Log in to Simulator" in pending.answer("1")
    if method == "terminal":
        pending.answer("1234")
    assert "In turn 1" in pending.wait().text
    assert kernel.ok(start, stdin=True).status == "ok"


def test_doctor_finds_a_missing_login_and_login_mends_it(kernel):
    start = f"%acp start {command_option('--login', 'agent')}"
    assert "needs a login" in kernel.run(f"%load_ext acp_notebook\n{start}").error
    assert "needs a login" in kernel.ok("%acp doctor").text
    kernel.ok("%acp login simulator-login")
    kernel.ok(start)
    assert "needs a login" not in kernel.ok("%acp doctor").text
    assert "%acp agents --refresh" in kernel.ok("%acp doctor goose").text
    kernel.ok("%acp logout")
    assert kernel.run("%%acp\nHello").error.startswith("LoginRequired")


def test_tab_completes_commands_options_and_their_values(simulated, workspace):
    (workspace / "src").mkdir()
    for name in ("src/load.py", "src/my data.csv", "my notes.txt"):
        (workspace / name).touch()
    simulated.ok("frame = 1")
    simulated.ok("%%acp\nHello")

    def completed(code):
        seen = len(simulated.messages)
        simulated.request("complete_request", {"code": code, "cursor_pos": len(code)})
        reply = simulated.until(lambda: [m for m in simulated.messages[seen:] if m["msg_type"] == "complete_reply"])
        reply, start = reply[0]["content"], len(code) - len(code.split()[-1])
        return [code[start : reply["cursor_start"]] + match for match in reply["matches"]]

    for code, expected in {
        "%acp sta": ["start", "status"],
        "%acp start claude-a": ["claude-acp"],
        "%acp start simulator --perm": ["--permissions"],
        "%acp start simulator --permissions d": ["deny"],
        "%acp use si": ["simulator"],
        "%acp model sim-l": ["sim-large"],
        "%acp config mode by": ["bypass"],
        "%%acp --session s": ["simulator"],
        "%%acp\n/sc": ["/scenario"],
        "%%acp\nLook at @fr": ["@frame"],
        "%%acp\nLook at @src/l": ["@src/load.py"],
        "\n%%acp --sess": ["--session"],
        "%%acp\nLook at @src/m": ['@"src/my data.csv"'],
        "%%acp\nLook at @my": ['@"my notes.txt"'],
    }.items():
        assert completed(code) == expected, code
    assert "frame" in completed("fram")


def test_terminal_ipython_streams_text_and_runs_code(workspace):
    body = cell(
        {"think": "Hm."},
        {"mcp": "run_code", "arguments": {"code": "import asyncio\nawait asyncio.sleep(0)\nn = 6 * 7"}},
    )
    script = f"%load_ext acp_notebook\n%acp start simulator --permissions allow\n{body}\n\n\n"
    script += "%%acp\n/scenario tour\n\n\nprint('n is', n)\n"
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner"]
    printed = subprocess.run(command, input=script, capture_output=True, text=True, env=os.environ)
    assert printed.stderr == ""
    for text in ("Simulator · Sim Small", "[Reasoning] Hm.", "[Edit] weather/load.py", "n is 42"):
        assert text in printed.stdout
    assert "<div" not in printed.stdout and printed.stdout.count("I'll check how") == 1


def test_fix_sends_the_latest_failure_of_any_kind(simulated, workspace):
    (workspace / "script.py").write_text("raise KeyError('in the script')")
    signs = {"1 / 0": "ZeroDivisionError", "raise SystemExit(2)": "SystemExit: 2", "%run script.py": "KeyError"}
    for source, sign in signs.items():
        simulated.run(source)
        simulated.ok("pass")
        simulated.ok("%acp fix --out turn")
        prompt = simulated.value("turn.prompt")
        assert source in prompt and sign in prompt


def test_examples_in_a_prompt_keep_their_own_prompts(any_kernel):
    any_kernel.ok("%load_ext acp_notebook\n%acp start simulator")
    for body in (">>> x = 1\n... more\nWhy?", "In [1]: x\n   ...: y"):
        any_kernel.ok(f"\n%%acp --out turn\n{body}")
        assert any_kernel.value("turn.prompt") == body
    assert any_kernel.value(r"get_ipython().check_complete('%%acp\nHello')[0]") == "incomplete"


def test_login_mends_a_resume_that_needs_one(kernel):
    start = f"%acp start {command_option('--login', 'agent')}"
    kernel.run(f"%load_ext acp_notebook\n{start}")
    for source in ("%acp login simulator-login", start, "%%acp\nHello", "%acp logout"):
        kernel.ok(source)
    kernel.restart()
    assert "needs a login" in kernel.run("%load_ext acp_notebook\n%acp resume").error
    kernel.ok("%acp login simulator-login\n%acp resume")


def test_a_deleted_directory_is_named_as_the_cause(simulated, workspace):
    workspace.rmdir()
    assert "directory has been deleted" in simulated.run("%acp status").error
    assert "is gone" in simulated.run("%acp restart").error
