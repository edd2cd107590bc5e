"""Scenarios that each show one of ACP's less common features."""

import base64
import io
import json
import math
import struct
import wave
import zlib

from ...model.json import Json, dig
from ..blocks import fenced, text_block, text_content
from .stage import Stage

_FORM = {
    "type": "object",
    "properties": {
        "title": {"type": "string", "title": "Title", "default": "March temperatures", "minLength": 1},
        "unit": {"type": "string", "title": "Unit", "enum": ["Celsius", "Fahrenheit"], "default": "Celsius"},
        "days": {"type": "integer", "title": "Days to smooth over", "minimum": 1, "maximum": 30, "default": 7},
        "stations": {
            "type": "array",
            "title": "Stations",
            "items": {"type": "string", "enum": ["Harbour", "Airport", "Hilltop"]},
        },
        "gaps": {"type": "boolean", "title": "Mark offline hours", "default": True},
    },
    "required": ["title", "unit"],
}


async def form(stage: Stage) -> None:
    question = {"mode": "form", "message": "How should the report look?", "requestedSchema": _FORM}
    response = await stage.turn.request("elicitation/create", question)
    await stage.say(f"Your response:\n\n{fenced(json.dumps(response, indent=2, ensure_ascii=False), 'json')}")


async def url(stage: Stage) -> None:
    identity = {"elicitationId": stage.turn.new_id("elicitation")}
    question = {"mode": "url", "message": "Connect to the weather archive.", "url": "https://example.com/connect"}
    action = dig(await stage.turn.request("elicitation/create", question | identity), "action")
    if action == "accept":
        await stage.turn.peer.connection.send_notification("elicitation/complete", identity)
    await stage.say(f"Your response: {action}. This is a demo, so nothing was connected.")


async def subagent(stage: Stage) -> None:
    turn, child = stage.turn, stage.turn.new_id("subagent")
    state: Json = {"sessionUpdate": "subagent_update", "sessionId": child}
    search = {"sessionUpdate": "tool_call", "toolCallId": turn.new_id("tool"), "kind": "search", "status": "completed"}
    await stage.say("I'll have a subagent look through the data.")
    labels = {"title": "Audit the readings", "description": "Look for values that cannot be temperatures"}
    await turn.update(state | labels | {"state": {"state": "running"}})
    for update in (
        search | {"title": 'Search for "-999"', "content": [text_content("20 matches in `data/readings.csv`")]},
        {"sessionUpdate": "agent_message_chunk", "content": text_block("20 rows hold `-999`; the rest are plausible.")},
    ):
        await stage.beat()
        await turn.update(update, child)
    await turn.update(state | {"state": {"state": "idle", "stopReason": "end_turn"}})
    await stage.say("The audit found 20 rows from offline sensors.")


async def compaction(stage: Stage) -> None:
    identity = {"compactionId": stage.turn.new_id("compaction")}
    await stage.turn.update({"sessionUpdate": "compaction_update", "status": "in_progress"} | identity)
    for sentence in ("The loader took `-999` for a temperature. ", "It now reads it as missing, and the tests pass."):
        await stage.beat()
        await stage.turn.update(
            {"sessionUpdate": "compaction_summary_chunk", "content": text_block(sentence)} | identity
        )
    await stage.turn.update({"sessionUpdate": "compaction_update", "status": "completed"} | identity)
    await stage.say("I summarised our conversation to make room.")


async def notices(stage: Stage) -> None:
    for severity, title, description in (
        ("info", "Using cached readings", "They were downloaded earlier today."),
        ("warning", "Close to the rate limit", "Replies may slow down."),
        ("error", "The archive did not answer", "Going on with local data."),
    ):
        await stage.turn.update(
            {"sessionUpdate": "notice", "severity": severity, "title": title, "description": description}
        )
    await stage.say("That was one notice of each severity.")


async def media(stage: Stage) -> None:
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(_bar_chart()).decode()}
    table = {"uri": "demo:///means.csv", "mimeType": "text/csv", "text": "station,mean\nHarbour,9.1\nAirport,8.4\n"}
    await stage.tool({"title": "Draw a chart"}, {"content": [{"type": "content", "content": image}]})
    await stage.say("Here are an image, a sound, a file and a link.")
    for block in (
        image,
        {"type": "audio", "mimeType": "audio/wav", "data": base64.b64encode(_beep()).decode()},
        {"type": "resource", "resource": table},
        {"type": "resource_link", "name": "Weather archive", "uri": "https://example.com/archive"},
    ):
        await stage.turn.update({"sessionUpdate": "agent_message_chunk", "content": block})


def _bar_chart() -> bytes:
    """A PNG, made here so that the simulator needs no imaging library."""
    bars, height, blue, clear = (30, 45, 70, 90, 75, 50, 35), 96, b"\x42\x85\xf4\xff", bytes(4)
    rows = (b"".join((blue if height - y <= bar else clear) * 28 + clear * 4 for bar in bars) for y in range(height))
    chunks = (
        b"IHDR" + struct.pack(">2I5B", 32 * len(bars), height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _beep() -> bytes:
    file, rate = io.BytesIO(), 8_000
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, rate, 0, "NONE", ""))
        sound.writeframes(bytes(128 + round(30 * math.sin(math.tau * 440 * n / rate)) for n in range(rate // 4)))
    return file.getvalue()
