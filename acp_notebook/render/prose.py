"""A Markdown text that grows, rendered in sections so that only the last one is rendered again."""

from collections.abc import Callable

from . import markdown
from .code import highlight, runs
from .lens import Lens
from .sections import Cursor, next_section

SECTION = '<div class="acp-md">'


class Prose:
    def __init__(self) -> None:
        self._settled = ""
        self._sections: list[str] = []
        self._links: dict[str, str] = {}
        self._cursor = Cursor()
        self._lines: tuple[object, str, str] = (None, "", "")
        # Code and formulas are remembered from one rendering to the next, and no longer.
        self._fresh: dict[tuple[object, str, str], str] = {}
        self._stale = self._fresh

    def clean(self, text: str, lens: Lens) -> str:
        """`lens.whole(text)`, reading only the lines that are new since the last call."""
        masker = lens.masker
        if any("\n" in word for word in (masker.root, *masker.secrets)):
            return lens.whole(text)
        view, read, cleaned = self._lines
        if view != (lens.exact, masker.secrets) or not text.startswith(read):
            read = cleaned = ""
        end = max(len(read), text.rfind("\n") + 1)
        cleaned += lens.whole(text[len(read) : end])
        self._lines = ((lens.exact, masker.secrets), text[:end], cleaned)
        return cleaned + lens.whole(text[end:])

    def render(self, source: str, *, done: bool = True) -> str:
        self._stale, self._fresh = self._fresh, {}
        links = markdown.link_definitions(source) if done else {}
        if links != self._links or not source.startswith(self._settled):
            self._cursor, self._sections, self._links = Cursor(), [], links
        while True:
            section, self._cursor = next_section(source, self._cursor)
            if not section:
                break
            self._sections.append(self._section(section, self._highlight))
        start, header, _ = self._cursor
        self._settled = source[: start + 1]
        last = self._section(header + source[start:], self._highlight if done else self._highlight_runs)
        return "".join([*self._sections, last])

    def _section(self, source: str, highlighter: Callable[[str, str], str]) -> str:
        return f"{SECTION}{markdown.to_html(source, highlighter, self._memo, self._links)}</div>"

    def _highlight(self, code: str, language: str) -> str:
        return self._memo(highlight, code, language)

    def _highlight_runs(self, code: str, language: str) -> str:
        """For code that may still grow. A string that spans two runs has the wrong colours until the section ends."""
        return "".join([self._highlight(run, language) for run in runs(code)])

    def _memo(self, function: Callable[[str, str], str], first: str, second: str) -> str:
        key = (function, first, second)
        self._fresh[key] = self._fresh.get(key) or self._stale.get(key) or function(first, second)
        return self._fresh[key]
