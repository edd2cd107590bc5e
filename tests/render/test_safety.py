"""Whatever stands in any field of any item, the page gets only our own markup."""

import re

import pyromark
from hypothesis import example, given, settings
from hypothesis import strategies as st
from render.scenes import PNG, SECRET, Page, Scene, content

from acp_notebook.model.items import Permission, PermissionOption
from acp_notebook.render.export import to_html, to_markdown
from acp_notebook.render.text import TextStream

PIECES = [
    *["<script>", "</div>", "</pre>", "<pre/>", "<img src=x onerror=x>", '<button data-option="y">', "<!--", "<?"],
    *"\"'<>&\\\n `$[]()!{}", "&lt;", "\n\n", "```", "$$", "[a]",
    *["[a](javascript:x)", "![a](https://a.example/a)", "<javascript:x>", "<https://a.example>", "[a]: data:x\n"],
    *[r"\href{javascript:x}{a}", r"\text{<script>}", r"\style{top:0}{a}", r"\color{a}", '" onclick="x', "|a|\n|-|\n"],
    *["\x1b[31m", "\x1b]8;;javascript:x\x07", "\x1b", "\x00", "\ud800", "\ufdd0", "<table><td>", SECRET],
]  # fmt: skip
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
FORBIDDEN_TAGS = {"script", "iframe", "object", "embed", "link", "base", "svg", "video"}
OWN_STYLE = re.compile(
    r"((display|opacity|text-\w+|font-\w+|(background-)?color|border|margin|padding)[\w-]*:[^;]*;? ?)*"
)


def assert_inert(page):
    for tag, attributes in page.tags:
        assert tag not in FORBIDDEN_TAGS
        assert not any(name.startswith("on") for name in attributes) or attributes["class"].startswith("acp ")
        assert attributes.get("href", "https:").lower().startswith(("https:", "http:", "mailto:"))
        assert attributes.get("src", "data:").startswith("data:")
        assert OWN_STYLE.fullmatch(attributes.get("style", ""))
    assert SECRET not in page.text + page.plain


def fill(scene, a, b):
    scene.say(a).say(b, "agent_thought_chunk").say(f"${a}$ and\n```{b}\n{a}", subagent="s")
    blocks = [
        {"type": "image", "mimeType": a, "data": PNG},
        {"type": "image", "mimeType": "image/png", "data": b},
        {"type": "audio", "mimeType": f"audio/{a}", "data": PNG},
        {"type": "resource_link", "uri": a, "name": b, "description": a},
        {"type": "resource", "resource": {"uri": a, "mimeType": "text/html", "text": f"<table>{b}"}},
        {"type": a},
    ]
    entries = [*map(content, [a, *blocks]), {"type": "diff", "path": a, "oldText": a, "newText": b}]
    call = scene.tool(title=a, kind=b, status=a, content=entries, rawInput={"command": b, a: [b]}, rawOutput=a)
    scene.transcript.set_permission(scene.turn, call.id, Permission(id="p", options=(PermissionOption("o", b, a),)))
    scene.update("plan", entries=[{"content": a, "status": b}], content=b)
    scene.update("notice", title=a, description=b, severity=a)
    scene.update("compaction_update", status=a, error=b, summary=[{"text": a}])
    scene.update("subagent_update", sessionId="s", title=a, description=b, state={"state": a})
    fields = {"a": {"title": a, "default": b, "minimum": a}, "b": {"oneOf": [{"const": "c", "title": b}]}}
    scene.question(asker=a, message=b, url=a, problem=b, schema={"properties": fields})


@settings(max_examples=150)
@given(hostile, hostile)
def test_no_field_can_bring_its_own_markup(a, b):
    scene, printed = Scene(prompt=a, attachments=(b,)), []
    stream = TextStream(scene.masker)
    scene.transcript.listen(lambda event: printed.append(stream.feed(event)))
    fill(scene, a, b)
    live = scene.live()
    assert_inert(live)
    assert sum("data-option" in attributes for _, attributes in live.tags) == 1
    saved = scene.end("failed", a).saved()
    assert_inert(saved)
    assert all(button["class"] == "acp-copy" for button in saved.find("button"))
    assert not saved.find("input")
    assert len(saved.find("style")) == 1
    assert_inert(Page(to_html([scene.turn], scene.masker, a).partition("</head>")[2].removesuffix("</html>\n")))
    assert not re.search(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "".join(printed) + saved.plain)
    assert SECRET not in "".join(printed)


@settings(max_examples=300)
@example("", "[[a]: data:x\n[a](javascript:x)")
@example("![a]", "[a]: https://a.example/a")
@given(hostile, hostile)
def test_exported_markdown_is_inert_in_a_viewer_that_allows_html(a, b):
    scene = Scene(prompt=a).say(b)
    scene.tool(title=a, content=[content(b)])
    source = to_markdown([scene.say(a).end().turn], scene.masker, b)
    page = Page(pyromark.html(source, options=pyromark.Options.ENABLE_TABLES))
    assert_inert(page)
    assert not page.find("img")
    assert not page.find("button")
