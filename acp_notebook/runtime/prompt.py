"""What the agent is sent for a turn: context, the user's words and attachments, in forms that it accepts."""

import base64
from collections.abc import Sequence
from urllib.parse import quote

from ..model import limits
from ..model.attachment import Attachment
from ..model.errors import UsageError
from ..model.items import Item, Message, Notice, ToolCall
from ..model.json import Json, as_text, dig
from ..model.masking import Masker
from ..model.text import encodable, shorten
from ..model.turn import Turn
from .wire.link import Link

UNDONE = "The user undid this turn's file edits."
_ITEM_CHARS = 2_000


def text_block(text: str) -> Json:
    return {"type": "text", "text": encodable(text)}


def attachment_blocks(
    attachment: Attachment, link: Link, masker: Masker, *, remote: bool, resources: bool = True
) -> list[Json]:
    label, content, mime_type = attachment.label, attachment.content, attachment.mime_type
    uri = attachment.path.as_uri() if attachment.path else f"notebook:{quote(label)}"
    embeds = resources and link.supports("promptCapabilities", "embeddedContext")
    if isinstance(content, str):
        text = masker.mask(content)
        if embeds and attachment.path:
            return [{"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "text": text}}]
        return [text_block(f"\n\nAttached, {label}:\n{text}")]
    data, kind = base64.b64encode(content).decode(), mime_type.partition("/")[0]
    if kind in ("image", "audio") and link.supports("promptCapabilities", kind):
        return [text_block(f"\n\nAttached, {label}:"), {"type": kind, "mimeType": mime_type, "data": data}]
    if attachment.path and not remote and not resources:
        return [text_block(f"\n\nAttached, {label}: the {mime_type} file at {attachment.path}")]
    if attachment.path and not remote:
        # Agents drop embedded bytes that their model cannot read, but can open a path with their tools.
        return [{"type": "resource_link", "uri": uri, "name": label, "mimeType": mime_type, "size": len(content)}]
    if embeds and attachment.path:
        return [{"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "blob": data}}]
    raise UsageError(f"{link.name} does not accept {mime_type}, so {label} cannot be attached. Remove the mention.")


def _retell_item(item: Item) -> str:
    if isinstance(item, Message) and item.role == "agent" and not item.parent:
        return f"Assistant: {item.body}"
    if isinstance(item, Notice) and item.title == UNDONE:
        return f"[{UNDONE} {item.description}]"
    if isinstance(item, ToolCall):
        code = as_text(dig(item.raw_input, "code")) if item.in_kernel else ""
        details = (shorten(part, _ITEM_CHARS) for part in (code, item.output) if part)
        return "\n".join([f"[Tool call, {item.status}: {shorten(item.title, 200)}]", *details])
    return ""


def retell(turns: Sequence[Turn], masker: Masker) -> str:
    """Turns that the agent has not seen, newest kept, as text that goes before the prompt."""
    told: list[str] = []
    room = limits.SEED_CHARS
    for turn in reversed(turns):
        attached = f" (attached: {', '.join(turn.attachments)})" if turn.attachments else ""
        parts = [f"User: {turn.prompt}{attached}", *filter(None, map(_retell_item, turn.items.values()))]
        text = shorten(masker.mask("\n\n".join(parts)), limits.SEED_CHARS // 2)
        if (room := room - len(text)) < 0:
            told.append(f"({len(turns) - len(told)} earlier turns are left out.)")
            break
        told.append(text)
    history = "\n\n".join(reversed(told))
    return (
        "This conversation began earlier. What follows is a record of it, for context only; do not repeat its "
        f"actions.\n<earlier_conversation>\n{history}\n</earlier_conversation>\n\n"
    )
