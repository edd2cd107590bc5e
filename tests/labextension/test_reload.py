import json

from playwright.sync_api import expect
from support.wait import until

START = "%load_ext acp_notebook\n%acp start simulator"
ASK = {"ask": {"title": "Go on?"}, "options": [{"optionId": "yes", "name": "Carry on", "kind": "allow_once"}]}


def test_a_reloaded_page_gets_the_stream_the_permission_and_the_transcript(edit):
    notebook = edit([START, ""])
    notebook.finish(0)
    insert = {"mcp": "insert_cell", "arguments": {"source": "added"}}
    notebook.play(1, {"say": "Before."}, ASK, insert, {"say": "After."})
    expect(notebook.button("Carry on")).to_be_visible()
    prompt = notebook.sources()[1]

    # The prompt was never saved.
    notebook.reload()
    expect(notebook.cell(1).locator(".acp-live")).to_contain_text("Before.")
    expect(notebook.toolbar).to_contain_text("Needs you")
    notebook.button("Carry on").click()
    notebook.button("Allow").click()
    expect(notebook.cell(1).locator(".acp:not(.acp-live)")).to_contain_text("After.")
    notebook.wait_idle()

    recovered = notebook.save().cells
    assert [cell.source for cell in recovered[1:]] == [prompt, "added"]
    assert recovered[1].execution_count == 2
    assert [set(output.data) for output in recovered[1].outputs] == [{"text/plain"}, {"text/html", "text/plain"}]


def test_a_closed_tab_gives_a_tool_error_and_the_next_tab_gets_the_transcript(edit, workspace):
    impatient = "import acp_notebook.kernel.page.channel as channel\nchannel.REQUEST_SECONDS = 0.5"
    steps = [
        {"mcp": "run_code", "arguments": {"code": "while not Path('closed').exists(): time.sleep(0.05)"}},
        {"mcp": "read_cells"},
        {"mcp": "run_code", "arguments": {"code": "Path('answered').touch()"}},
    ]
    setup = f"import time\nfrom pathlib import Path\n{START} --permissions allow\n{impatient}"
    notebook = edit([setup, f"%%acp\n/simulate {json.dumps(steps)}"])
    notebook.run_all()
    expect(notebook.cell(1).locator(".acp-live")).to_contain_text("Run code in the kernel")
    notebook.page.close()
    (workspace / "closed").touch()
    until((workspace / "answered").exists)

    reopened = edit()
    expect(reopened.cell(1).locator(".acp:not(.acp-live)")).to_contain_text(
        "error: The notebook's page did not answer in 0.5 s; its tab may be closed."
    )
