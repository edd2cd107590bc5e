"""Changes to the live view as numbered messages, each holding only what the page lacks."""

from ..model.json import Json
from ..render.painter import Painter


def _shared_length(old: str, new: str) -> int:
    """How much two strings share at their start, found by halving so that the comparing is done in C."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if new.startswith(old[low:middle], low) else (low, middle - 1)
    return low


class Frames:
    """A patch is `[slot, the slot that it is within, how much of its HTML to keep, the HTML that follows]`."""

    def __init__(self, painter: Painter) -> None:
        self._painter = painter
        self._sent: dict[str, str] = {}
        self._number = 0

    def next(self, *, snapshot: bool = False) -> Json:
        if snapshot:
            self._sent.clear()
        patches = []
        for key, within, html in self._painter.slots(everything=snapshot):
            old = self._sent.get(key)
            if html != old:
                kept = _shared_length(old or "", html)
                # JavaScript counts in UTF-16 units.
                units = kept if html.isascii() else len(html[:kept].encode("utf-16-le", "surrogatepass")) // 2
                patches.append([key, within, units, html[kept:]])
                self._sent[key] = html
        self._number += 1
        return {"number": self._number, "snapshot": snapshot, "patches": patches}
