"""The whole path: JupyterLab, a kernel, the real Claude adapter and its model."""

import json
from pathlib import Path

from playwright.sync_api import expect
from support.kernel import WIDGET_VIEW


def test_run_all_streams_waits_for_a_click_and_saves_a_static_transcript(claude, lab, release, workspace):
    path = Path("greet.py")
    path.write_text('print("Helo")\n')
    read, edit = claude.edit(path, "Helo", "Hello")
    opening = [{"text": "## The plan\n\nI will fix **one typo**."}, {"text": "\n\nFirst a look.", "after": release}]
    claude.play([[*opening, *read], edit])
    cells = ["%load_ext acp_notebook\n%acp start claude-acp", "%%acp\nFix the typo", "%run greet.py"]
    notebook = lab.open(cells)
    notebook.run_all()

    output = notebook.output(1)
    expect(output.get_by_role("heading", name="The plan")).to_be_visible()
    expect(output.locator("strong")).to_have_text("one typo")
    expect(output).not_to_contain_text("First a look.")
    release.set()

    yes = output.get_by_role("button", name="Yes", exact=True)
    expect(yes).to_be_visible()
    expect(output.locator("ins")).to_have_text("+Hello")
    expect(notebook.cell(2).locator(".jp-InputPrompt")).to_have_text("[*]:")
    assert path.read_text() == 'print("Helo")\n'
    yes.click()

    notebook.wait_idle()
    assert path.read_text() == 'print("Hello")\n'
    saved = notebook.save()
    assert saved.cells[2].outputs[0].text == "Hello\n"
    transcript = saved.cells[1].outputs[-1].data
    assert "<strong>one typo</strong>" in transcript["text/html"]
    assert "Allowed by you: Yes" in transcript["text/plain"]
    assert WIDGET_VIEW not in json.dumps(saved)
    assert str(workspace) not in json.dumps(saved)
    assert not notebook.errors
