"""Each real agent in a real kernel: what the cards say, and the `notebook` tools."""

import json
import re
import threading
from pathlib import Path

import pytest
from support.real_agents import DONE
from support.wait import TIMEOUT

pytestmark = pytest.mark.timeout(400)
SETUP = """
%load_ext acp_notebook
import acp_notebook, pandas
df = pandas.DataFrame({"price": [10, 20, 12]})
allowed, questions = True, []

def decide(request):
    questions.append(request.tool)
    return allowed
"""
SLOW_IMPORT = """
import sys, time

class ColdDisk:
    def find_spec(self, name, *_):
        if name == "mcp":
            time.sleep(3)

sys.meta_path.insert(0, ColdDisk())
"""
FIGURES = """
import matplotlib.pyplot as plt
for power in (1, 2, 3):
    plt.figure(figsize=(2, 1))
    plt.plot([x**power for x in range(5)])
"""
IDS = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|(toolu|call|msg|ses)_[0-9a-zA-Z]{8}|_\d{13}")


def prompt(kernel, real_agent, *scripts):
    """Run one turn, and check that what it leaves could be committed."""
    real_agent.play(*scripts)
    kernel.ok("questions.clear()")
    result = kernel.ok("%%acp --out turn\nGo on")
    for saved in (result.text, result.html):
        assert str(Path.cwd()).lstrip("/") not in saved
        assert not IDS.search(saved)
    return result


def check_commands(kernel, real_agent):
    result = prompt(
        kernel, real_agent, real_agent.shell("touch made; echo '<b>'$((6*7)); echo oh-$((1+1)) >&2; exit 3")
    )
    assert (result.text.count("<b>42"), result.text.count("oh-2")) == (1, 1)
    assert "&lt;b&gt;42" in result.html
    assert "```" not in result.text
    # Gemini tells only its model.
    assert "exit code 3" in result.text or real_agent.id == "gemini"
    assert kernel.value("len(questions)") == 1


def check_edits(kernel, real_agent):
    Path("a.txt").write_text("one\nold\nthree\n")
    result = prompt(kernel, real_agent, real_agent.edit("a.txt", "old", "new"), real_agent.create("b.txt", "fresh\n"))
    assert re.search(r"a\.txt  \+1 −1\n(   one\n)?  -old\n  \+new\n", result.text)
    assert "b.txt  +1 −0\n  +fresh\n" in result.text
    assert result.text.count("[Edit]") == kernel.value("len(questions)") == 2

    kernel.ok("allowed = False")
    result = prompt(kernel, real_agent, real_agent.edit("a.txt", "new", "newer"))
    assert "(rejected)" in result.text
    assert "  -new\n  +newer\n" in result.text
    assert Path("a.txt").read_text() == "one\nnew\nthree\n"
    kernel.ok("allowed = True")


def check_run_code(kernel, real_agent):
    codes = ("1 / 0", "total = int(df.price.sum())\nprint('The total is', total)")
    result = prompt(kernel, real_agent, *(real_agent.mcp("run_code", {"code": code}) for code in codes))
    assert kernel.value("total") == 42
    assert kernel.value("[call.raw_input['code'] for call in questions]") == list(codes)
    assert kernel.value("[call.status for call in turn.tool_calls]") == ["failed", "completed"]
    for seen in ("ZeroDivisionError", "The total is 42"):
        assert result.text.count(seen) == 1
        assert seen in real_agent.shown()


def check_map(kernel, real_agent):
    """Both workers have a session before either calls a tool, so that a mix-up of their servers would show."""
    together, play = threading.Barrier(2, timeout=TIMEOUT), real_agent.model.reply_to
    conversations = []

    def reply_to(path, body):
        if (reply := play(path, body)) != DONE[0]:
            return reply
        shown = json.dumps(body)
        conversations.append(items := set(re.findall(r"Item (\w+) please", shown)))
        item = min(items)
        if f"Got {item}" in shown:
            return reply
        if item != "gamma":
            together.wait()
        return real_agent.mcp("run_code", {"code": f"print('Got', {item!r})"})[0]

    real_agent.play(DONE * 10)
    real_agent.model.reply_to = reply_to
    items = ["alpha", "beta", "gamma"]
    kernel.send(f"turns = session.map([f'Item {{item}} please' for item in {items}], concurrency=2)").wait(2 * TIMEOUT)
    del real_agent.model.reply_to
    outputs = kernel.value("[[call.output for call in turn.tool_calls] for turn in turns]")
    assert outputs == [[f"Got {item}\n"] for item in items]
    assert {len(items) for items in conversations} == {1}
    assert "Go on" not in real_agent.shown()


def test_cards_and_notebook_tools(real_agent, kernel):
    kernel.ok(SETUP)
    # The tools must be there for the first prompt, even if our server is slow to start.
    kernel.ok(SLOW_IMPORT)
    kernel.ok(f"session = acp_notebook.start({real_agent.id!r}, permissions=decide)")
    check_run_code(kernel, real_agent)
    check_commands(kernel, real_agent)
    check_edits(kernel, real_agent)
    check_map(kernel, real_agent)
    check_run_code(kernel, real_agent)
    if real_agent.id == "opencode":
        todos = [{"content": "Tidy up", "status": "pending", "priority": "high"}]
        result = prompt(kernel, real_agent, [[{"tool": "todowrite", "input": {"todos": todos}}]])
        assert result.text.startswith("[Plan · 0 of 1]\n  [ ] Tidy up\n\nDone.")

    # Resuming does not restore a callback, and this kernel has no page and no stdin.
    kernel.ok("%acp stop\n%acp resume")
    result = prompt(kernel, real_agent, real_agent.mcp("run_code", {"code": "sneaked = True"}))
    assert result.text.count("nobody could be asked") == 1
    assert not kernel.value("'sneaked' in globals()")


def test_claude_receives_every_figure(claude, kernel):
    kernel.ok(SETUP)
    kernel.ok("%acp start claude-acp --permissions allow")
    result = prompt(kernel, claude, claude.mcp("run_code", {"code": FIGURES}))
    shown = [output.data["image/png"] for output in result.outputs if "image/png" in output.get("data", {})]
    assert len(set(shown)) == 3
    assert all(figure.strip() in claude.shown() for figure in shown)
