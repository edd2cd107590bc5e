"""A conversation as one document."""

import re
from collections.abc import Iterable
from html import escape

import pyromark

from ..model.items import Message
from ..model.masking import Masker
from ..model.turn import Turn
from .lens import Lens
from .markdown import ends_outside_code
from .markup import is_web_address
from .painter import Painter
from .style import all_rules, transcript

_TABLES = pyromark.Options.ENABLE_TABLES
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_PAGE_RULES = (
    ":root{color-scheme:light dark}body{max-width:52rem;margin:2rem auto;padding:0 1rem;font-family:system-ui}"
    "h1{font-size:1.3rem}.acp-copy{visibility:hidden}"
    ".acp-prompt{margin:2rem 0 .7rem;padding:8px 12px;border-radius:6px;background:#58f2;white-space:pre-wrap}"
)


def to_html(turns: Iterable[Turn], masker: Masker, title: str) -> str:
    """A page that needs no other file, and runs no script."""
    lens = Lens(masker)
    body = "\n".join(
        transcript(
            f'<div class="acp-prompt">{escape(lens.whole(turn.prompt))}</div>'
            + Painter(turn, masker).whole(full=True).html,
            can_copy=False,
        )
        for turn in turns
    )
    title = escape(lens.whole(title))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{title}</title><style>{all_rules()}{_PAGE_RULES}</style></head>\n"
        f"<body><main><h1>{title}</h1>\n{body}\n</main></body></html>\n"
    )


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _hazards(source: str) -> set[int]:
    """Where raw HTML, images and links to anywhere but the web have their opening bracket, in bytes."""
    places = set()
    for event, span in pyromark.events_with_range(source, options=_TABLES):
        match event:
            case {"Html": str(html)} | {"InlineHtml": str(html)} if html.lstrip().startswith("<"):
                places.add(span["start"] + len(html) - len(html.lstrip()))
            case {"Start": {"Image": _}}:
                places.add(span["start"] + 1)
            case {"Start": {"Link": {"dest_url": str(address)}}} if not is_web_address(address):
                places.add(span["start"])
    return places


def _inert(source: str) -> str:
    """Markdown that loads and runs nothing in a viewer, and leaves what follows it alone."""
    text = source
    # An escape can uncover more, such as the Markdown inside a block of HTML.
    for _ in range(5):
        places = sorted(_hazards(text))
        if not places:
            # A link definition or an open fence would reach into other messages, and an indent would join one.
            reaches = pyromark.reference_definitions(text, options=_TABLES) or not ends_outside_code(text + "\n\n")
            return _fenced(source) if reaches or text[:1].isspace() else text
        data = text.encode()
        text = b"\\".join(data[a:b] for a, b in zip([0, *places], [*places, len(data)], strict=True)).decode()
    return _fenced(source)


def to_markdown(turns: Iterable[Turn], masker: Masker, title: str) -> str:
    lens = Lens(masker, full=True)
    parts = [_inert(f"# {lens.line(title)}")]
    for turn in turns:
        parts += ["## Prompt", _inert(lens.whole(turn.prompt).strip()), "## Answer"]
        for item, block in Painter(turn, masker).blocks(full=True):
            is_answer = isinstance(item, Message) and item.role == "agent" and not item.parent
            if block.text:
                parts.append(_inert(block.text) if is_answer else _fenced(block.text))
            parts += [f"![Image](data:{image.mime_type};base64,{image.data})" for image in block.images]
    return "\n\n".join(filter(None, parts)) + "\n"
