from hypothesis import given
from hypothesis import strategies as st
from render.scenes import IMAGE, PNG, SECRET, Scene, content

from acp_notebook.render.export import to_html, to_markdown
from acp_notebook.render.text import TextStream, visible


def listening():
    scene, printed = Scene(), []
    stream = TextStream(scene.masker)
    scene.transcript.listen(lambda event: printed.append(stream.feed(event)))
    return scene, printed


def test_a_turn_streams_as_text():
    scene, printed = listening()
    scene.say("Hmm", "agent_thought_chunk").say("Let me ")
    assert "".join(printed) == "[Reasoning] Hmm\nLet me "
    scene.say("look.")
    for status in ("pending", "in_progress", "in_progress", "completed"):
        scene.tool(title="ls", kind="execute", status=status, content=[content("a.py")])
    scene.say("Done").end("cancelled")
    assert "".join(printed).splitlines()[1:] == [
        *["Let me look.", "[Run] ls …", "[Run] ls (done)", "  a.py"],
        *["Done", "Stopped."],
    ]


@given(st.lists(st.sampled_from([SECRET, "/work/project", "sk-", "/", " ", "a", "."]), min_size=1), st.integers(1, 9))
def test_chunks_do_not_change_what_is_scrubbed(pieces, size):
    scene, printed = listening()
    source = "".join(pieces)
    for start in range(0, len(source), size):
        scene.say(source[start : start + size])
    scene.end()
    assert "".join(printed) == scene.masker.scrub(source) + "\n"


def test_visible_escapes_only_what_cannot_be_seen():
    assert visible("é 日本\t\n\u200b\u2066\xa0\U000e0041") == "é 日本\t\n" + r"\u200b\u2066\xa0\U000e0041"


def test_exports_hold_prompts_answers_and_images():
    scene = Scene(prompt="Explain List<int>").say("It is **generic**: `List<T>`.")
    scene.tool(title="Plot", status="completed", content=[content(IMAGE)])
    turns = [scene.end().turn]
    assert to_markdown(turns, scene.masker, "Chat").split("\n\n") == [
        *["# Chat", "## Prompt", r"Explain List\<int>", "## Answer", "It is **generic**: `List<T>`."],
        *["```text\n[Tool] Plot (done)\n```", f"![Image](data:image/png;base64,{PNG})\n"],
    ]
    page = to_html(turns, scene.masker, "Chat")
    assert all(part in page for part in ("<title>Chat</title>", "List&lt;int&gt;", "<strong>generic</strong>", PNG))
