"""A Markdown text that grows, rendered in sections so that only the last one is rendered again.

Where a section ends depends only on the text up to one character past that place, so any chunking gives the same HTML.
"""

import re
from collections.abc import Callable

from . import markdown
from .code import highlight, runs

SECTION_CHARS = 4_000
# After a blank line, such a character cannot continue a list or an indented block.
_BOUNDARY = re.compile(r"\n\n(?=[^\s\d*+-])")


class Prose:
    def __init__(self) -> None:
        self._settled = ""
        self._sections: list[str] = []
        self._links: dict[str, str] = {}
        self._reach = SECTION_CHARS
        # Code and formulas are remembered from one rendering to the next, and no longer.
        self._fresh: dict[tuple[object, str, str], str] = {}
        self._stale = self._fresh

    def render(self, source: str, *, done: bool = True) -> str:
        self._stale, self._fresh = self._fresh, {}
        links = markdown.link_definitions(source) if done else {}
        if links != self._links or not source.startswith(self._settled):
            self._settled, self._sections, self._links, self._reach = "", [], links, SECTION_CHARS
        start = len(self._settled)
        while boundary := _BOUNDARY.search(source, start + self._reach):
            section = source[start : boundary.end()]
            if markdown.ends_outside_code(section):
                self._sections.append(self._section(section, self._highlight))
                start, self._reach = boundary.end(), SECTION_CHARS
            else:
                # Growing steps keep the search through a long code block linear.
                self._reach = len(section) * 9 // 8
        self._settled = source[:start]
        last = self._section(source[start:], self._highlight if done else self._highlight_runs)
        return "".join([*self._sections, last])

    def _section(self, source: str, highlighter: Callable[[str, str], str]) -> str:
        return f'<div class="acp-md">{markdown.to_html(source, highlighter, self._memo, self._links)}</div>'

    def _highlight(self, code: str, language: str) -> str:
        return self._memo(highlight, code, language)

    def _highlight_runs(self, code: str, language: str) -> str:
        """For code that may still grow. A string that spans two runs has the wrong colours until the section ends."""
        return "".join([self._highlight(run, language) for run in runs(code)])

    def _memo(self, function: Callable[[str, str], str], first: str, second: str) -> str:
        key = (function, first, second)
        self._fresh[key] = self._fresh.get(key) or self._stale.get(key) or function(first, second)
        return self._fresh[key]
