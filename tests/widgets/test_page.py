"""The live view's script in Chromium, fed with real frames."""

from dataclasses import replace

import nbformat
import pytest
from playwright.sync_api import expect
from render.scenes import YES, Scene, content, long_answer

from acp_notebook.widgets.frames import Frames
from acp_notebook.widgets.live import LiveView

MOUNT = """async (source) => {
    const module = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    window.sent = [];
    const model = { get: () => "Agent", send: (message) => sent.push(message), off: () => {} };
    model.on = (type, handler) => type === "msg:custom" && (window.receive = handler);
    window.destroy = module.default.render({ model, el: document.querySelector("main") });
}"""


class Shown(Scene):
    def __init__(self, page):
        super().__init__()
        self.page, self.frames = page, Frames(self.painter)
        page.set_content(f"<style>{LiveView._css.default_value}</style><main></main>")
        page.evaluate(MOUNT, LiveView._esm.default_value)
        self.show(snapshot=True)

    def show(self, snapshot=False, **status):
        frame = {**self.frames.next(snapshot=snapshot), "phase": "working", "elapsed": 0, "silent": 0, **status}
        self.page.evaluate("frame => receive(frame)", frame)

    def sent(self):
        return self.page.evaluate("sent.slice(1)")


@pytest.fixture
def scene(page):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield Shown(page)
    assert not errors


def test_the_streamed_page_ends_equal_to_the_parsed_html(scene, page):
    source = (
        "😀 a<b & $x^2$ [r]\n\n- a\n- b\n\n- c\n\n---\n\nT\n===\n\n" + long_answer(5_000) + "[r]: https://a.example"
    )
    for start in range(0, len(source), 37):
        scene.say(source[start : start + 37]).show()
    scene.end().show()
    page.wait_for_function(
        """html => {
            const whole = Object.assign(document.createElement("div"), { innerHTML: html });
            return whole.firstChild.isEqualNode(document.querySelector(".acp-message"));
        }""",
        arg=scene.live().html,
    )


def test_what_the_user_opened_or_selected_stays(scene, page):
    scene.tool(title="Read a", kind="read", status="in_progress")
    scene.say("Hello wor").show()
    page.get_by_text("running").click()
    page.evaluate(
        "node => getSelection().setBaseAndExtent(node, 0, node, 5)",
        page.evaluate_handle("document.querySelector('p').firstChild"),
    )
    scene.tool(status="completed", content=[content("contents")])
    scene.say("ld, **and** more").show()
    scene.show(snapshot=True)
    expect(page.get_by_text("contents")).to_be_visible()
    expect(page.locator("p")).to_have_text("Hello world, and more")
    assert page.evaluate("String(getSelection())") == "Hello"


def test_a_view_says_hello_once_and_bye_when_it_is_destroyed(scene, page):
    scene.say("One").show(snapshot=True)
    page.evaluate("destroy()")
    page.wait_for_function("sent.length > 1")
    assert page.evaluate("sent") == [{"type": "hello"}, {"type": "bye"}]


def test_a_gap_asks_for_one_snapshot(scene, page):
    scene.say("One").frames.next()
    scene.say(" two").show()
    scene.say(" three").show()
    assert scene.sent() == [{"type": "snapshot"}]
    scene.show(snapshot=True)
    expect(page.locator("p")).to_have_text("One two three")


def test_an_approval_opens_its_card_and_is_answered_once(scene, page):
    call = scene.tool(title="ls", kind="execute")
    scene.show()
    page.locator("summary").click()
    scene.ask(call)
    scene.show()
    page.get_by_role("button", name="Yes").dblclick()
    scene.ask(call, decider="user", choice=YES)
    scene.ask(call, "next")
    scene.show()
    page.get_by_role("button", name="No").press("Enter")
    page.get_by_role("button", name="Stop").click()
    assert scene.sent() == [
        {"type": "decide", "permission": "p", "option": "y"},
        {"type": "decide", "permission": "next", "option": "n"},
        {"type": "stop"},
    ]


def test_a_form_sends_typed_values_and_keeps_them_after_a_problem(scene, page):
    properties = {
        "name": {"type": "string"},
        "note": {"type": "string"},
        "count": {"type": "integer", "default": 2},
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "sure": {"type": "boolean"},
        "tags": {"type": "array", "items": {"enum": ["red", "blue"]}},
    }
    question = scene.question(schema={"properties": properties, "required": ["name"]})
    scene.show()
    page.get_by_role("button", name="Send").click()
    assert scene.sent() == []
    page.get_by_label("name").fill("Table")
    page.get_by_label("size").select_option(label="Small")
    page.get_by_label("blue").check()
    scene.transcript.put(replace(question, problem="Too short."))
    scene.show()
    expect(page.get_by_role("alert")).to_have_text("Too short.")
    page.get_by_role("button", name="Send").click()
    answers = {"name": "Table", "count": 2, "size": "s", "sure": False, "tags": ["blue"]}
    assert scene.sent() == [{"type": "answer", "question": "1", "action": "accept", "content": answers}]


def test_a_url_opens_only_on_consent(scene, page):
    page.evaluate("() => { window.open = (url) => sent.push(url) }")
    scene.question(url="https://login.example/?a=1&b=2")
    scene.question(url="javascript:alert(1)")
    scene.show()
    expect(page.get_by_text("https://login.example/?a=1&b=2")).to_be_visible()
    assert scene.sent() == []
    page.get_by_role("button", name="Open").click()
    assert scene.sent()[0] == "https://login.example/?a=1&b=2"


def test_the_status_line_tells_of_a_long_silence(scene, page):
    scene.show(elapsed=120, silent=60)
    expect(page.get_by_role("status")).to_have_text("Agent is working")
    expect(page.locator(".acp-progress")).to_contain_text("silent for 1m")


def test_deep_nesting_keeps_its_text(scene, page):
    scene.say(">" * 5_000 + " deep\n\nafter").show()
    expect(page.locator(".acp-md > p")).to_have_text("after")
    expect(page.locator(".acp-message")).to_contain_text("deep")


def test_the_saved_transcript_reads_well_untrusted_and_copies_code_when_trusted(lab):
    (bundle,) = Scene().say("$5 and $10, $x^2$\n\n```python\nx = 1\n```").end().painter.outputs()
    saved = nbformat.v4.new_code_cell("", outputs=[nbformat.v4.new_output("display_data", bundle)])
    notebook = lab.open([saved, f"display({bundle!r}, raw=True)"])
    expect(notebook.output(0).locator("p")).to_have_text("$5 and $10, $x^2$", use_inner_text=True)
    expect(notebook.output(0).get_by_role("button", name="Copy")).to_be_hidden()
    notebook.run(1)
    expect(notebook.output(1).locator("math")).to_be_visible()
    notebook.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    notebook.output(1).get_by_role("button", name="Copy").click()
    expect(notebook.output(1).get_by_role("button", name="Copied")).to_be_visible()
    assert notebook.page.evaluate("navigator.clipboard.readText()") == "x = 1\n"
    expect(notebook.output(1).locator("p")).to_contain_text("$5 and $10")
