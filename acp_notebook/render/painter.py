"""The one renderer of a turn, for the live view and the saved output alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.items import Compaction, Item, Message, Subagent, ToolCall
from ..model.masking import Masker
from ..model.turn import Turn
from . import Bundle, paging
from .items import footer, header, is_asking, nested, render_item
from .lens import Lens
from .markup import Block
from .prose import Prose
from .style import stylesheet_for, transcript

_WARM_UP = """
```python
@cache
def f(x: int = 1) -> str:
    '''a'''
    import os
    from re import sub
    class A: pass  # b
    return f"{x!r:>{x}} \\n" + 'c' + r"d" + f'{x}' + b"e"
```
```bash
for x in $(ls "$HOME" ${y}); do echo 'a'; done
```
```js
const f = (x) => `${x}` + /a/;
```
$x^2$
"""


class Slot(NamedTuple):
    """A part of the live view. A new one goes last in the slot named `within`, or last of all."""

    key: str
    within: str
    html: str


@dataclass(slots=True)
class _Painted:
    prose: Prose = field(default_factory=Prose)
    inputs: tuple[object, ...] = ()
    block: Block = field(default_factory=Block)


def _growth(item: Item) -> int:
    """The size of what changes in an item without replacing it."""
    match item:
        case Message(body=text) | ToolCall(terminal=text) | Compaction(summary=text):
            return len(text)
    return 0


class Painter:
    """Keeps what it has rendered, and renders an item again only once it has changed. For one thread at a time."""

    def __init__(self, turn: Turn, masker: Masker) -> None:
        self.turn = turn
        self._masker = masker
        self._painted: dict[str, _Painted] = {}
        self._touched: dict[str, None] = {}

    def touch(self, item_id: str) -> None:
        self._touched[item_id] = None

    def slots(self, *, everything: bool = False) -> Iterator[Slot]:
        """The live view of the items that were touched since the last call, or of all."""
        touched, self._touched = self._touched, {}
        lens = Lens(self._masker)
        yield Slot("header", "", header(self.turn, lens).html)
        for item in [self.turn.items[key] for key in (self.turn.items if everything else touched)]:
            block = self._paint(item, Lens.for_approval(self._masker) if is_asking(item) else lens)
            parent, key = self._parent(item), f"#{item.id}"
            yield Slot(key, parent and f"#{parent}", block.html)
            yield from (Slot(f"{index}{key}", key, image.html) for index, image in enumerate(block.images))

    def blocks(self, *, full: bool = False) -> list[tuple[Item | None, Block]]:
        """The static transcript in reading order: a subagent's items follow it."""
        lens = Lens(self._masker, full)
        families: dict[str, list[Item]] = {}
        for item in list(self.turn.items.values()):
            families.setdefault(self._parent(item) or item.id, []).append(item)
        painted = [(item, self._paint(item, lens)) for family in families.values() for item in family]
        return [(None, header(self.turn, lens)), *painted, (None, footer(self.turn, lens))]

    def whole(self, *, full: bool = False) -> Block:
        """The transcript without its stylesheet, and with its images embedded."""
        return paging.embedded([block for _, block in self.blocks(full=full)])

    def outputs(self, full: bool = False, embed_images: bool = False) -> list[Bundle]:
        """The static transcript. With `embed_images` it is exactly one bundle; `full` cuts nothing."""
        pages = [self.whole(full=full)] if embed_images else paging.pages([b for _, b in self.blocks(full=full)])
        style = stylesheet_for("".join(page.html for page in pages))
        bundles = []
        for page in pages:
            if page.html or not page.images:
                bundles.append({"text/html": style + transcript(page.html), "text/plain": page.text})
                style = ""
            bundles += [{image.mime_type: image.data, "text/plain": "[image]"} for image in page.images]
        return bundles

    def _parent(self, item: Item) -> str:
        parent = self.turn.items.get(item.parent)
        return item.parent if isinstance(parent, Subagent) and not parent.parent else ""

    def _paint(self, item: Item, lens: Lens) -> Block:
        painted = self._painted.get(item.id) or self._painted.setdefault(item.id, _Painted())
        inputs = (item, _growth(item), lens, self._masker.secrets)
        if inputs != painted.inputs:
            block = render_item(item, lens, painted.prose)
            painted.inputs, painted.block = inputs, nested(block) if self._parent(item) else block
        return painted.block


def warm() -> None:
    """Pay for the imports and the patterns that most answers need, ahead of the first one."""
    stylesheet_for(Prose().render(_WARM_UP))
