import base64
import re

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from playwright.sync_api import expect
from support.lab import PANEL

START = "%load_ext acp_notebook\n%acp start simulator"
ALLOWING = f"{START} --permissions allow"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def tool(name, **arguments):
    return {"mcp": name, "arguments": arguments}


def test_the_agent_reads_the_live_document_and_adds_cells_in_order(edit):
    outputs = [
        new_output("stream", text="printed\n"),
        new_output("display_data", {"image/png": PNG}),
        new_output("display_data", {"image/png": base64.b64encode(bytes(8_000_000)).decode()}),
        new_output("error", ename="E", evalue="v", traceback=["\x1b[31mBadThing\x1b[0m"]),
    ]
    cells = [ALLOWING, "", new_markdown_cell("# Saved", id="notes"), new_code_cell("plot()", outputs=outputs)]
    notebook = edit([*cells, *[f"# long {number}\n" + "x" * 9000 for number in range(3)]])
    notebook.finish(0)
    notebook.set_source(2, "# Unsaved words")

    first = notebook.answer(1, tool("read_cells"))
    assert "7 cells. The prompt is in cell 1." in first
    assert re.search(r"cell 1: code, id \w+, the prompt", first)
    assert "cell 2: markdown, id notes\n# Unsaved words" in first
    assert "printed\n[an image that is too large to send]\nBadThing" in first
    assert "images: 1" in first
    following = int(re.search(r"call read_cells with start=(\d)", first)[1])
    assert "# long 2" not in first
    assert "# long 2" in notebook.answer(1, tool("read_cells", start=following))

    hostile = "<img src=x onerror=alert(1)>"
    answer = notebook.answer(
        1,
        tool("insert_cell", source="one"),
        tool("insert_cell", source="two", cell_type="markdown"),
        tool("insert_cell", source="a", after="notes"),
        tool("insert_cell", source="b", after="notes"),
        tool("insert_cell", source=hostile),
        tool("insert_cell", source="lost", after="nowhere"),
    )
    assert notebook.sources()[2:9] == ["one", "two", hostile, "# Unsaved words", "a", "b", "plot()"]
    assert [cell["cell_type"] for cell in notebook.cells()[2:4]] == ["code", "markdown"]
    assert notebook.cells()[2]["execution_count"] is None
    assert 'error: No cell has the id "nowhere"' in answer


def test_an_edit_asks_with_a_diff_yields_to_the_user_and_can_be_undone(edit):
    locked = new_code_cell("fixed", id="locked", metadata={"editable": False})
    notebook = edit([START, new_code_cell("x = 1", id="target"), "", locked])
    notebook.finish(0)

    notebook.play(2, tool("edit_cell", id="target", source="x = 2"))
    expect(notebook.cell(2).locator(".acp-asking")).to_contain_text(re.compile("x = 1.*x = 2", re.DOTALL))
    assert notebook.sources()[1] == "x = 1"
    notebook.button("Allow").click()
    notebook.wait_idle()
    assert notebook.sources()[1] == "x = 2"
    notebook.cell(1).locator(".cm-content").click()
    notebook.page.keyboard.press("Control+z")
    expect(notebook.cell(1).locator(".cm-content")).to_have_text("x = 1")

    notebook.play(2, tool("edit_cell", id="target", source="x = 3"), tool("edit_cell", id="locked", source=""))
    expect(notebook.button("Allow")).to_be_visible()
    notebook.cell(1).locator(".cm-content").fill("x = 'mine'")
    notebook.button("Allow").click()
    notebook.wait_idle()
    assert "error: The user changed the cell meanwhile" in notebook.text(2)
    assert "error: The cell is read-only" in notebook.text(2)
    assert notebook.sources()[1::2] == ["x = 'mine'", "fixed"]


def test_each_action_happens_once_in_the_notebook_that_prompted(edit, workspace):
    notebook = edit([ALLOWING, ""])
    # A copy has the same cell ids.
    (workspace / "copy.ipynb").write_bytes(notebook.path.read_bytes())
    notebook.finish(0)
    notebook.page.evaluate(f"window.first = {PANEL}; null")
    notebook.command("docmanager:clone")
    notebook.page.evaluate(
        """async () => {
            const path = first.context.path.replace("test.ipynb", "copy.ipynb");
            const kernel = { id: first.sessionContext.session.kernel.id };
            window.copy = await jupyterapp.commands.execute("docmanager:open", { path, kernel });
            await Promise.all([copy.revealed, copy.sessionContext.ready]);
        }"""
    )

    def prompt_from(panel, source):
        notebook.page.evaluate(f"jupyterapp.shell.activateById({panel}.id)")
        notebook.page.wait_for_function(f"{PANEL} === {panel}")
        assert "Added a code cell" in notebook.answer(1, tool("insert_cell", source=source))

    prompt_from("copy", "from the copy")
    prompt_from("first", "from the first")
    added = "panel => window[panel].model.toJSON().cells.slice(2).map(cell => cell.source)"
    assert notebook.page.evaluate("first.context === copy.context") is False
    assert notebook.page.evaluate(added, "first") == ["from the first"]
    assert notebook.page.evaluate(added, "copy") == ["from the copy"]


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_write_to_the_open_notebook_is_refused_unless_the_user_allows_it(edit, workspace, app):
    notebook = edit([ALLOWING, "%%acp\n/write test.ipynb spoilt", "%%acp\n/write other.ipynb new"], app=app)
    notebook.run_all()
    notebook.wait_idle()
    assert "read_cells, insert_cell and edit_cell" in notebook.text(1)
    assert notebook.path.read_text().strip() != "spoilt"
    assert (workspace / "other.ipynb").read_text().strip() == "new"

    notebook.configure("protectOpenNotebooks", False)
    notebook.finish(1)
    assert notebook.path.read_text().strip() == "spoilt"


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_claude_reads_a_markdown_cell_and_inserts_two_cells(claude, edit, app):
    claude.model.play(
        [
            *claude.mcp("read_cells", {}),
            *claude.mcp("insert_cell", {"source": "## Result", "cell_type": "markdown"}),
            *claude.mcp("insert_cell", {"source": "6 * 7"}),
            [{"text": "Both are in.\n\n```python\nprint(42)\n```"}],
        ]
    )
    cells = ["%load_ext acp_notebook\n%acp start claude-acp", new_markdown_cell("The word is quokka."), "%%acp\nGo on"]
    notebook = edit(cells, app=app)
    notebook.run_all()
    for title in ("Read cells", "Insert a cell"):
        card = notebook.page.locator(".acp-asking", has_text=title)
        card.get_by_role("button", name="Allow for this session").click()
    notebook.wait_idle()
    assert "The word is quokka." in claude.shown()
    assert notebook.sources()[3:5] == ["## Result", "6 * 7"]
    expect(notebook.toolbar).to_contain_text(re.compile("Claude.*Ready"))
    notebook.button("Insert as cell").click()
    assert "print(42)" in notebook.sources()
