"""A transcript as a cell's outputs: images are outputs of their own, and long HTML is spread over several.

A page builds each output in one go, so small ones keep it responsive. But JupyterLab hides a cell's outputs after the
50th, which would hide the end of the answer. So pages grow with the transcript, and later images are embedded.
"""

from collections.abc import Iterator

from .items import MESSAGE
from .markup import Block
from .prose import SECTION

PAGE_CHARS = 48_000
_MOST_LONG_PAGES = 12
_MOST_IMAGE_OUTPUTS = 32


def embedded(blocks: list[Block]) -> Block:
    """The blocks as one, with their images in its HTML."""
    html = [block.html + "".join(image.html for image in block.images) for block in blocks]
    text = [text for block in blocks for text in (block.text, *["[image]"] * len(block.images))]
    return Block("".join(html), "\n\n".join(filter(None, text)))


def pages(blocks: list[Block]) -> list[Block]:
    size = max(PAGE_CHARS, sum(map(_size, blocks)) // _MOST_LONG_PAGES)
    done: list[Block] = []
    page: list[Block] = []
    filled, room = 0, _MOST_IMAGE_OUTPUTS
    for block in (part for whole in blocks for part in _parts(whole, size)):
        if filled >= size and block.html:
            done.append(embedded(page))
            page, filled = [], 0
        filled += _size(block)
        if block.images and (room := room - len(block.images) - 1) >= 0:
            before = embedded([*page, Block(block.html, block.text)])
            done.append(Block(before.html, before.text, block.images))
            page, filled = [], 0
        else:
            page.append(block)
    last = embedded(page)
    return [*done, last] if last.html or not done else done


def _size(block: Block) -> int:
    return len(block.html) + sum(len(image.data) for image in block.images)


def _parts(block: Block, size: int) -> Iterator[Block]:
    """A long answer, cut between its sections. Its text stays whole, with the first part."""
    html, text, start = block.html, block.text, len(MESSAGE)
    if html.startswith(MESSAGE):
        while (end := html.find(SECTION, start + size)) > 0:
            yield Block(f"{MESSAGE}{html[start:end]}</div>", text)
            text, start = "", end
        html = MESSAGE + html[start:]
    yield Block(html, text, block.images)
