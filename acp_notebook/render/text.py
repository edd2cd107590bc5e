"""A turn as it streams in a terminal."""

from ..model.events import Event, ItemEvent, PermissionEvent, TextEvent, ToolEvent, TurnEvent
from ..model.items import Item, ToolCall
from ..model.masking import Masker
from .cards import card, decision, kind_of
from .items import ROLE_LABELS, footer, header, nested, render_item
from .lens import Lens, printable, unfinished, visible
from .markup import Block
from .prose import Prose
from .tools import title_of

__all__ = ["TextStream", "approval_text", "visible"]


def approval_text(call: ToolCall, masker: Masker) -> str:
    """All of what the call would do."""
    return card(call, Lens.for_approval(masker)).text


class TextStream:
    def __init__(self, masker: Masker) -> None:
        self._lens = Lens(masker)
        self._speaker = ""
        self._last = "\n"
        # For each message, the end that may be the start of a secret or of the root, and the character before it.
        self._held: dict[str, tuple[str, str]] = {}
        self._said: dict[str, str] = {}

    def feed(self, event: Event) -> str:
        """What to print for the event, with no line end added."""
        text = self._words(event) if isinstance(event, TextEvent) else self._lines(self._describe(event))
        self._last = text[-1:] or self._last
        return text

    def _describe(self, event: Event) -> str:
        lens = self._lens
        match event:
            case TurnEvent(type="turn.started"):
                self._said.clear()
                return header(event.turn, lens).text
            case TurnEvent():
                return footer(event.turn, lens).text
            case PermissionEvent(type="permission.resolved") if not event.item.finished:
                return "" if event.permission.allowed else f"  {decision(event.permission, lens)}"
            case ToolEvent(item=call) if not call.finished:
                running = f"[{kind_of(call)}] {title_of(call, lens)} …"
                return self._once(call, Block(text=running)) if call.status == "in_progress" else ""
            case ToolEvent(type="tool.end") | ItemEvent():
                block = render_item(event.item, lens, Prose())
                return self._once(event.item, Block(text="\n".join([block.text, *["[image]"] * len(block.images)])))
        return ""

    def _once(self, item: Item, block: Block) -> str:
        if self._said.get(item.id) == block.text:
            return ""
        self._said[item.id] = block.text
        return (nested(block) if item.parent else block).text.strip("\n")

    def _lines(self, text: str) -> str:
        if not text:
            return ""
        self._speaker = ""
        return "\n" * (self._last != "\n") + text + "\n"

    def _words(self, event: TextEvent) -> str:
        message, is_over = event.item, event.type.endswith(".completed")
        text = self._release(message.id, "" if is_over else event.text, is_over=is_over)
        if text and self._speaker != message.id:
            label = ROLE_LABELS.get(message.role, "Subagent" * bool(message.parent))
            text = "\n" * (self._last != "\n") + (label and f"[{label}] ") + text
            self._speaker = message.id
        return text + "\n" * (is_over and (text[-1:] or self._last) != "\n")

    def _release(self, message_id: str, delta: str, *, is_over: bool) -> str:
        masker = self._lens.masker
        before, held = self._held.pop(message_id, ("", ""))
        text = held + printable(delta)
        # Whether the root is a whole path depends on the two characters after it.
        end = len(text) - (0 if is_over else unfinished(text, [*masker.secrets, masker.root + ".\0"]))
        if masker.scrub(text[:end]) + masker.scrub(text[end:]) != masker.scrub(text):
            end = 0
        released = before + masker.mask(text[:end])
        if not is_over:
            self._held[message_id] = (released[-1:], text[end:])
        return masker.relative(released)[len(before) :]
