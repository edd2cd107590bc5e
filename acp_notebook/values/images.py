"""Figures and pictures as PNG."""

import io
from typing import Any

from .kinds import is_a

LONGEST_SIDE = 1568
"""In pixels. Models scale down anything larger."""

IMAGES = ("matplotlib.figure.FigureBase", "matplotlib.axes.Axes", "PIL.Image.Image")


def as_png(value: Any) -> bytes:
    buffer = io.BytesIO()
    if is_a(value, "PIL.Image.Image"):
        copy = value.convert("RGBA" if "A" in value.mode or "transparency" in value.info else "RGB")
        copy.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        copy.save(buffer, format="PNG")
    else:
        # Axes belong to a figure or to a subfigure, whose own `figure` is the whole one.
        figure = value.figure.figure
        dpi = min(100, LONGEST_SIDE / max(figure.get_size_inches()))
        figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight", metadata={"Software": None})
    return buffer.getvalue()
