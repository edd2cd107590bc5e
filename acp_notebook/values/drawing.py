"""A hash of what a figure shows. Its pixels would not do: they vary with fonts and library versions."""

import hashlib
import sys
from collections.abc import Iterator
from typing import Any

from .kinds import is_a

_STYLE = ("color", "facecolor", "edgecolor", "linestyle", "linewidth", "marker", "alpha", "sizes")
_NAMED_TICKS = ("matplotlib.ticker.FixedLocator", "matplotlib.category.StrCategoryLocator")


def drawing_fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    if is_a(value, "PIL.Image.Image"):
        digest.update(repr(value.size).encode() + value.convert("RGBA").tobytes())
    else:
        for part in _parts(value.figure.figure):
            digest.update(_as_bytes(part) + b"\0")
    return digest.hexdigest()


def _as_bytes(part: Any) -> bytes:
    numpy = sys.modules["numpy"]
    try:
        if not isinstance(part, str):
            # Single precision, since the last digits of a computed position differ between machines.
            with numpy.errstate(over="ignore"):
                return bytes(numpy.ma.filled(numpy.ma.asarray(part, "float32"), numpy.nan).tobytes())
    except (TypeError, ValueError):
        pass
    return str(part).encode(errors="backslashreplace")


def _parts(artist: Any) -> Iterator[Any]:
    """The data, words and style of everything visible, without the positions that layout decides."""
    if not artist.get_visible() or is_a(artist, "matplotlib.spines.Spine"):
        return
    if is_a(artist, "matplotlib.axis.Axis"):
        yield from (artist.get_label_text(), artist.get_scale(), artist.get_view_interval())
        if is_a(artist.get_major_locator(), *_NAMED_TICKS):
            yield from (label.get_text() for label in artist.get_ticklabels())
    elif is_a(artist, "matplotlib.legend.Legend"):
        yield from (text.get_text() for text in (artist.get_title(), *artist.get_texts()))
    elif is_a(artist, "matplotlib.text.Text"):
        yield artist.get_text()
        if artist.axes and artist in artist.axes.texts:
            yield getattr(artist, "xy", artist.get_unitless_position())
    else:
        yield from _data(artist)
        yield from (getattr(artist, f"get_{name}")() for name in _STYLE if hasattr(artist, f"get_{name}"))
        for child in artist.get_children():
            yield from _parts(child)


def _data(artist: Any) -> Iterator[Any]:
    if is_a(artist, "matplotlib.lines.Line2D"):
        yield artist.get_xydata()
    elif is_a(artist, "matplotlib.table.Cell"):
        yield artist.get_text().get_text()
    elif is_a(artist, "matplotlib.patches.Patch"):
        yield artist.get_patch_transform().transform(artist.get_path().vertices)
    elif is_a(artist, "matplotlib.collections.Collection"):
        yield artist.get_offsets()
        yield from (path.vertices for path in artist.get_paths())
    if hasattr(artist, "get_array") and artist.get_array() is not None:
        yield from (artist.get_array().shape, artist.get_array(), artist.get_cmap().name, artist.get_clim())
