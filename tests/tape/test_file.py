"""Reading and writing the file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model import limits
from acp_notebook.model.errors import TapeError
from acp_notebook.runtime.context import Context
from acp_notebook.runtime.options import Options
from acp_notebook.tape.portable import Portable
from acp_notebook.tape.reader import read
from acp_notebook.tape.records import Closing, Key, Opening, Recording
from acp_notebook.tape.tape import Tape

SAMPLE = Path(__file__).with_name("version-1.acp.jsonl").read_bytes()
LINES = SAMPLE.splitlines(keepends=True)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def recording(name, text="Hi"):
    opening = Opening(turn=name, parent=None, key=Key(session="s", agent="a", prompt=text))
    item = {"type": "Message", "id": "1", "role": "agent", "body": text}
    return Recording(opening, [item], [], Closing(end=name, stop_reason="end_turn"))


def turns(data):
    return [entry.encode() for entry in read(data, "t").recordings]


@pytest.fixture
def tape(tmp_path):
    return Tape(tmp_path / "t.jsonl")


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + SAMPLE,
        b"\n" + SAMPLE.replace(b"\n", b"\n \n"),
        SAMPLE.rstrip(),
        SAMPLE + LINES[0],
    ],
    ids=["crlf", "bom", "blank-lines", "no-last-newline", "joined"],
)
def test_other_forms_read_the_same_and_take_appends_and_drops(tape, data):
    tape.path.write_bytes(data)
    assert turns(data) == turns(SAMPLE) and len(turns(data)) == 3
    tape.append(recording("new"))
    tape.append(recording("newer"))
    assert tape.path.read_bytes().startswith(data.rstrip())
    tape.drop({"new", tape.recordings[0].id})
    assert turns(tape.path.read_bytes()) == [*turns(SAMPLE)[1:], recording("newer").encode()]


def test_a_tape_torn_anywhere_loses_only_that_turn_and_can_be_added_to(tape):
    last = recording("last", "é ‹ }").encode()
    for data in [LINES[0][:7], *(SAMPLE + last[:size] for size in range(len(last) - 1))]:
        tape.path.write_bytes(data)
        tape.append(recording("new"))
        assert tape.path.read_bytes() == (SAMPLE if len(data) > 7 else LINES[0]) + recording("new").encode()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"".join([*LINES[:2], b"<<<<<<< HEAD\n", *LINES[2:]]), "line 3: it is a merge-conflict marker"),
        (SAMPLE + b">>>>>>> theirs", f"line {len(LINES) + 1}: it is a merge-conflict marker"),
        (SAMPLE + b"{oops}\n", f"line {len(LINES) + 1}: it is not JSON"),
        (b"".join([*LINES[:3], LINES[3][:20] + b"\n", *LINES[4:]]), "line 4: it is not JSON"),
        (b"".join([*LINES[:4], *LINES[2:]]), "line 5: the turn that starts on line 3 has not ended"),
        (SAMPLE.replace(b'"ToolCall"', b'"Spell"'), "line 4: "),
        (SAMPLE.replace(b'"call": "1"', b'"call": "9"'), "line 6: the edit names no tool call"),
        (SAMPLE.replace(b'"prompt"', b'"words"'), "line 3: key.prompt: Field required"),
        (SAMPLE.replace(b": 1}", b": 2}", 1), "line 1: the tape has version 2, and we read 1. Upgrade"),
        (SAMPLE.decode().encode("utf-16"), "line 1: it is not UTF-8"),
        (b'{"cells": [', "line 1: it is not JSON"),
        (b'{"cells": []}', "line 1: this is not a tape"),
        (LINES[0] + b'{"a": ' + b"[" * 300 + b"]" * 300 + b"}\n", "line 2: it is nested too deeply"),
        (LINES[0] + b"[" * 200_000 + b"\n", "line 2: it is nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_names_the_line_and_the_file_is_left_alone(taped, data, message):
    Path("t.jsonl").write_bytes(data)
    for action in (lambda: taped("record"), lambda: Tape(Path("t.jsonl")).append(recording("new"))):
        with pytest.raises(TapeError, match=f"t.jsonl, {message}"):
            action()
    assert Path("t.jsonl").read_bytes() == data


def test_a_pipe_and_a_tape_past_the_limit_are_refused(tape):
    os.mkfifo(tape.path)
    with pytest.raises(TapeError, match="not a regular file"):
        tape.refresh()
    tape.path.unlink()
    tape.path.touch()
    os.truncate(tape.path, limits.TAPE_BYTES + 1)
    with pytest.raises(TapeError, match="past the limit"):
        tape.refresh()


APPENDER = """
import resource, runpy, sys
from pathlib import Path
here = runpy.run_path(sys.argv[1])
tape = here["Tape"](Path(sys.argv[2]))
"""


def appender(tape, code):
    return subprocess.Popen([sys.executable, "-B", "-c", APPENDER + code, __file__, tape.path], stderr=subprocess.PIPE)


def test_a_write_that_runs_out_of_room_leaves_the_tape_as_it_was(tape):
    tape.path.write_bytes(SAMPLE)
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(SAMPLE) + 50},) * 2)"
    assert b"Cannot write the tape" in appender(tape, f"{limit}; tape.append(here['recording']('x'))").communicate()[1]
    assert tape.path.read_bytes() == SAMPLE


def test_kernels_that_append_and_prune_at_once_lose_nothing(tape):
    code = """
for n in range(60):
    tape.append(here['recording'](f'{name}{n}', 'x' * 5000))
    if n % 2:
        tape.drop({f'{name}{n}'})
"""
    for process in [appender(tape, f"name = {name!r}{code}") for name in "ab"]:
        assert process.communicate()[1] == b""
    tape.refresh()
    assert {entry.id for entry in tape.recordings} == {f"{name}{n}" for name in "ab" for n in range(0, 60, 2)}


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 40), st.binary(max_size=4)), max_size=4))
def test_any_damage_to_the_bytes_is_read_or_refused(changes):
    data = SAMPLE
    for start, size, new in changes:
        data = data[:start] + new + data[start + size :]
    try:
        assert len(turns(data)) <= 3
    except TapeError as error:
        assert str(error).startswith("t, line ")


@given(st.data())
def test_any_value_in_any_field_is_read_or_refused(data):
    lines = [json.loads(line) for line in LINES]
    parent = data.draw(st.sampled_from(lines))
    while isinstance(parent[key := data.draw(st.sampled_from(sorted(parent)))], dict) and data.draw(st.booleans()):
        parent = parent[key]
    parent[key] = data.draw(JSON)
    try:
        assert len(turns("".join(json.dumps(line) + "\n" for line in lines).encode())) == 3
    except TapeError as error:
        assert str(error).startswith("t, line ")


PIECES = [
    "‹",
    "›",
    "\\",
    "secret:",
    "root",
    "1",
    "MY_KEY",
    "k3y-value-1",
    "/some/place",
    "/more",
    " ",
    "\r\n",
    "\u2028",
]


@given(st.lists(st.sampled_from([*PIECES, "\udc80"]) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_survives_the_tape(text):
    options = Options(cwd=Path("/some/place"), add_dirs=(Path("/some/place/more"),), env={"MY_KEY": "k3y-value-1"})
    portable = Portable(Context(options))
    data = LINES[0] + recording("a", portable.pack(text)).encode()
    assert b"k3y-value-1" not in data
    assert portable.unpack(read(data, "t").recordings[0].items[0]["body"]) == text
