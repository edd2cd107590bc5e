import json
import re
import sys

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from playwright.sync_api import expect
from support.kernel import OTHER_PYTHONS
from support.lab import PANEL
from support.simulator import ask, steps

START = "%load_ext acp_notebook\n%acp start simulator"
FAILED = new_code_cell(
    "ratio(0)",
    outputs=[new_output("error", ename="OldError", evalue="v", traceback=['\x1b[31mOldError\x1b[0m: "\\é😀'])],
)


def choose_simulator(notebook):
    notebook.page.locator(".jp-Dialog select").select_option("Simulator (built in)")
    notebook.page.locator(".jp-Dialog .jp-mod-accept").click()


def test_the_toolbar_starts_shows_and_steers_a_session(edit):
    notebook = edit([""])
    page, toolbar = notebook.page, notebook.toolbar
    notebook.button("Start agent").click()
    choose_simulator(notebook)
    expect(toolbar).to_contain_text(re.compile("Simulator.*Ready.*Sim Small.*Default"))
    notebook.wait_idle()
    assert notebook.sources() == [START, ""]

    toolbar.get_by_title("Model").click()
    page.locator(".lm-Menu-item", has_text="Sim Large").click()
    expect(toolbar).to_contain_text("Sim Large")
    toolbar.get_by_title("Mode", exact=True).click()
    page.locator(".lm-Menu-item", has_text="Accept").click()
    expect(toolbar).to_contain_text("Accept")
    notebook.answer(1, {"say": "word ", "times": 8000, "chunk": 9000})
    expect(toolbar.locator(".acp-lab-usage")).to_have_text(re.compile(r"1%<?\$0\.\d+"))

    # All of this happens while the cell blocks the kernel.
    hostile = "<img src=x onerror=alert(1)>"
    choices = [{"value": "sim-large", "name": hostile}, {"value": "gone", "name": "Gone"}]
    model = {"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": "sim-large"}
    update = {"sessionUpdate": "config_option_update", "configOptions": [{**model, "options": choices}]}
    notebook.play(1, {"update": update}, {"sleep": 600})
    expect(toolbar).to_contain_text(re.compile(f"Working.*{re.escape(hostile)}"))
    toolbar.get_by_title("Model").click()
    page.locator(".lm-Menu-item", has_text="Gone").click()
    expect(page.locator(".Toastify__toast")).to_contain_text("gone")
    toolbar.get_by_role("button", name="Stop").click()
    expect(toolbar).to_contain_text("Ready")
    notebook.wait_idle()
    assert notebook.cells()[1]["outputs"][-1]["ename"] == "TurnCancelled"

    notebook.set_source(1, "%acp doctor simulator\nprint(len(In), In[1][:13])")
    notebook.finish(1)
    assert re.search(r"Lab extension +ok", notebook.text(1))
    # The page's hidden executions left no trace.
    assert notebook.cells()[1]["outputs"][-1]["text"] == "5 get_ipython()\n"
    assert notebook.cells()[1]["execution_count"] == 4

    page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    expect(toolbar).to_have_text("Start agent")


def test_a_notification_leads_to_a_permission_that_waits_off_screen(edit):
    notebook = edit([START, "", *["\n" * 30] * 6])
    notebook.finish(0)
    notebook.play(1, {"mcp": "run_code", "arguments": {"code": "1"}})
    expect(notebook.button("Allow")).to_be_in_viewport()
    toast = notebook.page.locator(".Toastify__toast", has_text="Simulator is waiting for you")
    notebook.page.evaluate(f"({PANEL}.content).activeCellIndex = 7; {PANEL}.content.scrollToItem(7)")
    toast.get_by_role("button", name="Show").click()
    expect(notebook.button("Allow")).to_be_in_viewport()
    expect(toast).to_have_count(0)
    notebook.button("Allow").click()
    notebook.wait_idle()


def test_code_in_an_answer_becomes_a_cell_in_a_saved_notebook_too(edit):
    code = "if a < b:\n    print('<b>&amp;')"
    notebook = edit([START, "", "last"])
    notebook.finish(0)
    notebook.answer(1, {"say": f"Try:\n\n```python\n{code}\n```\n\n```sh\nls\n```"})
    for position in (0, 1):
        notebook.button("Insert as cell").nth(position).click()
    assert notebook.sources()[2:] == [code, "%%bash\nls", "last"]
    saved = notebook.save()
    assert "acp-lab" not in json.dumps(saved)

    # A changed copy is not trusted, so its outputs are sanitised.
    saved.cells[1].metadata.pop("trusted", None)
    copy = edit([saved.cells[1]], name="copy.ipynb")
    copy.button("Insert as cell").first.click()
    assert copy.cells()[0]["metadata"]["trusted"] is False
    assert copy.sources()[1:] == [code]


def test_a_failed_cell_can_be_sent_to_the_agent(edit):
    notebook = edit([FAILED, "import sys; print('a warning', file=sys.stderr)", "{}['fresh']"])
    notebook.finish(1)
    notebook.finish(2)
    fix = notebook.button("Fix with agent")
    expect(fix).to_have_count(2)

    # Not the latest failure, and with no session yet.
    fix.first.click()
    choose_simulator(notebook)
    expect(notebook.cell(1).locator(".acp:not(.acp-live)").last).to_contain_text('OldError: "\\é😀')
    assert notebook.sources()[1] == f"{START}\n%acp fix"
    assert "ratio(0)" in notebook.text(1)

    notebook.cell(3).get_by_role("button", name="Fix with agent").click()
    expect(notebook.cell(4).locator(".acp:not(.acp-live)")).to_contain_text("KeyError: 'fresh'")
    assert notebook.sources()[4] == "%acp fix"

    notebook.command("settingeditor:open", {"query": "Notebook Agent"})
    notebook.page.get_by_label('Show "Fix with agent" on failed cells').uncheck()
    expect(notebook.page.locator(".acp-lab-fix")).to_have_count(0)


def test_prompt_cells_are_prose_and_have_commands_and_shortcuts(edit):
    notebook = edit(["x = 1", new_markdown_cell("Make it **bold**")])
    page, keyboard = notebook.page, notebook.page.keyboard
    expect(notebook.toolbar).to_have_text("Start agent")

    def is_prose(index, expected):
        expect(notebook.cell(index).locator(".cm-lineWrapping")).to_have_count(int(expected))

    notebook.cell(1).locator(".jp-InputPrompt").click()
    keyboard.press("Shift+P")
    is_prose(1, True)
    assert notebook.sources()[1] == "%%acp\nMake it **bold**"
    expect(notebook.cell(1).locator(".cm-line span", has_text="bold")).to_have_css("font-weight", "700")
    is_prose(0, False)
    keyboard.press("Shift+P")
    is_prose(1, False)
    assert notebook.sources()[1] == "Make it **bold**"

    keyboard.press("p")
    expect(notebook.cell(2).locator(".cm-content")).to_be_focused()
    keyboard.type("Hello")
    is_prose(2, True)
    assert notebook.sources()[2] == "%%acp\nHello"

    notebook.command("apputils:activate-command-palette")
    page.locator(".lm-CommandPalette-input").fill("Notebook Agent")
    expect(page.locator('.lm-CommandPalette-item[data-command^="acp-notebook:"]')).to_have_count(7)
    page.locator(".lm-CommandPalette-item", has_text="Insert Prompt Cell Below").click()
    is_prose(3, True)


def test_a_kernel_without_the_package_gets_no_controls_and_no_errors(edit, tmp_path):
    # A module that is None cannot be found or imported.
    python = tmp_path / "python"
    log = tmp_path / "kernel.log"
    launch = (
        "import sys, runpy; sys.modules['acp_notebook'] = None; runpy.run_module(sys.argv.pop(1), None, '__main__')"
    )
    python.write_text(f'#!/bin/sh\nshift\nexec {sys.executable} -c "{launch}" "$@" 2>{log}\n')
    python.chmod(0o755)
    notebook = edit([FAILED, "print(len(In))"], python=str(python))
    complaints = []
    notebook.page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
    notebook.reload()
    # These queue behind the page's own question to the kernel.
    notebook.finish(1)
    notebook.finish(1)

    assert notebook.cells()[1]["outputs"][0]["text"] == "3\n"
    expect(notebook.page.locator(".acp-lab-toolbar")).to_be_empty()
    expect(notebook.page.locator(".acp-lab-fix")).to_have_count(0)
    assert not notebook.page.evaluate("jupyterapp.commands.isVisible('acp-notebook:start-agent')")
    assert not [text for text in complaints if re.search("acp|comm", text, re.IGNORECASE)]
    assert not re.search("ERROR|Traceback|comm\\b|acp_notebook", log.read_text())


def test_a_map_names_the_item_that_asks_and_can_be_stopped_from_the_toolbar(edit):
    prompts = [steps(ask()), "Never sent"]
    source = f"import acp_notebook\nacp_notebook.current().map({prompts!r}, concurrency=1)"
    notebook = edit(["%load_ext acp_notebook\n%acp start simulator", source])
    notebook.run_all()
    expect(notebook.output(1).get_by_role("status")).to_contain_text(re.compile("on “/simulate.* is waiting for you"))
    notebook.toolbar.get_by_role("button", name="Stop").click()
    expect(notebook.output(1)).to_contain_text("2 of 2 prompts did not finish")


@pytest.mark.skipif(not OTHER_PYTHONS, reason="ACP_NOTEBOOK_TEST_PYTHONS names no other Pythons")
def test_buttons_show_when_the_kernel_has_another_anywidget(edit):
    notebook = edit(["%load_ext acp_notebook\n%acp start simulator", ""], python=OTHER_PYTHONS[0])
    notebook.finish(0)
    expect(notebook.toolbar).to_contain_text("Simulator")
    notebook.play(1, ask())
    notebook.button("Allow").click()
    notebook.wait_idle()
    assert "outcome: allow_once" in notebook.text(1)
