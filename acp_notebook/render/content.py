"""ACP's content blocks, as they appear in tool calls and between messages."""

import re
from html import escape, unescape

from ..model.json import Json, as_object, as_text
from ..model.text import Text
from .lens import SHOWN_CHARS, Lens
from .markup import Block, Image, join, muted, open_link
from .terminal import printed

_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_BITMAPS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_AUDIO = re.compile(r"audio/[a-z0-9.+-]+")
_FENCED = re.compile(r"(`{3,})[\w+-]*\n(.*)\n\1\n?", re.DOTALL)
_TABLE_TAGS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"}
_SHOWN_TABLE_CHARS = 10 * SHOWN_CHARS


def text_block(text: str, lens: Lens) -> Block:
    """Tool output is text, but some agents fence it for clients that would read it as Markdown."""
    fenced = None if lens.exact else _FENCED.fullmatch(text)
    return printed(Text(fenced[2] if fenced else text), lens)


def _compact(html: str) -> str:
    return re.sub(r"\s+", " ", html).replace("> <", "><").strip()


def _rows(html: str) -> str:
    rows = [re.sub("<[^>]*>", "", re.sub("</t[dh]>", "\t", row)).rstrip() for row in html.split("</tr>")]
    return unescape("\n".join(rows).rstrip())


def html_text(source: str) -> str:
    """The words of some HTML, with a line for each row of a table."""
    import nh3

    return _rows(_compact(nh3.clean(source, tags=_TABLE_TAGS, attributes={})))


def _table(source: str, lens: Lens) -> Block:
    import nh3

    source = lens.whole(source)
    is_cut = not lens.full and len(source) > _SHOWN_TABLE_CHARS
    html = nh3.clean(
        source[:_SHOWN_TABLE_CHARS] if is_cut else source,
        tags=_TABLE_TAGS,
        attributes={"*": {"colspan", "rowspan"}},
        set_tag_attribute_values={"table": {"tabindex": "0"}},
        attribute_filter=lambda _tag, _name, value: value if value.isdecimal() else None,
    )
    html = lens.whole(_compact(html))
    table = Block(f'<div class="acp-table">{html}</div>', _rows(html))
    return join([table, muted("… the rest of the table is cut" * is_cut)])


def _binary(mime_type: str, data: str, lens: Lens) -> Block:
    data = data.replace("\n", "")
    if len(data) % 4 == 0 and _BASE64.fullmatch(data):
        if mime_type in _BITMAPS:
            return Block(images=(Image(mime_type, data),))
        if mime_type == "image/svg+xml":
            # As an output of its own it could run script. Inside `<img>` it cannot.
            return Block(Image(mime_type, data).html, "[image]")
        if _AUDIO.fullmatch(mime_type):
            return Block(f'<audio controls src="data:{mime_type};base64,{data}"></audio>', "[audio]")
    return muted(f"[{lens.line(mime_type) or 'data'} that cannot be shown]")


def _resource(resource: Json, lens: Lens) -> Block:
    mime_type, text = as_text(resource.get("mimeType")), resource.get("text")
    if mime_type == "text/html" and isinstance(text, str) and "<table" in text and not lens.exact:
        return _table(text, lens)
    body = text_block(text, lens) if isinstance(text, str) else _binary(mime_type, as_text(resource.get("blob")), lens)
    return join([muted(_location(resource, lens)), body])


def _location(block: Json, lens: Lens) -> str:
    return lens.cut(as_text(block.get("uri")).removeprefix("file://"))


def _link(block: Json, lens: Lens) -> Block:
    address = _location(block, lens)
    name = lens.line(as_text(block.get("title")) or as_text(block.get("name"))) or address
    link = Block(f"<div>{open_link(address)}{escape(name)}</a></div>", f"{name} <{address}>")
    return join([link, muted(lens.cut(as_text(block.get("description"))))])


def content_block(block: Json, lens: Lens) -> Block:
    match block.get("type"):
        case "text":
            return text_block(as_text(block.get("text")), lens)
        case "image" | "audio":
            return _binary(as_text(block.get("mimeType")), as_text(block.get("data")), lens)
        case "resource":
            return _resource(as_object(block.get("resource")), lens)
        case "resource_link":
            return _link(block, lens)
        case other:
            return muted(f"[{lens.line(as_text(other)) or 'content'} that cannot be shown]")
