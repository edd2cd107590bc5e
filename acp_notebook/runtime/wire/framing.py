"""Bytes in, JSON-RPC messages out. However the bytes are split, the messages say the same.

Text chunks that arrive together are joined here, so that everything downstream pays for each read, not each chunk.
"""

import json
import re
from collections.abc import Iterator

from pydantic_core import from_json

from ...model import limits
from ...model.json import Json, as_object, dig
from .log import WireLog
from .rpc import UNPARSABLE

UNREADABLE = "$/unreadable"
"""The method that stands in for a request that we could not read, so that it still gets its error."""

_CHUNKS = ("agent_message_chunk", "agent_thought_chunk")
_VERSION = rb'(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?'
_ENVELOPE = re.compile(
    rb'\s*\{\s*%s"id"\s*:\s*(\d{1,18}|"[\w-]*")\s*,\s*%s"(method|result|error)"' % (_VERSION, _VERSION)
)
_STRING = rb'[^"\\\x00-\x1f]*+(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*+)*+'
_TEXT_FIELD = re.compile(rb'[{,]\s*"text"\s*:\s*"(%s)"' % _STRING)
# One that starts inside a character would mend it only if it happened to arrive with the rest.
_WHOLE_STRING = re.compile(rb"(?![\x80-\xbf])" + _STRING)
_ESCAPES = re.compile(_STRING)
_FIRST_HALF = re.compile(rb"\\u[dD][89abAB][0-9a-fA-F]{2}")
_TEXT = ("params", "update", "content", "text")


def _parse(line: bytes) -> object:
    try:
        return from_json(line)
    except ValueError:
        # Bad UTF-8 and lone surrogates cost only their own characters.
        repaired = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        return from_json(repaired.encode(errors="replace"))


def _text_chunk(message: Json) -> Json | None:
    """The content block of a message that only carries a piece of text."""
    update = dig(message, "params", "update")
    if message.get("method") == "session/update" and "id" not in message and dig(update, "sessionUpdate") in _CHUNKS:
        content = update.get("content")
        if dig(content, "type") == "text" and isinstance(content.get("text"), str):
            return as_object(content)
    return None


class Framer:
    def __init__(self, log: WireLog) -> None:
        self._log = log
        self._partial = bytearray()
        self._skipping = False
        self._held = b""

    def feed(self, data: bytes) -> list[Json]:
        first, *lines = data.split(b"\n")
        messages = []
        if not self._skipping:
            self._partial += first
            if len(self._partial) > limits.LINE_BYTES:
                reason = f"a line over {limits.LINE_BYTES // limits.MEGABYTE} MB"
                messages += self._reject(bytes(self._partial[: limits.MEGABYTE]), reason)
                self._partial, self._skipping = bytearray(), True
        if lines:
            lines, self._held = [self._held, bytes(self._partial), *lines], b""
            self._partial, self._skipping = bytearray(lines.pop()), False
            messages += self._read(lines)
        return messages

    def _read(self, lines: list[bytes]) -> Iterator[Json]:
        position = 0
        while position < len(lines):
            line = lines[position]
            position += 1
            if not line or line.isspace():
                continue
            try:
                parsed = _parse(line)
            except (ValueError, RecursionError):
                yield from self._reject(line, "not JSON, or nested too deeply")
                continue
            if isinstance(parsed, dict) and (content := _text_chunk(parsed)):
                position, self._held = _join_run(content, lines, position)
                # Without its text: a secret that is split between chunks could not be masked.
                kind = parsed["params"]["update"]["sessionUpdate"]
                self._log.add("←", f"{kind}, {len(content['text'])} characters".encode())
                yield parsed
                continue
            batch = parsed if isinstance(parsed, list) else [parsed]
            messages = [message for message in batch if isinstance(message, dict)]
            self._log.add("←" if messages else "ignored (not a message):", line)
            yield from messages

    def _reject(self, line: bytes, reason: str) -> list[Json]:
        """Log a line. If it was a request or a response, someone is waiting for it, so stand in for it."""
        self._log.add(f"ignored ({reason}):", line)
        envelope = _ENVELOPE.match(line[:200])
        if not envelope:
            return []
        message_id = envelope[1].strip(b'"').decode() if envelope[1].startswith(b'"') else int(envelope[1])
        if envelope[2] == b"method":
            return [{"id": message_id, "method": UNREADABLE, "params": {"reason": reason}}]
        return [{"id": message_id, "error": {"code": UNPARSABLE, "message": f"its response was unreadable ({reason})"}}]


def _join_run(content: Json, lines: list[bytes], start: int) -> tuple[int, bytes]:
    """Add to a chunk's `content` the lines from `start` that differ from it only in their text.

    Comparing bytes takes a fraction of the time of parsing each line. Returns the run's end and, if it stops in the
    middle of a surrogate pair whose second half may still come, a line that holds the first half.
    """
    line = lines[start - 1]
    fields = list(_TEXT_FIELD.finditer(line))
    if len(fields) != 1:
        return start, b""
    left, right = fields[0].span(1)
    before, after, right = line[:left], line[right:], right - len(line)
    pieces = [fields[0][1]]
    is_string = _WHOLE_STRING.fullmatch
    for position in range(start, len(lines)):
        other = lines[position]
        piece = other[left:right]
        if not (len(other) >= left - right and other.startswith(before) and other.endswith(after) and is_string(piece)):
            break
        pieces.append(piece)
    end, text, half = start + len(pieces) - 1, b"".join(pieces), b""
    if end == len(lines) and _FIRST_HALF.fullmatch(text[-6:]) and _ESCAPES.fullmatch(text[:-6]):
        text, half = text[:-6], text[-6:]
    # The field that was found must be the chunk's own.
    if (end == start and not half) or dig(_parse(before + pieces[0] + b"." + after), *_TEXT) != content["text"] + ".":
        return start, b""
    content["text"] = _parse(b'"%s"' % text)
    return end, half and before + half + after
