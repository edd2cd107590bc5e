"""Line diffs."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from html import escape
from itertools import groupby

from .code import in_runs
from .lens import SHOWN_DIFF_LINES, Lens
from .markup import MUTED, Block

_CONTEXT = 3
_SMALL_GAP = 60
_LINE = re.compile(r".*\n|.+")
_TAGS = {
    "+": ('<ins style="background-color:rgba(46,160,67,0.18);text-decoration:none">', "</ins>"),
    "-": ('<del style="background-color:rgba(248,81,73,0.18);text-decoration:none">', "</del>"),
}


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest ordered series of lines that occur once on each side, as in patience diff."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if old_counts[line] == new_counts[line] == 1}
    ends: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((i, places[line]) for i, line in enumerate(old) if line in places):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    series = ends[-1:]
    while series and (earlier := before[series[-1]]):
        series.append(earlier)
    return series[::-1]


def _shared_start(old: list[str], new: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _compare_gap(old: list[str], new: list[str]) -> Iterator[str]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    yield from (" " + line for line in old[:start])
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    # difflib is quadratic at best, so it gets only small gaps.
    small = removed and added and max(len(removed), len(added)) <= _SMALL_GAP
    matches = SequenceMatcher(None, removed, added).get_matching_blocks() if small else [(len(removed), len(added), 0)]
    i = j = 0
    for next_i, next_j, size in matches:
        yield from ("-" + line for line in removed[i:next_i])
        yield from ("+" + line for line in added[j:next_j])
        i, j = next_i + size, next_j + size
        yield from (" " + line for line in removed[next_i:i])
    yield from (" " + line for line in old[len(old) - end :])


def compare(old_text: str, new_text: str) -> list[str]:
    """Every line of both texts with its line end, behind a space, a minus or a plus."""
    old, new = _LINE.findall(old_text), _LINE.findall(new_text)
    lines: list[str] = []
    i = j = 0
    for next_i, next_j in [*_anchors(old, new), (len(old), len(new))]:
        if next_i > i or next_j > j:
            lines += _compare_gap(old[i:next_i], new[j:next_j])
        lines += [" " + line for line in old[next_i : next_i + 1]]
        i, j = next_i + 1, next_j + 1
    return lines


def _without_far_context(lines: list[str]) -> list[str]:
    groups = [list(group) for _, group in groupby(lines, lambda line: line[0] == " ")]
    for index, group in enumerate(groups):
        start, end = _CONTEXT * (index > 0), len(group) - _CONTEXT * (index < len(groups) - 1)
        if group[0][0] == " " and end - start > 1:
            group[start:end] = [f"⋯ {end - start:,} unchanged lines"]
    return [line.removesuffix("\n") for group in groups for line in group]


def diff(path: str, old_text: str, new_text: str, lens: Lens) -> Block:
    """There are no line numbers, since agents often send only a fragment of the file."""
    lines = compare(lens.whole(old_text), lens.whole(new_text))
    signs = Counter(line[0] for line in lines)
    lines = _without_far_context(lines)
    if old_text and new_text and old_text.endswith("\n") != new_text.endswith("\n"):
        lines.append(f"⋯ final line end {'added' if new_text.endswith(chr(10)) else 'removed'}")
    if not lens.full:
        half = SHOWN_DIFF_LINES // 2
        if len(lines) > SHOWN_DIFF_LINES:
            lines[half:-half] = [f"⋯ {len(lines) - SHOWN_DIFF_LINES:,} lines cut"]
        lines = [line if len(line) <= 500 else f"{line[:500]}… {len(line) - 500:,} characters cut" for line in lines]
    heading = f"{lens.line(path)}  +{signs['+']} −{signs['-']}"
    parts = []
    for sign, group in groupby(lines, lambda line: line[0]):
        html = escape("\n".join(group), quote=False) + "\n"
        parts.append(in_runs(html).join(_TAGS.get(sign, ("", ""))))
    html = f'<div {MUTED}>{escape(heading)}</div><pre class="acp-diff"><samp>{"".join(parts)}</samp></pre>'
    return Block(html, "\n".join([heading, *lines]))
