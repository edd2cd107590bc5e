"""A hash of all the data in a frame, a series or an array, which is the same in every process."""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from ..model.turn import Turn
from .kinds import DATA, is_a, is_lazy
from .reprs import safe_repr

_CHUNK = 65_536
_PLAIN = frozenset({str, bytes, int, float, bool, type(None)})
_REPR_CHARS = 10_000


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256(repr(tuple(value.shape)).encode())
    for chunk in _chunks(value):
        digest.update(_hash_objects(chunk) if isinstance(chunk, list) else chunk)
    return digest.hexdigest()


def _chunks(value: Any) -> Iterator[bytes | list[Any]]:
    """The data in pieces, so that memory stays bounded."""
    if is_a(value, "numpy.ndarray"):
        yield from _array_chunks(value)
    elif is_a(value, "polars.DataFrame", "polars.Series"):
        for column in value.get_columns() if is_a(value, "polars.DataFrame") else [value]:
            yield [column.name, str(column.dtype)]
            # Python's datetimes would drop nanoseconds.
            exact = column.to_physical() if column.dtype.is_temporal() else column
            yield from (exact[part].to_list() for part in _slices(len(exact)))
    elif is_a(value, "pandas.Index"):
        yield list(value.names)
        for level in range(value.nlevels):
            yield from _pandas_chunks(value.get_level_values(level))
    else:
        frame = value.to_frame() if value.ndim == 1 else value
        yield from _chunks(frame.index)
        yield from _chunks(frame.columns)
        for _, column in frame.items():
            yield from _pandas_chunks(column)


def _pandas_chunks(column: Any) -> Iterator[bytes | list[Any]]:
    pandas = sys.modules["pandas"]
    yield ["object" if str(column.dtype) == "str" else str(column.dtype)]  # pandas 3 gave text a type of its own.
    if getattr(column.dtype, "ordered", False):
        yield column.dtype.categories.tolist()
    for part in _slices(len(column)):
        chunk = column[part] if is_a(column, "pandas.Index") else column.iloc[part]
        # pandas hashes objects by their text, so that 1 and "1" would be alike.
        if column.dtype.kind == "f" and column.dtype.itemsize > 8:
            yield list(map(str, chunk.to_numpy()))  # A long double's padding holds anything.
        elif column.dtype.kind in "biufmM":
            yield pandas.util.hash_pandas_object(chunk, index=False).to_numpy().tobytes()
        else:
            yield chunk.tolist()


def _array_chunks(array: Any) -> Iterator[bytes | list[Any]]:
    numpy = sys.modules["numpy"]
    if is_a(array, "numpy.ma.MaskedArray"):
        yield from _array_chunks(numpy.ma.getmaskarray(array))
    array = numpy.asarray(array)
    yield [str(array.dtype)]
    # Field by field, since the padding between fields holds anything.
    for field in array.dtype.names or ():
        yield from _array_chunks(array[field])
    for part in () if array.dtype.names else _slices(array.size):
        yield array.flat[part].tolist() if array.dtype.kind in "OT" else array.flat[part].tobytes()


def _slices(size: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, size, _CHUNK))


def _hash_objects(objects: list[Any]) -> bytes:
    digest = hashlib.sha256()
    kind = pickle.Pickler if _PLAIN.issuperset(map(type, objects)) else _StablePickler
    pickler = kind(SimpleNamespace(write=digest.update), protocol=4)
    # Without the memo, equal values give equal bytes whether or not they are the same object.
    pickler.fast = True
    try:
        pickler.dump(objects)
    except Exception:
        if len(objects) == 1:
            return hashlib.sha256(ascii(safe_repr(objects[0], "", _REPR_CHARS)).encode()).digest()
        return b"".join(_hash_objects([entry]) for entry in objects)
    return digest.digest()


class _StablePickler(pickle.Pickler):
    """Stands in for the values whose pickles vary, or that pickling would evaluate."""

    def persistent_id(self, value: Any) -> str | None:
        if type(value) in _PLAIN:
            return None
        if is_a(value, set, frozenset):
            return b"".join(sorted(_hash_objects([item]) for item in value)).hex()
        if is_a(value, *DATA):
            return fingerprint(value)
        if is_a(value, Turn):
            return str(value.masked_text)
        return type(value).__name__ if is_lazy(value) else None
