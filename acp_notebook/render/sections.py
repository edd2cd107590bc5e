"""Where a long Markdown text can be cut, so that its parts are parsed, sent and laid out one at a time.

A cut normally falls between blocks, and changes nothing. A list, table or paragraph that runs on for `LONG_CHARS` is
cut too: between items, between rows (the header is repeated), or between sentences.
A cut depends only on the text before it and the few characters after it, so any chunking gives the same cuts.
"""

import re
from typing import NamedTuple

from . import markdown

SECTION_CHARS = 4_000
LONG_CHARS = 8_000

# After a blank line, such a character cannot continue a list or an indented block.
_BLOCK = re.compile(r"\n\n(?=[^\s\d*+-])")
_ANYWHERE = re.compile(
    rf"{_BLOCK.pattern}"
    # A list that numbers every item 1 would start counting again.
    r"|\n(?:(?P<item>)(?=[*+-] |(?!1\D)\d{1,9}[.)] )|(?P<row>)(?=\|))"
    # With no markup nearby, the cut is hardly inside a link or an emphasis.
    r"|[.\u3002](?<=[^*_`~$\[\\]{80}.)[ \n]?(?<!\.)(?P<sentence>)(?=[^\W\d_])"
)
_TABLE_HEADER = re.compile(r"^.*\|.*\n[ :|]*-[ :|-]*\r?\n", re.MULTILINE)
_ENDINGS = {"item": ("</ul>\n", "</ol>\n"), "row": ("</table>\n",), "sentence": ("</p>\n",)}


class Cursor(NamedTuple):
    """The section that is still open."""

    start: int = 0
    header: str = ""
    """That of the table which it continues."""
    searched: int = 0
    """How much of it is known to hold no cut."""


def next_section(source: str, cursor: Cursor) -> tuple[str, Cursor]:
    """The section at the cursor, or nothing if it has not ended yet, and the cursor to go on with."""
    start, header, searched = cursor
    while cut := _candidate(source, start, max(searched, SECTION_CHARS)):
        section = header + source[start : cut.end()]
        if (carried := _carried_over(section, cut.lastgroup)) is not None:
            return section, Cursor(cut.end(), carried)
        # Growing steps keep the search through a long code block linear.
        searched = (cut.end() - start) * 9 // 8
    return "", Cursor(start, header, searched)


def _candidate(source: str, start: int, reach: int) -> re.Match[str] | None:
    long = start + LONG_CHARS
    return _BLOCK.search(source, start + reach, long + 2) or _ANYWHERE.search(source, max(start + reach, long))


def _carried_over(section: str, kind: str | None) -> str | None:
    """What the next section must start with, or None if this one cannot end here."""
    if kind is None:
        return "" if markdown.ends_outside_code(section) else None
    if not markdown.outline(section).endswith(_ENDINGS[kind]):
        return None
    if kind != "row":
        return ""
    header = _TABLE_HEADER.search(section.rpartition("\n\n")[2])
    return header[0] if header and markdown.outline(header[0]).startswith("<table>") else None
