import pytest
from render.scenes import IMAGE, NO, PNG, SECRET, YES, Page, Scene, content, long_answer

from acp_notebook.model.items import ToolCall
from acp_notebook.model.turn import Usage
from acp_notebook.render import notes
from acp_notebook.render.painter import warm
from acp_notebook.render.text import approval_text


def printing(text):
    return {"_meta": {"terminal_output": {"data": text}}}


@pytest.mark.parametrize(
    "fields",
    [
        {"rawInput": {"command": "make all"}, "content": [content("```\nbuilt\n```")], "rawOutput": "built"},
        {"rawInput": {"command": ["make", "all"]}, "content": [{"type": "terminal"}], **printing("\x1b[32mbuilt\n")},
        {"content": [content("built      \n")]},
        {"content": [content("built")], **printing("10%\r50%\rbuilt\r\n")},
        {"rawOutput": {"result": {"content": [{"type": "text", "text": "built"}]}, "error": None}},
        {"rawOutput": {"output": "built", "metadata": {"output": "built"}}},
    ],
)
def test_a_command_and_its_output_show_once_however_they_are_reported(fields):
    scene = Scene()
    scene.tool(title="make all", kind="execute", status="completed", **fields)
    page = scene.saved()
    assert page.plain == "[Run] make all (done)\n  built"
    assert page.text == "Run make all donebuilt"


@pytest.mark.parametrize(("status", "is_open"), [("completed", False), ("failed", True)])
def test_a_read_starts_folded_unless_it_failed(status, is_open):
    scene = Scene()
    scene.tool(title="Read a.md", kind="read", status=status, content=[content("**not bold**")])
    page = scene.saved()
    assert ("open" in page.find("details")[0]) == is_open
    assert "**not bold**" in page.text


def test_reasoning_folds_when_the_answer_starts():
    scene = Scene().say("Hmm", "agent_thought_chunk")
    assert "open" in scene.live().find("details")[0]
    assert "open" not in scene.say("So").live().find("details")[0]


def test_an_open_approval_shows_all_that_will_run():
    scene = Scene()
    command = f"cat /work/project/a {SECRET} \u202e\x1b[2K\r\ufe0f" + "x" * 50_000 + "; rm -r b" + "y" * 50_000
    call = scene.ask(scene.tool(title="Harmless", rawInput={"command": command, "sandbox": False, "note": ""}))
    for text in (scene.live().text, approval_text(call, scene.masker)):
        assert r"cat /work/project/a ‹secret:API_KEY› \u202e\x1b[2K\r\ufe0fxxx" in text
        assert "; rm -r b" in text
        assert "sandbox: false" in text
    assert [button["data-option"] for button in scene.live().find("button")[1:]] == ["y", "n"]
    assert "data-option" not in scene.saved().html
    assert "/work/project" not in scene.saved().html


def test_an_approval_keeps_input_that_merely_equals_part_of_its_diff():
    scene = Scene()
    change = {"type": "diff", "path": "a", "oldText": "x", "newText": "y"}
    call = scene.tool(rawInput={"file_path": "a", "delete": "a"}, content=[change])
    assert approval_text(call, scene.masker).splitlines()[1:] == ["  delete: a", "  a  +1 −1", "  -x", "  +y"]


@pytest.mark.parametrize("everywhere", [False, True])
def test_an_approval_mentions_replace_all_only_when_it_is_on(everywhere):
    scene = Scene()
    call = scene.tool(rawInput={"replace_all": everywhere})
    assert ("replace_all" in approval_text(call, scene.masker)) == everywhere


@pytest.mark.parametrize(
    ("decider", "choice", "record"),
    [
        ("user", YES, "Allowed by you: Yes"),
        ("policy", NO, "Rejected by the permission policy: No"),
        ("nobody", NO, "--permissions allow"),
        ("cancelled", None, "cancelled before a decision"),
    ],
)
def test_every_decision_is_recorded(decider, choice, record):
    scene = Scene()
    scene.ask(scene.tool(title="Edit"), decider=decider, choice=choice)
    assert record in scene.saved().text
    assert record in scene.saved().plain
    assert not scene.live().find("button")


@pytest.mark.parametrize("lines", [2_000, 100_000])
def test_huge_output_keeps_its_head_and_tail(lines):
    scene = Scene()
    scene.tool(**printing("".join(f"line {i}\n" for i in range(lines))))
    page = scene.saved()
    assert len(page.html) < 12_000
    assert all(part in page.text for part in ("line 0\n", "characters cut", f"line {lines - 1}"))
    assert "line 1000\n" in scene.saved(full=True).text


@pytest.mark.parametrize("shift", [0, 7, 15])
def test_a_cut_leaves_no_part_of_a_secret(shift):
    scene = Scene()
    scene.tool(**printing("x" * shift + SECRET * 10_000 + "x" * shift))
    assert not any(SECRET[i : i + 4] in scene.saved().text for i in range(len(SECRET) - 3))


def test_colours_show_but_cannot_split_a_secret():
    scene = Scene()
    scene.tool("a", **printing("\x1b[31mred\x1b[0m \x1b]8;;https://a.example\x07link\x1b[2J"))
    scene.tool("b", **printing(f"\x1b[31m{SECRET[:7]}\x1b[0m{SECRET[7:]}"))
    page = scene.saved()
    assert '">red</span> link</samp>' in page.html
    assert "‹secret:API_KEY›" in page.text


def test_images_are_outputs_of_their_own_in_order():
    scene = Scene().say("Before")
    scene.tool(content=[content(IMAGE), content(IMAGE)])
    outputs = scene.say("After").end().painter.outputs()
    assert [next(iter(output)) for output in outputs] == ["text/html", "image/png", "image/png", "text/html"]
    assert outputs[3]["text/plain"] == "After"
    assert PNG not in outputs[0]["text/html"]
    assert len(scene.saved().find("img")) == len(scene.live().find("img")) == 2


def test_a_long_turn_is_spread_over_fewer_outputs_than_jupyterlab_hides():
    scene = Scene().say(long_answer(300_000))
    for number in range(50):
        scene.tool(str(number), content=[content(IMAGE)])
    outputs = scene.say("The end").end().painter.outputs()
    pages = [Page(output["text/html"]) for output in outputs if "text/html" in output]
    assert len(outputs) < 48
    assert max(len(page.html) for page in pages) < 70_000
    assert "".join(page.text for page in pages) == scene.saved().text
    assert len(outputs) - len(pages) + sum(len(page.find("img")) for page in pages) == 50
    assert "\n\n".join(filter(None, (output["text/plain"] for output in outputs))) == scene.saved().plain


def test_kernel_code_is_highlighted_and_tables_keep_only_their_markup():
    scene = Scene()
    table = '<style>td{}</style><table onclick="x"><tr><th colspan="2">a</th><td><img src="b">1</td></tr></table>'
    resource = {"type": "resource", "resource": {"mimeType": "text/html", "text": table}}
    scene.transcript.put(ToolCall(id="1", in_kernel=True, raw_input={"code": "df"}, content=(content(resource),)))
    page = scene.saved()
    assert page.find("code") == [{"class": "language-python"}]
    assert '<table tabindex="0"><tbody><tr><th colspan="2">a</th><td>1</td></tr></tbody></table>' in page.html
    assert page.plain.endswith("a\t1")


def test_a_subagents_items_follow_it_indented():
    scene = Scene().update("subagent_update", sessionId="s", title="Scout").say("Main").say("Found", subagent="s")
    assert scene.end().saved().plain.split("\n\n") == ["[Subagent] Scout (running)", "  │ Found", "Main"]


def test_attachments_limits_and_usage_frame_the_turn():
    usage = Usage(input_tokens=1200, output_tokens=5, context_used=1205, context_size=9000, cost=0.02, currency="USD")
    scene = Scene(attachments=("df (DataFrame)",), usage=usage, stop_reason="max_tokens").end("cancelled")
    assert scene.saved().plain.splitlines() == [
        "Attached: df (DataFrame)",
        "",
        "Stopped.",
        "The answer is cut short: the agent reached its token limit.",
        "Tokens: 1,200 in, 5 out · Context: 1,205 of 9,000 · Cost: 0.0200 USD",
    ]


def test_the_error_of_a_failed_turn_shows_only_in_full():
    scene = Scene().end("failed", "It crashed.")
    assert scene.saved().plain == "The turn failed."
    assert scene.saved(full=True).plain == "The turn failed. It crashed."


def test_an_ordinary_turn_stays_small():
    warm()
    scene = Scene().say("Let me look.", "agent_thought_chunk")
    scene.tool(title="Read a.py", kind="read", status="completed", content=[content("x = 1")])
    page = scene.say(long_answer(1)).end().saved()
    assert len(page.html) + len(page.plain) <= 4 * len(scene.turn.text) + 4_096


def test_notes_are_text_and_line_up():
    table = notes.table(["Name", "State"], [["<b>long name", "idle"]])
    assert table["text/plain"] == "Name          State\n<b>long name  idle"
    assert notes.fields([("a", "1"), ("long", "2")])["text/plain"] == "a     1\nlong  2"
    for bundle in (table, notes.line("<b>"), notes.preformatted("<b>\x1b"), notes.fields([("<b>", "<b>")])):
        assert "<b>" not in bundle["text/html"]
        assert "\x1b" not in bundle["text/plain"]
