"""Builds and reads ACP content blocks, and the Markdown in them."""

import base64
import re

from ..model.json import Json


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def text_content(text: str) -> Json:
    """Text as an entry of a tool call's content."""
    return {"type": "content", "content": text_block(text)}


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, text.removesuffix("\n"), fence])


def texts(blocks: list[Json]) -> list[str]:
    return [block["text"] for block in blocks if block["type"] == "text"]


def describe(block: Json) -> str:
    """One block as text: its type, then its address, its media type and its words or size."""
    body = block.get("resource", block)
    data = body.get("data") or body.get("blob")
    size = data and f"{len(base64.b64decode(data))} bytes"
    return f"{block['type']}: " + " ".join(
        filter(None, [body.get("uri"), body.get("mimeType"), body.get("text"), size])
    )


def count_tokens(characters: int) -> int:
    return -(-characters // 4)


def prompt_tokens(blocks: list[Json]) -> int:
    """Addresses do not count, so the figure is the same in any directory. Whatever has no text counts 100."""
    bodies = (block.get("resource", block) for block in blocks)
    return sum(count_tokens(len(body["text"])) if "text" in body else 100 for body in bodies)
