"""Writes a conversation to a file."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..model.errors import UsageError, unknown
from ..model.masking import Masker, map_strings
from ..model.turn import Turn
from ..runtime.workspace import FileState, write_states
from ..values.files import user_path

_SUFFIXES = (".md", ".html", ".json")


def export_turns(turns: Sequence[Turn], masker: Masker, title: str, path: Path) -> None:
    from ..model.records import dump_turn
    from ..render.export import to_html, to_markdown

    if path.suffix not in _SUFFIXES:
        raise unknown("file type", path.suffix, _SUFFIXES)
    if path.suffix == ".json":
        document = {"version": 1, "title": title, "turns": [dump_turn(turn) for turn in turns]}
        text = json.dumps(map_strings(document, masker.scrub), indent=1, ensure_ascii=False)
    else:
        text = (to_html if path.suffix == ".html" else to_markdown)(turns, masker, title)
    try:
        write_states({user_path(path).resolve(): FileState(text.encode(errors="backslashreplace"))})
    except OSError as error:
        raise UsageError(f"Could not write {path}: {error.strerror}.") from None
