"""How a string from outside becomes one that may be shown: masked, free of control characters, cut to size."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..model.masking import Masker
from ..model.text import encodable, shorten

SHOWN_CHARS = 6_000
SHOWN_DIFF_LINES = 400

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNUSUAL = re.compile(r"[^\t\n -~]")
# Unicode counts these as printable, yet they draw nothing.
_BLANKS = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def _reveal(match: re.Match[str]) -> str:
    character = match[0]
    return character if character.isprintable() and not _BLANKS.match(character) else ascii(character)[1:-1]


def visible(text: str) -> str:
    """The text with each invisible, direction-changing or control character written as its escape."""
    return _UNUSUAL.sub(_reveal, text)


def printable(text: str) -> str:
    return _CONTROLS.sub("", encodable(text))


def unfinished(text: str, words: Iterable[str], at_least: int = 1) -> int:
    """How many characters at the end of `text` may be the start of one of the words."""
    longest = 0
    for word in words:
        start = text.find(word[:at_least], max(0, len(text) - len(word) + 1))
        while start >= 0 and not word.startswith(text[start:]):
            start = text.find(word[:at_least], start + 1)
        if start >= 0:
            longest = max(longest, len(text) - start)
    return longest


@dataclass(frozen=True, slots=True)
class Lens:
    masker: Masker
    full: bool = False
    """Cut nothing."""
    exact: bool = False
    """For an open approval: keep paths absolute, and hide no character."""

    @classmethod
    def for_approval(cls, masker: Masker) -> "Lens":
        return cls(masker, full=True, exact=True)

    def whole(self, text: str) -> str:
        if self.exact:
            return visible(self.masker.mask(text))
        # Masked on both sides: a secret may hold a control character, or be split by one.
        return self.masker.scrub(printable(self.masker.mask(text)))

    def cut(self, text: str) -> str:
        text = self.whole(text)
        return text if self.full else shorten(text, SHOWN_CHARS)

    def line(self, text: str) -> str:
        """For a title or a label."""
        text = self.whole(text)
        if self.exact:
            return text.replace("\n", r"\n")
        line = text.strip().partition("\n")[0][: None if self.full else 200]
        return line + "…" * (len(line) < len(text.strip()))
