"""The `notebook` tools, called by the simulator over MCP."""

import importlib.util
import re
import shutil
import stat
from pathlib import Path

import psutil
import pytest
from support.simulator import cell, run_code, steps

SECRET = "sk-live-0123456789abcdef"


@pytest.fixture
def allowed(kernel):
    kernel.ok("%load_ext acp_notebook\n%acp start simulator --permissions allow")
    return kernel


def told(kernel, *script):
    """What the tools gave the agent."""
    kernel.ok(cell(*script, options="--out turn"))
    return kernel.value("turn.text")


def call(tool, **arguments):
    return {"mcp": tool, "arguments": arguments}


def test_code_runs_on_the_main_thread_and_leaves_the_users_history_alone(allowed):
    allowed.ok(
        "import pandas as pd, threading, logging\nlogging.basicConfig()\nframe = pd.DataFrame({'a': [1, 2]})\n41"
    )
    count = allowed.ok("pass").execution_count
    code = "total = int(frame.a.sum())\n%time x = 1\n!echo from a shell\nlogging.warning('logged')\n"
    result = allowed.ok(cell(run_code(code + "print(threading.current_thread().name)\nframe"), options="--out turn"))
    for text in ("Wall time", "from a shell", "logged", "MainThread", "0  1"):
        assert text in allowed.value("turn.text")
    assert "<table" in result.html and [output.output_type for output in result.outputs] == ["display_data"] * 2
    assert allowed.ok("pass").execution_count == count + 2
    assert allowed.value("total, _, len(In)") == (3, 41, count + 3)


def test_every_figure_reaches_the_agent_and_the_notebook(allowed):
    loop = "import matplotlib.pyplot as plt\nfor n in range(3):\n    plt.figure()\n    plt.plot([0, n])\n"
    for before, code in [("", loop + "    plt.show()"), ("", loop + "plt.gcf()"), ("svg", loop + "    plt.show()")]:
        if before:
            allowed.ok("%config InlineBackend.figure_formats = ['svg']")
        result = allowed.ok(cell(run_code(code)))
        assert "images: 3" in result.text
        assert sum("image/png" in output.data for output in result.outputs) == 3
    assert allowed.ok("pass").outputs == []


def test_tables_reach_the_agent_with_their_data_and_in_order(allowed):
    allowed.ok("import pandas as pd\nfrom IPython.display import HTML\nframe = pd.DataFrame({'a': [111]})")
    code = "for n in (2, 3): print('GROUP'.lower()); display((frame * n).style)\ndisplay(HTML('<b>A &amp; B</b>'))"
    result = allowed.ok(cell(run_code(code), options="--out turn"))
    assert " ".join(allowed.value("turn.text").split()).startswith("group a 0 222 group a 0 333 A & B")
    assert re.findall(r"group|222|333", result.text) == ["group", "222", "group", "333"] * 2


def test_no_output_or_failure_goes_astray(any_kernel):
    any_kernel.ok("%load_ext acp_notebook\n%acp start simulator --permissions allow\nimport os, warnings")
    text = told(any_kernel, *[run_code("os.write(1, b'out'); os.write(2, b'err');")] * 10)
    assert (text.count("out"), text.count("err")) == (10, 10)
    assert "Return the number of items" in told(any_kernel, run_code("len?"))
    assert "[Python warning] UserWarning: two lines" in told(any_kernel, run_code("warnings.warn('two\\nlines')"))
    any_kernel.ok("class Panic(BaseException): pass\nclass Bad:\n    def __repr__(self): raise Panic\nbad = Bad()")
    assert "repr raised Panic" in told(any_kernel, call("inspect_variable", name="bad"))


def test_a_figure_that_cannot_be_drawn_is_an_error(allowed):
    text = told(allowed, run_code("import matplotlib.pyplot as plt\nplt.title('In $ (% of $)');"))
    assert text.startswith("error: ") and "could not be shown" in text


def test_what_would_hang_or_end_the_kernel_is_a_clear_error(allowed):
    cases = {
        "input()": "cannot ask for input",
        "import getpass; getpass.getpass()": "cannot ask for input",
        "import sys; sys.exit(1)": "cannot exit the kernel",
        "exit()": "cannot exit the kernel",
        "import asyncio; await asyncio.sleep(0); raise SystemExit": "cannot exit the kernel",
        "%%acp\nHello": "cannot use an agent session",
        "%acp stop": "cannot use an agent session",
        "def broken(:": "SyntaxError",
        "%nonsense": "not found",
        "def f():\n    1 / 0\nf()": "in f\n    1 / 0",
    }
    for code, message in cases.items():
        text = told(allowed, run_code(code))
        assert text.startswith("error: ") and message in text and "site-packages" not in text
    assert "must be given" in told(allowed, call("run_code", code=1))
    assert "Did you mean 'run_code'" in told(allowed, call("runcode"))


@pytest.mark.parametrize("wait", ["import time; time.sleep(60)", "import asyncio; await asyncio.sleep(60)"])
def test_an_interrupt_a_timeout_or_the_agent_giving_up_stops_the_code(allowed, workspace, wait):
    code = f"print('begun'); open('begun', 'w').close()\n{wait}\nfinished = True"
    pending = allowed.send(cell(run_code(code), {"say": "After"}))
    allowed.until((workspace / "begun").exists)
    allowed.interrupt()
    assert pending.wait().error.startswith("Interrupted") and "\n  begun\n" in pending.result.text
    assert allowed.run(cell(run_code(code), options="--timeout 1")).error.startswith("TurnTimeout")
    assert "error: timeout" in told(allowed, run_code(code, timeout=1), run_code("2 + 2"))
    assert allowed.value("'finished' in globals(), turn.tool_calls[1].output") == (False, "4\n")


def test_nothing_runs_or_is_read_unless_someone_approves(simulated):
    simulated.ok("private = 'contents'")
    script = [run_code("ran = True"), call("inspect_variable", name="private"), call("read_cells")]
    text = told(simulated, *script, call("insert_cell", source="x"), call("list_variables"))
    assert text.count("The user did not allow this") == 4
    assert "private: str" in text and "contents" not in text
    pending = simulated.send(cell(run_code("ran = True", timeout=1), {"sleep": 60}), stdin=True)
    view = pending.view()
    view.send({"type": "hello"})
    view.wait_for("error: timeout")
    view.send({"type": "decide", "permission": "1.1", "option": "allow"})
    view.send({"type": "stop"})
    pending.wait()
    assert not simulated.value("'ran' in globals()")


def test_results_are_bounded_and_masked_and_the_turn_keeps_it_all(allowed):
    allowed.ok(
        f"import os\nos.environ['SERVICE_TOKEN'] = {SECRET!r}\napi_key = 'pk-9876543210'\nsort_key = 'sales_2024'"
    )
    script = [run_code("print(os.environ['SERVICE_TOKEN'], api_key, sort_key)"), call("read_cells")]
    result = allowed.ok(cell(*script, call("inspect_variable", name="api_key"), options="--out turn"))
    for text in (result.html, result.text, allowed.value("turn.text")):
        assert SECRET not in text and "pk-9876543210" not in text and "sales_2024" in text
    assert "is not its value" in told(allowed, run_code("key = '‹secret:api_key›'"))
    result = allowed.ok(cell(run_code("print('head', 'x\\n' * 3_000_000, 'tail')"), options="--out turn"))
    assert len(str(result.outputs)) < 200_000 and "characters cut" in result.text
    assert allowed.value("len(turn.text) < 21_000, len(turn.tool_calls[0].output)") == (True, 6_000_011)


def test_without_the_extension_cells_are_the_history_and_inserts_are_joined(allowed):
    for number in range(3):
        allowed.ok(f"x = {number}  # {'long ' * 1600}")
    first = told(allowed, call("read_cells"))
    assert "x = 1" in first and "x = 2" not in first and "start=3" in first
    assert "x = 2" in told(allowed, call("read_cells", start=3, end=4))
    inserts = [call("insert_cell", source="A note", cell_type="markdown"), call("insert_cell", source="y = 1")]
    result = allowed.ok(cell(*inserts, call("edit_cell", id="a", source="b")))
    assert [payload["text"] for payload in result.payload] == ["# A note\n\ny = 1"]
    assert "joined" in result.text and "cannot be edited" in result.text
    assert allowed.ok(cell(inserts[1])).payload[0]["text"] == "y = 1"


def test_futures_and_map_run_code_while_they_are_waited_for(allowed):
    prompts = [steps(run_code(f"seen.append({number})")) for number in range(4)]
    allowed.ok(
        f"import acp_notebook\nseen, session = [], acp_notebook.current()\nsession.submit({prompts[0]!r}).result();"
    )
    allowed.ok(f"turns = session.map({prompts[1:]!r})")
    assert allowed.value("sorted(seen)") == [0, 1, 2, 3]
    assert allowed.value("[turn.tool_calls[0].raw_input['code'][-2] for turn in turns]") == ["1", "2", "3"]


def test_the_server_has_a_private_socket_and_no_port(allowed):
    def listening():
        return {entry.laddr for entry in process.net_connections("tcp") if entry.status == "LISTEN"}

    process = psutil.Process(allowed.pid)
    told(allowed, call("list_variables"))
    bridge = next(child for child in process.children(recursive=True) if "bridge.py" in " ".join(child.cmdline()))
    directory, ports = Path(bridge.cmdline()[-1]).parent, listening()
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    allowed.ok("%acp start simulator --no-kernel-tools")
    assert not directory.exists() and listening() == ports
    assert '"mcpServers": []' in allowed.ok("%%acp\n/status").text


def test_run_all_keeps_its_order_under_the_original_nest_asyncio(any_kernel, workspace):
    shutil.copy(importlib.util.find_spec("nest_asyncio").origin, workspace)
    any_kernel.ok("import ipykernel, nest_asyncio, sys\nnest_asyncio.apply()\norder = []")
    started = any_kernel.run("%load_ext acp_notebook\n%acp start simulator --permissions allow")
    if any_kernel.value("sys.version_info >= (3, 14)"):
        assert "nest_asyncio2" in started.error
        return
    code = "import asyncio\nawait asyncio.sleep(0.2)\norder.append(0)"
    prompt, queued = any_kernel.send(cell(run_code(code))), any_kernel.send("order.append(1)")
    assert prompt.wait().status == queued.wait().status == "ok"
    refused = any_kernel.value("ipykernel.version_info >= (7,)")
    assert ("nest_asyncio2" in prompt.result.text, any_kernel.value("order")) == (refused, [1] if refused else [0, 1])


def test_an_awaited_future_runs_code_and_the_agents_errors_are_not_the_users(allowed, workspace):
    (workspace / "bad.py").write_text("raise KeyError")
    allowed.run("1 / 0")
    prompt = steps(run_code("ran = True\n%run bad.py"))
    allowed.ok(f"import acp_notebook\nturn = await acp_notebook.current().submit({prompt!r})")
    assert allowed.value("ran, turn.status") == (True, "completed")
    allowed.ok("%acp fix --out turn")
    assert "1 / 0" in allowed.value("turn.prompt")
