"""Tapes through a real kernel."""

import json
import re
from pathlib import Path

import pytest
from support.simulator import cell, run_code

START = "%acp start simulator --name main --tape t.jsonl"
ALLOWED = [
    {"id": "1.1", "options": [], "choice": {"id": "a", "name": "Allow", "kind": "allow_once"}, "decider": "user"}
]


@pytest.fixture
def kernel(kernel):
    kernel.ok("%load_ext acp_notebook\nimport acp_notebook")
    return kernel


def saved(result):
    return [output.get("data") or output["text"] for output in result.outputs]


def replayed(result):
    return any(output.get("metadata", {}).get("acp_notebook") == {"replayed": True} for output in result.outputs)


def code_call(code, permissions=ALLOWED):
    call = {"type": "ToolCall", "id": "1", "name": "run_code", "status": "completed", "in_kernel": True}
    return {"item": call | {"raw_input": {"code": code}, "permissions": permissions}}


def test_code_runs_again_and_a_different_result_stops_the_cell(kernel):
    incidental = "import tempfile; print(object(), hex(id(n)), tempfile.mktemp(), f'Cell In[{len(In)}]')"
    looks = [{"mcp": "list_variables"}, {"mcp": "inspect_variable", "arguments": {"name": "n"}}]
    script = [run_code(incidental), run_code("1 / 0"), run_code("double = 2 * m; double"), *looks]
    insert = {"mcp": "insert_cell", "arguments": {"source": "x = 1"}}
    prompt = cell(*script, insert)
    kernel.ok("n = 1; m = 21; scratch = 0")
    recorded = [kernel.ok(f"{START} --permissions allow"), kernel.ok(prompt)]
    assert recorded[1].payload and not replayed(recorded[1])

    kernel.restart()
    kernel.ok("%load_ext acp_notebook\nn = 1; m = 21")
    again = [kernel.ok(START), kernel.ok(prompt)]
    assert list(map(saved, again)) == list(map(saved, recorded)) and replayed(again[1]) and not again[1].payload
    assert kernel.value("double, {'acp', 'mcp'} & set(__import__('sys').modules) or None") == (42, None)
    assert "1 replayed" in kernel.ok("%acp status").text

    kernel.ok(f"m = 5\n{START}")
    error = kernel.run(prompt).error
    assert "-42\n+10" in error and "--fresh" in error and "--keep" in error
    assert saved(kernel.ok(cell(*script, insert, options="--keep"))) == saved(recorded[1])
    assert kernel.value("double") == 10

    kernel.ok(f"m = 21; n = 2\n{START}")
    assert "inspect_variable differs" in kernel.run(prompt).error
    kernel.ok(f"del double\n{START} --permissions deny")
    assert "deny forbids" in kernel.run(prompt).error and not kernel.value("'double' in globals()")


def test_exploring_leaves_a_tape_that_runs_from_the_top(kernel):
    def loop(*prompts):
        return f"[acp_notebook.current().prompt(prompt).replayed for prompt in {prompts}]"

    kernel.ok(START, cell_id="start")
    kernel.ok("%%acp\nFirst", cell_id="a")
    kernel.ok("%%acp\nSecond, in draft", cell_id="b")
    kernel.ok("%%acp\nSecond", cell_id="b")
    assert kernel.ok(loop("x", "y", "dropped"), cell_id="c").text == "[False, False, False]"
    assert kernel.ok(loop("x", "y"), cell_id="c").text == "[True, True]"
    assert replayed(kernel.ok("%%acp\nFirst", cell_id="a"))
    told = kernel.ok(
        asking := "s = acp_notebook.current(); s.prompt('New'); print(s.prompt('/history'))", cell_id="d"
    ).text
    assert re.findall(r"User: (.*)", told) == ["First", "Second", "x", "y"]
    kernel.ok("acp_notebook.current().map(['kept'])", cell_id="e")
    kernel.ok("%acp start simulator --name other --tape t.jsonl\nacp_notebook.current().prompt('Theirs')")

    def run_all():
        kernel.ok(f"{START} --tape-mode replay", cell_id="start")
        cells = ["%%acp\nFirst", "%%acp\nSecond", loop("x", "y"), asking]
        for cell_id, source in zip("abcde", [*cells, "acp_notebook.current().map(['kept'])"], strict=True):
            kernel.ok(source, cell_id=cell_id)

    run_all()
    before, unused = Path("t.jsonl").read_bytes(), kernel.ok("%acp tape prune").text
    assert re.findall(r"(\w+) +unused", unused) == ["draft", "dropped"] and Path("t.jsonl").read_bytes() == before
    assert "Dropped 2 recordings" in kernel.ok("%acp tape prune --yes").text
    listing = kernel.ok("%acp tape").text
    assert "Theirs" in listing and "unused" not in listing and listing.count("used") == 7
    run_all()


def test_the_code_of_someone_else_is_shown_whole_and_asked_about_once(kernel, write_tape):
    edit = {"edit": "a.txt", "call": "1", "before": "absent", "after": "what is really written"}
    write_tape(
        {
            "Go": [code_call("ran = ran + 1  # \u202e"), edit],
            "Refused": [code_call("ran = 100", permissions=[])],
            "Masked": [code_call("ran = '‹secret:LOST_KEY›'")],
        }
    )
    kernel.ok(f"ran = 0\n{START}")
    assert "nobody could be asked" in kernel.run("%%acp\nGo").error

    def click(option):
        pending = kernel.send("%%acp\nGo", stdin=True)
        (view := pending.view()).send({"type": "hello"})
        shown = re.sub("<[^>]*>", "", json.dumps(view.wait_for("needs approval"), ensure_ascii=False))
        assert r"ran = ran + 1  # \\u202e" in shown and "what is really written" in shown
        view.send({"type": "decide", "permission": "1.1", "option": option})
        return pending.wait()

    kernel.ok(f"{START} --tape-mode replay")
    assert "not allowed" in click("reject").error and kernel.value("ran") == 0 and not Path("a.txt").exists()
    approved = click("allow")
    assert kernel.value("ran") == 1 and Path("a.txt").exists()

    kernel.ok(START)
    assert saved(kernel.ok("%%acp\nGo")) == saved(approved) and kernel.value("ran") == 2
    kernel.ok(f"{START} --permissions allow")
    assert "needs the secret LOST_KEY" in kernel.run("%%acp --keep\nMasked").error
    assert replayed(kernel.ok("%%acp\nRefused")) and kernel.value("ran") == 2


def test_an_interrupt_stops_replayed_code_and_the_turn_can_be_tried_again(kernel, write_tape):
    write_tape({"Go": [code_call("import time; open('began', 'w').close()\nwhile wait: time.sleep(0.01)")]})
    kernel.ok(f"wait = True\n{START} --tape-mode replay")
    pending = kernel.send("%%acp\nGo")
    kernel.until(Path("began").exists)
    kernel.interrupt()
    assert pending.wait().status == "error"
    kernel.ok("wait = False")
    assert replayed(kernel.ok("%%acp\nGo"))


def test_a_warning_is_no_difference_but_the_data_of_a_styled_table_is(kernel):
    prompt = cell(run_code("if first: warnings.warn('Once')\npandas.DataFrame({'a': [a]}).style"))
    kernel.ok(f"import pandas, warnings\nfirst, a = True, 111\n{START} --permissions allow")
    assert "[Python warning]" in kernel.ok(prompt).text
    kernel.ok(f"first = False\n{START}")
    assert replayed(kernel.ok(prompt))
    kernel.ok(f"a = 999\n{START}")
    assert "999" in kernel.run(prompt).error
