"""Small pieces of HTML that the other modules share."""

import re
from dataclasses import dataclass
from html import escape

# An untrusted notebook drops our stylesheet, and any inline style that names a theme variable. These suit any theme.
RULE = "1px solid rgba(128,128,128,0.3)"
MUTED = 'class="acp-muted" style="opacity:0.75"'

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Image:
    mime_type: str
    data: str

    @property
    def html(self) -> str:
        return f'<img class="acp-image" alt="Image from the agent" src="data:{self.mime_type};base64,{self.data}"/>'


@dataclass(frozen=True, slots=True)
class Block:
    """Something to show, in both forms. Its `images` follow it, since a notebook saves them as separate outputs."""

    html: str = ""
    text: str = ""
    images: tuple[Image, ...] = ()


def join(blocks: list[Block]) -> Block:
    return Block(
        "".join(block.html for block in blocks),
        "\n".join(block.text for block in blocks if block.text),
        tuple(image for block in blocks for image in block.images),
    )


def muted(text: str) -> Block:
    return Block(f"<div {MUTED}>{escape(text)}</div>", text) if text else Block()


def is_web_address(address: str) -> bool:
    return _WEB_ADDRESS.fullmatch(address) is not None


def open_link(address: str) -> str:
    """The opening tag of a link. One that leads anywhere but the web or a mail client only names its target."""
    if is_web_address(address) or address.startswith("mailto:"):
        return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">'
    return f'<a title="{escape(address)}">'


def fold(kind: str, summary: str, body: str, *, is_open: bool, style: str = "") -> str:
    """A collapsible block, from HTML."""
    attributes = (f' style="{style}"' if style else "") + " open" * is_open
    return f'<details class="{kind}"{attributes}><summary>{summary}</summary>{body}</details>'
