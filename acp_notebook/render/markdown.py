"""Markdown as HTML that is safe by construction.

The parser never sees raw HTML, since a mark follows each `<`. So every tag in its output is its own, and those that
lead anywhere can be found and rewritten. Marks are Unicode noncharacters, which no real text holds.
"""

import re
from collections.abc import Callable
from html import unescape

import pyromark
from pyromark import Options
from pyromark.event import BrokenLink

from .code import code_block
from .formulas import formula
from .markup import open_link

OPTIONS = Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS | Options.ENABLE_MATH

_MARKS = re.compile("[\ufdd0-\ufdd3]")
_TAG_START = re.compile(r"<(?!https?://[!-;=?-~]+>)")
_PLAIN_DOLLAR = re.compile(
    r"\$(?<![\\$]\$)(?:"
    r"(?=[\dA-Z])(?![^$\n]*[^\s$]\$(?![\dA-Z]))"  # "$5-$10" and "$HOME/$USER"
    r"|(?=[a-z{(][^$\n]*[/:]\$[A-Za-z{(])"  # Both in "$(pwd)/$name".
    r"|(?<=[/:]\$)(?=[a-z{(][^$\n]*\$[A-Za-z{(])"
    r"|(?<=\w\$)(?=[a-z][^$\n]*\w\$[A-Za-z])"  # R's "df$a and df$b"
    r")"
)
# With no spaces inside, the brackets may be only escaped, as in a citation.
_TIGHT_DISPLAY = re.compile(r"\\(?<!\\\\)\[(?=\S)((?:(?!\\[][]).){1,400})\\\]")
_TEX_SIGN = re.compile(r"[=^]|\\[a-z]")
_DISPLAY = re.compile(r"\$\$(?:(?!\n\s*?\n)[^$`])++\$\$")
_BLOCK_START = re.compile(r"\n[ \t>]*+(?=[-+*=#\d])")
_TEX_FENCE = re.compile(r"\\(?<!\\\\)(?:[()]|\[(?=\s)|(?<!\S\\)\])")
_AS_DOLLARS = {r"\(": "$\ufdd2", r"\)": "\ufdd3$", r"\[": "$$\ufdd2\ufdd2", r"\]": "\ufdd3\ufdd3$$"}
_ORIGINALS = {mark: fence for fence, mark in reversed(_AS_DOLLARS.items())} | {
    "\ufdd0": "",
    "\ufdd1": "$",
    "\ufdd2": "",
    "\ufdd3": "",
}
_REWRITTEN = re.compile(
    r'<(?:a href="(?P<href>[^"]*)"[^>]*>'
    r'|img src="(?P<src>[^"]*)" alt="(?P<alt>[^"]*)"[^>]*>'
    r'|span class="math math-(?P<math>\w+)">(?P<tex>[^<]*)</span>'
    r"|input [^>]*>\n)"
)
# JupyterLab parses every inline style of an output, and lists its headings in the notebook's table of contents.
_LIGHTER = {f'<{cell} style="text-align: right">': f'<{cell} align="right">' for cell in ("td", "th")} | {
    f"<h{level}>": f'<h{level} class="tocSkip">' for level in range(1, 7)
}

Memo = Callable[[Callable[[str, str], str], str, str], str]
"""Calls a costly function of two strings, or remembers what it gave."""


def _mark(source: str) -> str:
    source = _TAG_START.sub("<\ufdd0", _MARKS.sub("\ufffd", source))
    source = _TIGHT_DISPLAY.sub(_fence_if_tex, _PLAIN_DOLLAR.sub("\ufdd1", source))
    source = _TEX_FENCE.sub(lambda match: _AS_DOLLARS[match[0]], source)
    # In a formula, a line that starts with a sign begins no list and underlines no heading.
    return _DISPLAY.sub(lambda match: _BLOCK_START.sub("\\g<0>\ufdd0", match[0]), source)


def _fence_if_tex(match: re.Match[str]) -> str:
    return _AS_DOLLARS[r"\["] + match[1] + _AS_DOLLARS[r"\]"] if _TEX_SIGN.search(match[1]) else match[0]


def _unmark(text: str) -> str:
    for mark, original in _ORIGINALS.items():
        text = text.replace(mark, original)
    return text


def _address(attribute: str) -> str:
    return unescape(attribute).replace("%EF%B7%90", "").replace("%EF%B7%91", "$")


def outline(source: str) -> str:
    """HTML that shows the source's structure. It is not fit for a page."""
    return pyromark.html(_mark(source), options=OPTIONS)


def ends_outside_code(source: str) -> bool:
    """Whether a paragraph could follow the source, which ends with a blank line."""
    return ("```" not in source and "~~~" not in source) or outline(source + "x").endswith("<p>x</p>\n")


def link_definitions(source: str) -> dict[str, str]:
    found = pyromark.reference_definitions(_mark(source), options=OPTIONS) if "]:" in source else {}
    return {label.casefold(): definition["dest"] for label, definition in found.items()}


def to_html(source: str, highlighter: Callable[[str, str], str], memo: Memo, links: dict[str, str]) -> str:
    """`links` holds the reference definitions from the rest of the message."""
    blocks: list[str] = []

    def set_aside(language: str | None, code: str) -> str:
        blocks.append(code_block(_unmark(code), language or "", highlighter))
        return "<pre/>"

    def resolve(link: BrokenLink) -> tuple[str, str] | None:
        address = links.get(link["reference"].casefold())
        return None if address is None else (address, "")

    def rewrite(tag: re.Match[str]) -> str:
        if tag["href"] is not None:
            return open_link(_address(tag["href"]))
        if tag["src"] is not None:
            return f"[image: {tag['alt']}]" + (f" ({tag['src']})" if tag["src"].startswith("http") else "")
        if tag["math"]:
            return memo(formula, _unmark(unescape(tag["tex"])), "$$" if tag["math"] == "display" else "$")
        return "☑ " if "checked" in tag[0] else "☐ "

    html = pyromark.html(
        _mark(source), options=OPTIONS, highlight=set_aside, broken_link_callback=resolve if links else None
    )
    for tag, lighter in _LIGHTER.items():
        html = html.replace(tag, lighter)
    # A wide table scrolls, and the keyboard must be able to do that.
    html = html.replace("<table>", '<table tabindex="0">')
    between = _unmark(_REWRITTEN.sub(rewrite, html)).split("<pre/>")
    return "".join([text + block for text, block in zip(between, [*blocks, ""], strict=True)])
