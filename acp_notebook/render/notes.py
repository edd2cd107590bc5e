"""The outputs of commands. All input is plain text."""

from collections.abc import Iterable, Sequence
from html import escape

from . import Bundle
from .lens import printable
from .style import ROOT_CLASSES

_CELL = 'style="text-align:left;vertical-align:top;padding:3px 14px 3px 6px;white-space:pre-wrap"'


def _bundle(html: str, text: str) -> Bundle:
    return {"text/html": f'<div class="{ROOT_CLASSES}">{html}</div>', "text/plain": text}


def _cells(tag: str, cells: Iterable[str]) -> str:
    return "".join(f"<{tag} {_CELL}>{escape(cell)}</{tag}>" for cell in cells)


def _grid(rows: list[list[str]], html: str) -> Bundle:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return _bundle(f'<table tabindex="0" style="margin:0">{html}</table>', "\n".join(lines))


def _strings(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    return [[printable(str(cell)) for cell in row] for row in rows]


def line(text: str) -> Bundle:
    text = printable(text)
    return _bundle(f'<div style="opacity:0.75;font-size:13px;white-space:pre-wrap">{escape(text)}</div>', text)


def preformatted(text: str) -> Bundle:
    text = printable(text)
    return _bundle(f'<pre style="white-space:pre-wrap">{escape(text)}</pre>', text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Bundle:
    cells = _strings([headers, *rows])
    body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in cells[1:])
    return _grid(cells, f"<thead><tr>{_cells('th', cells[0])}</tr></thead><tbody>{body}</tbody>")


def fields(pairs: Iterable[tuple[str, object]]) -> Bundle:
    cells = _strings(pairs)
    body = "".join(f"<tr>{_cells('th', row[:1])}{_cells('td', row[1:])}</tr>" for row in cells)
    return _grid(cells, f"<tbody>{body}</tbody>")
