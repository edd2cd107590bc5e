import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from render.scenes import SECRET, Page, Scene, long_answer

from acp_notebook.render import markdown, prose, sections
from acp_notebook.render.code import highlight
from acp_notebook.render.prose import Prose
from acp_notebook.widgets.frames import Frames

PIECES = [
    *["\n", "\n\n", "\n\n", "word ", "- ", "1. ", "  ", "    ", "> ", "# ", "**", "`", "$", "$5", "x^2", "===", "😀"],
    *["```\n", "```python\n", "~~~\n", '"""', "| a | b |\n", "|-|-|\n", "[ref]", "[ref]: https://a.example\n"],
    *["<div>", "\\(", "\\)", "\r\n", "- [x] ", "2. ", "long " * 17 + "one. ", SECRET, "/work/project"],
    *["$$", "\\[", "\\]"],
]
sources = st.lists(st.sampled_from(PIECES), min_size=1, max_size=60).map("".join)


def rendered(source):
    return Scene().say(source).end().saved()


@pytest.fixture
def short_sections(monkeypatch):
    monkeypatch.setattr(sections, "SECTION_CHARS", 1)


@pytest.mark.parametrize("long_chars", [1, sections.LONG_CHARS])
def test_streamed_html_ends_equal_to_html_rendered_in_one_go(short_sections, monkeypatch, long_chars):
    monkeypatch.setattr(sections, "LONG_CHARS", long_chars)

    @given(sources, st.lists(st.integers(1, 30), min_size=1))
    @example("[ref]\n\nword\n\n- a\n\n- b\n\n[ref]: https://a.example\n", [1])
    def check(source, sizes):
        scene, page, position = Scene(), {}, 0
        frames = Frames(scene.painter)

        def receive():
            for key, _, keep, html in frames.next()["patches"]:
                page[key] = page.get(key, b"")[: 2 * keep] + html.encode("utf-16-le")

        while position < len(source):
            size = sizes[position % len(sizes)]
            scene.say(source[position : position + size])
            position += size
            receive()
        scene.end()
        receive()
        whole = Scene().say(source).end()
        assert b"".join(page.values()).decode("utf-16-le") == whole.live().html
        assert scene.painter.outputs() == whole.painter.outputs()

    check()


def test_sections_do_not_change_what_the_markdown_means(short_sections):
    @given(sources)
    def check(source):
        whole = markdown.to_html(source, highlight, lambda function, *strings: function(*strings), {})
        assert re.sub('<div class="acp-md">|</div>', "", Prose().render(source)) == whole.replace("</div>", "")

    check()


@pytest.mark.parametrize(
    ("start", "unit", "tag", "inner"),
    [
        ("", "- item {}\n  - *inner*\n", "ul", "li"),
        ("", "{}. item\n", "ol", "li"),
        ("# Title\n| head | b |\n|-|-|\n", "| row {} | - |\n", "table", "td"),
        ("", "Sentence {} has `a. b` and *c. d*, " + "and more " * 10 + "words. ", "p", "em"),
    ],
    ids=["list", "numbered", "table", "paragraph"],
)
def test_a_huge_block_is_cut_into_parts_that_hold_all_of_it(start, unit, tag, inner):
    source = start + "".join(map(unit.format, range(1, 2_000)))
    page, whole = Page(Prose().render(source)), Page(markdown.outline(source))
    assert len(page.find(tag)) > len(whole.find(tag))
    assert len(page.find(inner)) == len(whole.find(inner))
    assert page.text.replace("headb", "").split() == whole.text.replace("headb", "").split()
    assert len(page.find("th")) == 2 * len(page.find("table"))
    for numbered in re.finditer(r'<ol start="(\d+)">', page.html):
        assert page.html.count("<li>", 0, numbered.start()) == int(numbered[1]) - 1


@pytest.mark.parametrize("source", ["```\n" + "- a\n| b |\n" * 5_000, "1. a\n" * 5_000], ids=["code", "ones"])
def test_a_huge_block_stays_whole_where_a_cut_would_change_it(source):
    assert Prose().render(source).count(prose.SECTION) == 1


def test_a_secret_of_several_lines_is_masked():
    scene = Scene()
    scene.masker.learn({"PEM_KEY": "first-line\nsecond-line"})
    scene.say("first-line\n").live()
    assert scene.say("second-line\n").live().text.strip() == "‹secret:PEM_KEY›"


@pytest.mark.parametrize(
    "text",
    [
        "List<int> and <script>alert(1)</script>",
        "<div>a</div> <!-- b -->",
        "$5 and $10",
        "from $5-$10, or $1,000/$2,000",
        "$HOME/$USER",
        "df$a and df$b and df$c",
        "$foo/$bar, ${a}/${b} or $(pwd)/$(date)",
        "a < b > c & d",
    ],
)
def test_text_reads_as_written(text):
    page = rendered(text)
    assert page.text.strip() == text
    assert {tag for tag, _ in page.tags} == {"style", "div", "p"}


@pytest.mark.parametrize("source", ["$x^2$", "($2x$)", "$$\nx^2\n$$", r"\( x^2 \)", "\\[\nx^2\n\\]", r"$\text{<b>}$"])
def test_math_becomes_mathml_with_its_source_to_fall_back_on(source):
    page = rendered(source)
    assert len(page.find("math")) == 1
    assert not page.find("b")
    assert {"class": "acp-tex"} in page.find("span")


@pytest.mark.parametrize(
    "source", ["$$\nx\n+ y\n$$", "$$\na\n=\nb\n$$", "\\[\nx\n- y\n\\]", r"\[x^2\]", "the $n$th", r"\[1\] and $x$"]
)
def test_math_as_models_write_it_is_one_formula(source):
    page = rendered(source)
    assert len(page.find("math")) == 1
    assert not page.find("li") and not page.find("h1") and "\ufdd0" not in page.html


@pytest.mark.parametrize("source", [r"$\left( x^$", r"$\def\a{\a\a}\a$"])
def test_math_that_cannot_be_converted_stays_as_written(source):
    assert rendered(source).text.strip() == source


@pytest.mark.parametrize("language", ["python", "console", "raw", "c", "unknown", ""])
@pytest.mark.parametrize("repeats", [1, 120])
def test_code_blocks_hold_their_exact_source(language, repeats):
    code = '\nif a<b: print("$5 \\(x\\) \\[ <i> &amp;")\t \n$$\n- \\[a=b\\]\n$$ """\n' * repeats
    page = rendered(f"```{language}\n{code}```")
    assert page.text == code + "\n"
    assert page.find("pre") == [{"class": "acp-code"}]
    assert page.find("code") == [{"class": f"language-{language or 'text'}"}]


def test_code_is_highlighted():
    assert '<b>return</b> <span class="s">"a"</span>  <i># b</i>' in rendered('```py\nreturn "a"  # b\n```').html


def test_only_web_and_mail_links_lead_anywhere_and_images_do_not_load():
    page = rendered(
        "[a](https://a.example/?x=1&y=$5) <https://b.example> [c](mailto:c@example.org) "
        "[d](javascript:alert(1)) [e](/logout) ![f](https://f.example/f.png)"
    )
    addresses = [link.get("href") for link in page.find("a")]
    assert addresses == ["https://a.example/?x=1&y=$5", "https://b.example", "mailto:c@example.org", None, None]
    assert not page.find("img")
    assert "[image: f] (https://f.example/f.png)" in page.text


def test_no_part_of_a_secret_shows_while_it_streams():
    scene = Scene()
    for character in f"```python\nkey = {SECRET}\n```":
        assert SECRET[:4] not in scene.say(character).live().text
    assert "‹secret:API_KEY›" in scene.end().saved().text


def test_a_surrogate_pair_may_be_split_or_broken():
    assert Scene().say("\ud83d").say("\ude00 \ud83d").end().saved().text.strip() == "😀 \ufffd"


@pytest.mark.parametrize(
    "source",
    [
        long_answer(40_000),
        "```python\n" + "".join(f"x{i} = f({i})\n\n" for i in range(2_000)),
        "".join(f"word{i} *and* " for i in range(3_000)),
        "| a | b |\n|-|-|\n" + "".join(f"| row {i} | {i} |\n" for i in range(2_000)),
        "".join(f"- item {i}\n" for i in range(3_000)),
    ],
    ids=["mixed", "code", "paragraph", "table", "list"],
)
def test_streaming_sends_little_more_than_the_final_html(source):
    scene, sent = Scene(), 0
    frames = Frames(scene.painter)
    for start in range(0, len(source), 300):
        scene.say(source[start : start + 300])
        sent += sum(len(patch[3]) for patch in frames.next()["patches"])
    assert sent < 1.5 * len(scene.live().html)


def test_finished_code_is_highlighted_once(monkeypatch):
    seen = []
    monkeypatch.setattr(prose, "highlight", lambda code, language: seen.append(code) or highlight(code, language))
    scene, source = Scene(), long_answer(20_000)
    for paragraph in re.split("(?=## )", source):
        scene.say(paragraph).live()
    assert len(seen) == len(Page(scene.end().saved().html).find("pre")) == len(set(seen))
