"""The magics in JupyterLab, and what a notebook saves."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from playwright.sync_api import expect
from support.lab import PANEL
from support.simulator import ask, cell, request

QUICKSTART = Path(__file__).parents[2] / "notebooks/quickstart.ipynb"
START = "%load_ext acp_notebook\n%acp start simulator"


def python(*arguments):
    return subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True)


def nbval(path):
    return python("pytest", "--nbval", "-q", "-p", "no:cacheprovider", path)


def test_the_quickstart_passes_nbval_and_fails_on_another_answer(workspace):
    path = Path(shutil.copy(QUICKSTART, workspace))
    assert (passed := nbval(path)).returncode == 0, passed.stdout
    path.write_text(path.read_text().replace("I am a simulator, with", "I am an oracle, with"))
    assert "1 failed" in nbval(path).stdout


def test_a_headless_run_saves_no_widget_and_converts_to_html(workspace):
    path = Path(shutil.copy(QUICKSTART, workspace))
    assert python("nbconvert", "--execute", "--inplace", path).returncode == 0
    assert "widget" not in path.read_text() and str(workspace) not in path.read_text()
    assert "SENSOR_OFFLINE" in python("nbconvert", "--to", "html", "--stdout", path).stdout


def test_the_quickstart_saved_from_lab_passes_nbval(lab, workspace):
    shutil.copy(QUICKSTART, workspace)
    notebook = lab.open(name=QUICKSTART.name)
    # Untrusted, as a download is.
    expect(notebook.output(3).locator("table")).to_be_visible()
    notebook.run_all()
    notebook.wait_idle()
    saved = notebook.save()
    assert "widget" not in json.dumps(saved) and not notebook.errors
    outputs = [[node.get("outputs") for node in book.cells] for book in (saved, nbformat.read(QUICKSTART, 4))]
    assert outputs[0] == outputs[1]
    assert (passed := nbval(notebook.path)).returncode == 0, passed.stdout


def test_buttons_forms_and_stop_under_run_all(lab):
    form = {"properties": {"name": {"type": "string", "title": "Station"}}, "required": ["name"]}
    question = {"request": "elicitation/create", "params": {"message": "Which?", "requestedSchema": form}}
    cells = [
        START,
        cell({"parallel": [ask("first"), ask("second")]}, question),
        cell({"say": "**Bold**"}, {"sleep": 99}),
    ]
    notebook = lab.open([*cells, "print('never')"])
    notebook.run_all()
    cards = notebook.output(1).locator(".acp-asking")
    expect(cards).to_have_count(2)
    cards.nth(1).get_by_role("button", name="Reject").click()
    expect(cards).to_have_count(1)
    cards.get_by_role("button", name="Allow", exact=True).press("Enter")
    notebook.output(1).get_by_label("Station").fill("harbour")
    notebook.output(1).get_by_role("button", name="Send").click()
    expect(notebook.output(2).locator("strong")).to_have_text("Bold")
    notebook.output(2).get_by_role("button", name="Stop").click()
    notebook.wait_idle()
    saved = notebook.save().cells
    text = saved[1].outputs[-1].data["text/plain"]
    assert text.index("reject_once") < text.index("allow_once") < text.index('"name": "harbour"')
    assert "Bold" in saved[2].outputs[1].data["text/plain"] and saved[2].outputs[-1].ename == "TurnCancelled"
    assert saved[3].outputs == [] and not notebook.errors


def test_an_open_permission_survives_clearing_the_output_and_closing_the_tab(lab):
    notebook = lab.open([START, cell(ask()), cell(ask("again"))])
    notebook.run_all()
    expect(notebook.output(1).locator(".acp-asking")).to_be_visible()
    notebook.output(1).locator(".acp-live").evaluate("view => view.classList.add('old')")
    notebook.command("notebook:clear-all-cell-outputs")
    notebook.output(1).locator(".acp-live:not(.old) .acp-asking").get_by_role(
        "button", name="Allow", exact=True
    ).click()
    expect(notebook.output(2).locator(".acp-asking")).to_be_visible()
    notebook.save()
    notebook.reload()
    notebook.page.locator(".acp-asking").get_by_role("button", name="Allow", exact=True).click()
    notebook.wait_idle()
    assert not notebook.errors


def test_agent_text_stays_text_in_a_trusted_notebook(lab):
    text = 'List<int> costs $5 and $10 <img src=x onerror="window.hit=1">'
    text += " ![a](http://127.0.0.1:9/a.png) <button>Yes</button>"
    notebook = lab.open([START, cell({"say": text}, {"tool": {"title": text}}, ask(text))])
    requested = []
    notebook.page.on("request", lambda request: requested.append(request.url))
    notebook.run_all()
    expect(notebook.output(1)).to_contain_text("List<int> costs $5 and $10 <img")
    expect(notebook.output(1).locator(".acp-asking")).to_be_visible()
    assert notebook.output(1).get_by_role("button", name="Yes", exact=True).count() == 0
    notebook.output(1).get_by_role("button", name="Reject").click()
    notebook.wait_idle()
    expect(notebook.output(1)).to_contain_text("List<int> costs $5 and $10 <img")
    assert notebook.output(1).locator("img, mjx-container").count() == 0
    assert notebook.page.evaluate("window.hit") is None and not [url for url in requested if "a.png" in url]


def test_running_a_waiting_cell_again_cancels_its_request_and_asks_anew(lab):
    impatient = "import acp_notebook.kernel.stages as stages\nstages.RETURN_SECONDS = 1"
    notebook = lab.open([f"{START}\n{impatient}", cell(ask("first"), ask("second"))])
    notebook.run_all()
    expect(notebook.output(1).locator(".acp-asking")).to_be_visible()
    notebook.output(1).locator(".acp-live").evaluate("view => view.classList.add('old')")
    notebook.run(1)
    for title in ("first", "second"):
        card = notebook.output(1).locator(".acp-live:not(.old) .acp-asking", has_text=title)
        card.get_by_role("button", name="Allow", exact=True).click()
    expect(notebook.output(1).locator(".acp:not(.acp-live)")).to_contain_text("Allowed by you")


def test_a_dropdown_takes_its_keys_and_a_restart_ends_the_view(lab):
    form = {"properties": {"model": {"type": "string", "enum": ["median", "xgboost"]}}}
    notebook = lab.open([START, cell(request("elicitation/create", message="Which?", requestedSchema=form))])
    notebook.run_all()
    (dropdown := notebook.output(1).get_by_role("combobox")).press("x")
    expect(dropdown).to_have_value("xgboost")
    notebook.page.evaluate(f"{PANEL}.sessionContext.restartKernel().then(() => null)")
    expect(notebook.output(1)).to_contain_text("The kernel has stopped")
    expect(notebook.output(1).get_by_role("button", name="Send")).to_be_disabled()


def test_a_picker_follows_a_change_made_elsewhere(lab):
    notebook = lab.open([START, "%acp mode", "%acp mode bypass"])
    notebook.run_all()
    expect(notebook.output(1).get_by_role("combobox")).to_have_value("Bypass")
