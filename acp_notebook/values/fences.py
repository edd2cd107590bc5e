"""Telling prose from code in Markdown. Indentation alone makes no code: prompts are often indented strings."""

import re
from collections.abc import Iterator

_OPENING = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)[ \t]*(?P<language>\w*)")
_BACKTICKS = re.compile(r"(`+)")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*+\n")


def split_fences(text: str) -> Iterator[tuple[str | None, str]]:
    """Each run of prose as `(None, text)`, and each fenced block as `(language, code)`. An open fence runs on."""
    fence, language = "", None
    lines: list[str] = []
    for line in text.split("\n"):
        if not fence and (opening := _OPENING.match(line)):
            yield None, "\n".join(lines)
            fence, language, lines = opening["fence"], opening["language"].lower(), []
        elif fence and (bare := line.strip(" \t\r>")).startswith(fence) and not bare.strip(fence[0]):
            yield language, "\n".join(lines)
            fence, language, lines = "", None, []
        else:
            lines.append(line)
    yield language, "\n".join(lines)


def prose(text: str) -> Iterator[str]:
    """The pieces that stand outside fences and backticks."""
    for language, run in split_fences(text):
        if language is None:
            for paragraph in _PARAGRAPH_BREAK.split(run):
                yield from _outside_backticks(paragraph)


def _outside_backticks(paragraph: str) -> Iterator[str]:
    """A run of backticks opens a span only if a run of the same length follows."""
    pieces = _BACKTICKS.split(paragraph)
    last = {pieces[position]: position for position in range(1, len(pieces), 2)}
    opener = ""
    for position, piece in enumerate(pieces):
        if opener:
            opener = "" if piece == opener else opener
        elif position % 2 == 0:
            yield piece
        elif last[piece] > position:
            opener = piece
