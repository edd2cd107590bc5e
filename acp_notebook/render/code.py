"""Highlighted code blocks."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

from .lexing import tokens

RUN_LINES = 100
# Some lexers take quadratic time over one line, such as that of minified code.
_LONGEST_LINE = 5_000
_LANGUAGE = re.compile(r"[\w+#.-]{1,40}", re.ASCII)
_RUN = re.compile(rf"(?=[\s\S])(?:.*\n|.+){{1,{RUN_LINES}}}")
# Others take it over many unclosed comments. So the lexer starts afresh after 1,000 lines, at a top-level line.
_WINDOW = re.compile(r"(?=[\s\S])(?:.*\n|.+){1,1000}(?:(?!(?<=\n\n)\S).*\n){0,1000}")
_PLAIN = ("", "")

# Keywords and comments get tags that show without the stylesheet too.
_TAGS = {Keyword: ("<b>", "</b>"), Operator.Word: ("<b>", "</b>"), Comment: ("<i>", "</i>")} | {
    kind: (f'<span class="{name}">', "</span>")
    for name, kinds in {
        "s": (String, Generic.Deleted),
        "n": (Number, Generic.Inserted),
        "f": (Name.Function, Name.Class, Name.Attribute, Name.Variable, Generic.Heading, Generic.Subheading),
        "t": (Name.Builtin, Name.Tag, Name.Exception, Generic.Prompt),
        "d": (Name.Decorator, Comment.Preproc),
    }.items()
    for kind in kinds
}

Highlighter = Callable[[str, str], str]


@cache
def _tags(kind: _TokenType | None) -> tuple[str, str]:
    return _PLAIN if kind is None else _TAGS.get(kind) or _tags(kind.parent)


def highlight(code: str, language: str) -> str:
    """The code as HTML, in which no element crosses the end of a line."""
    if not language or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return escape(code, quote=False)
    return "".join([_highlight_window(window, language) for window in _WINDOW.findall(code)])


def _highlight_window(code: str, language: str) -> str:
    # Only the lengths of tokens are used, so the text stays exact whatever a lexer makes of it.
    parts, start, end, current = [], 0, 0, _PLAIN
    for _, kind, text in tokens(code, language):
        if (tags := _tags(kind)) is not current:
            parts.append(_wrap(code[start:end], current))
            start, current = end, tags
        end += len(text)
    return "".join([*parts, _wrap(code[start:], current)])


def _wrap(text: str, tags: tuple[str, str]) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if tags is _PLAIN:
        return text
    if "\n" not in text:
        return text.join(tags)
    return "\n".join([line and line.join(tags) for line in text.split("\n")])


def runs(text: str) -> list[str]:
    """The text in runs of whole lines."""
    return _RUN.findall(text)


def in_runs(lines: str) -> str:
    """Long preformatted HTML in blocks, so that the page lays out only those on screen."""
    if lines.count("\n") <= RUN_LINES:
        return lines
    return "".join(f'<span class="acp-run">{run}</span>' for run in runs(lines))


def code_block(code: str, language: str, highlighter: Highlighter = highlight) -> str:
    name = match[0] if (match := _LANGUAGE.match(language)) else ""
    return (
        '<div class="acp-block"><button class="acp-copy" type="button" style="display:none">Copy</button>'
        f'<pre class="acp-code"><code class="language-{name or "text"}">{in_runs(highlighter(code, name))}</code></pre>'
        "</div>"
    )
