import json
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.updates import chunk, updates

from acp_notebook.model import limits
from acp_notebook.model.masking import Masker
from acp_notebook.model.transcript import Transcript
from acp_notebook.runtime.wire.framing import UNREADABLE, Framer
from acp_notebook.runtime.wire.log import WireLog
from acp_notebook.runtime.wire.rpc import UNPARSABLE

PING = b'{"method":"ping"}\n'
# The contents of `update`, where @ stands for a piece of text.
LAYOUTS = [
    b'"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"@"}',
    b'"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"@"}',
    b'"content": {"text": "@", "type": "text"}, "messageId": "m", "sessionUpdate": "agent_message_chunk"',
    b'"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"@"},"_meta":{"text":"a"}',
    b'"sessionUpdate":"agent_message_chunk","_meta":{"note":"@"},"content":{"type":"text","text":"a"}',
    b'"sessionUpdate":"agent_message_chunk","_meta":{"text":"@"},"content":{"type":"text","te\\u0078t":"a"}',
    b'"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"@","te\\u0078t":"a"}',
    b'"sessionUpdate":"tool_call","toolCallId":"t","rawInput":{"text":"@"}',
]
SOUND = [b"a", b" ", rb"\n", rb"\"", rb"\\", rb"\u00e9", rb"\ud83d\ude00", "é😀".encode(), b"ud83d", rb"\",\"text\":\""]
BROKEN = [rb"\ud83d", rb"\ude00", b"\xc3", b"\xa9", b"\\", b'"', b'","x":"', b"\t", b"\n"]


def line(layout, piece):
    return b'{"method":"session/update","params":{"sessionId":"s","update":{%s}}}\n' % layout.replace(b"@", piece)


def encoded(update):
    return json.dumps({"method": "session/update", "params": {"update": update}}).encode() + b"\n"


def runs(atoms):
    pieces = st.lists(st.lists(st.sampled_from(atoms), max_size=3).map(b"".join), min_size=1, max_size=5)
    return st.builds(
        lambda layout, run: b"".join(line(layout, piece) for piece in run), st.sampled_from(LAYOUTS), pieces
    )


def read(*pieces):
    framer = Framer(WireLog(Masker()))
    return [message for piece in (*pieces, b"\n") for message in framer.feed(piece)]


def split(data, cuts):
    return [data[start:end] for start, end in pairwise([0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)])]


def reduced(messages):
    transcript = Transcript()
    for message in messages:
        transcript.apply(message["params"]["update"])
    return transcript.current


cuts = st.lists(st.integers(0, 5_000), max_size=8)


@given(st.lists(runs(SOUND + BROKEN) | updates.map(encoded), max_size=5).map(b"".join), cuts)
@example(line(LAYOUTS[0], b"\xc3") + line(LAYOUTS[0], b"\xa9"), [])
@example(line(LAYOUTS[0], rb"\ud83d") + line(LAYOUTS[0], b"") + line(LAYOUTS[0], rb"\ude00\\ud83d"), [])
def test_any_split_of_the_bytes_gives_the_same_transcript(data, cuts):
    whole = reduced(read(data))
    assert reduced(read(*split(data, cuts))) == whole
    assert reduced(read(*data.splitlines(keepends=True))) == whole
    assert reduced(read(*split(data, range(len(data))))) == whole


@given(st.lists(runs(SOUND), max_size=4).map(b"".join))
@example(line(LAYOUTS[5], b"a") + line(LAYOUTS[5], b" "))
@example(line(LAYOUTS[6], b"a") + line(LAYOUTS[6], b" "))
def test_joining_chunks_equals_parsing_each_line(data):
    assert reduced(read(data)) == reduced(map(json.loads, data.splitlines()))


def test_chunks_that_arrive_together_become_one_message():
    (message,) = read(b"".join(encoded(chunk(text)) for text in ["a", '"', "", "\n😀"]))
    assert message["params"]["update"] == chunk('a"\n😀')


def test_a_surrogate_pair_survives_being_split_between_chunks_and_reads():
    assert reduced(read(encoded(chunk("a\ud83d")), encoded(chunk("\ude00b")))).text == "a😀b"


JUNK = [*BROKEN, *SOUND, b"[", b"]", b"{", b"}", b",", b"null", b"\r", b"\0", b"\xff", b"[" * 3_000, b"9" * 5_000]
JUNK += [b'{"id":1,"method"', b'{"id":"a","result"', b'{"a":' * 300, PING.strip(), line(LAYOUTS[0], b"a").strip()]


@given(st.lists(st.sampled_from(JUNK) | st.binary(max_size=4), max_size=12).map(b"".join), cuts)
def test_junk_never_raises_or_costs_the_next_message(junk, cuts):
    messages = read(*split(junk + b"\n" + PING, cuts))
    assert messages[-1] == {"method": "ping"}
    assert all(isinstance(message, dict) for message in messages)
    assert json.dumps(messages, ensure_ascii=False).encode()


def test_bad_utf8_costs_only_its_own_characters():
    assert reduced(read(line(LAYOUTS[0], b"a\xffb"))).text == "a\ufffdb"


def test_a_batch_gives_its_messages_in_order():
    assert read(b'[{"id":1},7,[{"id":2}],{"id":3}]\r\n') == [{"id": 1}, {"id": 3}]


@pytest.mark.parametrize("body", [b'"' + b"x" * 30_000 + b'"', b"[" * 4_000 + b"]" * 4_000], ids=["long", "deep"])
def test_whoever_waits_on_an_unreadable_line_gets_an_error(body, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 10_000)
    data = b'{"id":1,"method":"m","params":%s}\n{"jsonrpc":"2.0","id":"b","result":%s}\n' % (body, body) + PING
    request, response, ping = read(*split(data, range(0, len(data), 1_000)))
    assert (request["id"], request["method"]) == (1, UNREADABLE)
    assert (response["id"], response["error"]["code"]) == ("b", UNPARSABLE)
    assert ping == {"method": "ping"}
