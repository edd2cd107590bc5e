"""What an agent is told about a variable, for `@name`, `inspect_variable` and `list_variables`."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ..model import limits
from ..model.attachment import Attachment
from ..model.text import shorten
from ..model.turn import Turn
from .drawing import drawing_fingerprint
from .fingerprint import fingerprint
from .images import IMAGES, as_png
from .kinds import DATA, TABLES, is_a, outline
from .reprs import clipped, safe_repr, without_addresses
from .tables import describe_array, describe_table

LISTED_VARIABLES = 300

_REPR_CHARS = 8_000
_CODE = (FunctionType, MethodType, type, "functools._lru_cache_wrapper")


def describe(name: str, value: object) -> Attachment:
    """A bounded description, or a PNG for a figure or a picture. It leaves the value as it was."""
    label = f"{name} ({type(value).__name__})"
    try:
        if is_a(value, *IMAGES):
            drawing = cache(partial(drawing_fingerprint, value))
            return Attachment(label=label, content=as_png(value), mime_type="image/png", fingerprint=drawing)
        details = _details(name, value)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in polars is no Exception.
        details = f"It could not be shown: {safe_repr(error, '', 300)}"
    return Attachment(
        label=label,
        content=shorten(f"{_heading(name, value)}\n{details}", limits.MODEL_TEXT_CHARS),
        fingerprint=cache(partial(fingerprint, value)) if is_a(value, *DATA) else None,
    )


def list_variables(namespace: Mapping[str, object]) -> str:
    """One line for each variable, with its type and shape and never its value."""
    variables = {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("_") and not is_a(value, ModuleType)
    }
    lines = [_heading(name, variables[name]) for name in sorted(variables)[:LISTED_VARIABLES]]
    if len(variables) > LISTED_VARIABLES:
        lines.append(f"… {len(variables) - LISTED_VARIABLES:,} more")
    return "\n".join(lines) or "There are no variables."


def _heading(name: str, value: object) -> str:
    library = next((f"{kind.partition('.')[0]} " for kind in DATA if is_a(value, kind)), "")
    try:
        return f"{name}: {library}{outline(value)}"
    except Exception:
        return f"{name}: {type(value).__name__}"


def _details(name: str, value: Any) -> str:
    if is_a(value, *TABLES):
        return describe_table(name, value)
    if is_a(value, "numpy.ndarray"):
        return describe_array(name, value)
    if is_a(value, Turn):
        return clipped(value.masked_text, limits.MODEL_TEXT_CHARS)
    if is_a(value, *_CODE):
        return clipped(_source(name, value), _REPR_CHARS, code=True)
    return safe_repr(value, name, _REPR_CHARS)


def _source(name: str, value: Any) -> str:
    """Python cannot find the source of a class from a notebook cell, but it can find that of its methods."""
    with suppress(OSError, TypeError):
        return inspect.getsource(value).rstrip()
    parts = [f"{name}{_signature(value)}", inspect.cleandoc(value.__doc__ or "")]
    for member in vars(value).values() if is_a(value, type) else ():
        if is_a(member, FunctionType) and member.__module__ == value.__module__:
            with suppress(OSError):
                parts.append(inspect.getsource(member).rstrip())
    return without_addresses("\n".join(filter(None, parts)))


def _signature(value: Any) -> str:
    try:
        return str(inspect.signature(value))
    except (ValueError, TypeError):
        return "(…)"
