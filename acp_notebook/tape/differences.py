"""How today differs from a recording, in words."""

import difflib
import json
import re
import tempfile
from collections.abc import Iterator
from itertools import islice, takewhile

from ..model.items import ToolCall
from ..model.json import as_text, dig
from ..model.text import brief, plain, shorten
from ..values.reprs import without_addresses
from .portable import Portable
from .records import START, Key, Recording
from .tape import Tape

_DIFF_LINES = 40
_LINE_CHARS = 300
_INCIDENTAL = re.compile(
    r"\b0x[0-9a-f]{9,16}\b"
    r"|\bIn ?\[\d+\]|<ipython-input-[\w-]+>|ipykernel_\d+[/\\]\d+"
    r"|^[ \t]*[~^]*\^[~^]*$\n?",  # Which parts of a traceback are underlined depends on the version of Python.
    re.MULTILINE,
)
# Python shows a warning only once in a process.
_WARNING = re.compile(r"\[Python warning\] .*\n?")
_TEMPORARY = (
    r"""(?<![\w.›])(?:{}|/tmp|/var/tmp|(?:/private)?/var/folders|[A-Z]:\\[^\s'"]{{,200}}?\\Temp)[/\\][^\s'"]*"""
)
_FIELDS = {"session": "session name", "agent": "agent", "model": "--model", "repeat": "number of earlier equal prompts"}
_TEXTS = {"system": "--system", "prompt": "prompt", "type": "type"}


def diff(recorded: str, now: str) -> str:
    """The lines from the first that differs. difflib is quadratic, so it gets only as many as can be shown."""
    old, new = recorded.split("\n"), now.split("\n")
    shared = sum(takewhile(bool, map(str.__eq__, old, new)))
    start = max(shared - 2, 0)
    window = slice(start, start + 5 * _DIFF_LINES)
    lines = difflib.unified_diff(old[window], new[window], "recorded", "now", n=2, lineterm="")
    shown = (shorten(plain(line), _LINE_CHARS) for line in lines if not line.startswith("@@"))
    return "\n".join(islice(shown, _DIFF_LINES))


def result_difference(recorded: ToolCall, now: ToolCall, portable: Portable) -> str:
    """Empty if a kernel tool gave the same result, apart from what differs in every run."""
    old, new = (_result(call, portable) for call in (recorded, now))
    if recorded.name == "list_variables":
        # Exploring leaves variables that a clean run lacks, and the other way round.
        before, after = ({line.partition(":")[0]: line for line in text.split("\n")} for text in (old, new))
        old, new = ("\n".join(side[name] for name in before if name in after) for side in (before, after))
    return "" if old == new else diff(old, new)


def _result(call: ToolCall, portable: Portable) -> str:
    blocks = (
        "[image]" if dig(entry, "content", "type") == "image" else as_text(dig(entry, "content", "text"))
        for entry in call.content
    )
    parts = [_WARNING.sub("", part).rstrip("\n") for part in (str(call.terminal), *blocks)]
    parts.append(f"[{call.status}]" * (call.status != "completed"))
    text = without_addresses(plain(portable.pack("\n".join(filter(None, parts)))))
    temporary = _TEMPORARY.format(re.escape(tempfile.gettempdir()))
    return _INCIDENTAL.sub(lambda match: "" if "^" in match[0] else "…", re.sub(temporary, "…", text))


def explain_miss(tape: Tape, key: Key, parent: str | None) -> str:
    """The nearest recording, and what differs."""
    words = set(key.prompt.split())

    def nearness(recording: Recording) -> tuple[float, int]:
        other = recording.key
        theirs = set(other.prompt.split())
        shared = len(words & theirs) / (len(words | theirs) or 1)
        alike = sum(getattr(other, name) == getattr(key, name) for name in Key.model_fields)
        return 2 * shared + alike + (recording.parent == parent), recording.span.start

    if not tape.recordings:
        return "It has no turns."
    nearest = max(tape.recordings, key=nearness)
    heading = f"The nearest is on line {nearest.span.start + 1}: “{brief(nearest.key.prompt)}”."
    return "\n".join([heading, *_differences(tape, nearest, key, parent)])


def _differences(tape: Tape, recording: Recording, key: Key, parent: str | None) -> Iterator[str]:
    for name, label in (_FIELDS | _TEXTS).items():
        then, now = getattr(recording.key, name), getattr(key, name)
        if then != now and name in _FIELDS:
            yield f"- The {label} was {brief(repr(then))}, and is now {now!r}."
        elif then != now:
            texts = (value if isinstance(value, str) else json.dumps(value, indent=1) for value in (then, now))
            yield f"- The {label} differs:\n{diff(*texts)}"
    old, new = ({entry.label: entry for entry in side.attachments} for side in (recording.key, key))
    changed_files = tape.changed_files(recording, key)
    for label in islice(old | new, _DIFF_LINES):
        if label in recording.key.files | key.files and label not in changed_files:
            continue
        if label not in old or label not in new:
            yield f"- {brief(label)} is {'now' if label in new else 'no longer'} attached."
        elif old[label] != new[label]:
            yield f"- {brief(label)} has changed."
    if recording.parent != parent:
        then, now = _place(tape, recording.parent), _place(tape, parent)
        yield f"- It was recorded {then}, and now comes {now}. With --keep it is replayed all the same."


def _place(tape: Tape, parent: str | None) -> str:
    if earlier := tape.by_id(parent):
        return f"after “{brief(earlier.key.prompt)}” (line {earlier.span.start + 1})"
    return {None: "in a `map`", START: "first in its run"}.get(parent, "after a turn that is not on the tape")
