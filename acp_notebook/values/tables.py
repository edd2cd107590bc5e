"""Descriptions of pandas, polars and NumPy data, whose cost does not grow with the number of rows."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from .kinds import is_a
from .reprs import inner_name, safe_repr

EXACT_ROWS = 100_000
"""Past this many, missing values are counted in a sample."""
COLUMNS = 60

_RUNS, _RUN_ROWS = 20, 499
_EDGE_ROWS = 5
_SAMPLE_COLUMNS = 20
_CELL_CHARS = 60
_ARRAY_CHARS = 4_000


def describe_table(name: str, table: Any) -> str:
    """For a frame or a series."""
    frame = table.to_frame() if len(table.shape) == 1 else table
    rows, width = frame.shape
    labels, shown = list(frame.columns[:COLUMNS]), range(min(width, COLUMNS))
    index = None
    if is_a(frame, "polars.DataFrame"):
        columns = [frame.to_series(position) for position in shown]
        missing = [f"{column.null_count():,} missing" for column in columns]
        note = ""
    else:
        columns, index = [frame.iloc[:, position].array for position in shown], frame.index
        missing = [_missing(column, rows, sys.modules["pandas"].isna) for column in columns]
        note = _sampling_note(rows, "rows")
    lines = [f"Columns{note}:"]
    lines += [
        f"  {_cell(label, '')}: {str(column.dtype)[:200]}, {count}"
        for label, column, count in zip(labels, columns, missing, strict=True)
    ]
    if width > COLUMNS:
        lines.append(f"  … {width - COLUMNS:,} more")
    if rows and width:
        lines.append(f"Sample{f' of the first {_SAMPLE_COLUMNS} columns' * (width > _SAMPLE_COLUMNS)}:")
        lines += _sample(name, labels[:_SAMPLE_COLUMNS], columns[:_SAMPLE_COLUMNS], index, rows)
    return "\n".join(lines)


def describe_array(name: str, array: Any) -> str:
    numpy = sys.modules["numpy"]
    masked = is_a(array, "numpy.ma.MaskedArray")
    array = array if masked else numpy.asarray(array)
    line = f"dtype {array.dtype}"
    if (masked and not array.dtype.names) or array.dtype.kind in "fcmM":
        find = numpy.ma.getmaskarray if masked else numpy.isnan
        line += f", {_missing(array.flat, array.size, find)}{_sampling_note(array.size, 'values')}"
    if array.dtype.kind in "biufcmM" and array.ndim <= 3 and not masked:
        options = {"max_line_width": 120, "precision": 8, "threshold": 200, "edgeitems": 3}
        return f"{line}\n{numpy.array2string(array, separator=', ', **options)}"
    first = [array.flat[position] for position in range(min(array.size, 2 * _EDGE_ROWS))]
    return f"{line}\nFirst values: {safe_repr(first, name, _ARRAY_CHARS)}"


def _missing(values: Any, size: int, find: Callable[[Any], Any]) -> str:
    if size <= EXACT_ROWS:
        return f"{int(find(values[:]).sum()):,} missing"
    # Runs of neighbours, since a slice copies nothing and a fixed stride can fall in step with the data.
    starts = (run * (size - _RUN_ROWS) // (_RUNS - 1) for run in range(_RUNS))
    count = sum(int(find(values[start : start + _RUN_ROWS]).sum()) for start in starts)
    return f"about {100 * count / (_RUNS * _RUN_ROWS):.3g}% missing" if count else "none missing in the sample"


def _sampling_note(size: int, unit: str) -> str:
    return f" (missing values estimated from a sample of {_RUNS * _RUN_ROWS:,} {unit})" * (size > EXACT_ROWS)


def _sample(name: str, labels: Sequence[object], columns: Sequence[Any], index: Any, rows: int) -> list[str]:
    """The first and last rows. A cell is masked by the name of its column, its row or its variable."""
    index_names = [] if index is None else [str(level) for level in index.names if level is not None]
    index_name = " ".join(index_names)
    lines = [" | ".join([index_name or "row", *(_cell(label, "") for label in labels)])]
    for row in sorted({*range(rows)[:_EDGE_ROWS], *range(rows)[-_EDGE_ROWS:]}):
        if row == rows - _EDGE_ROWS > _EDGE_ROWS:
            lines.append("…")
        key = row if index is None else index[row]
        names = (inner_name(str(label), inner_name(key, name)) for label in labels)
        cells = (_cell_at(column, row, cell_name) for column, cell_name in zip(columns, names, strict=True))
        lines.append(" | ".join([_cell(key, index_name), *cells]))
    return [f"  {line}" for line in lines]


def _cell_at(column: Any, row: int, name: str) -> str:
    """polars holds dates that Python cannot, and raises or panics when it is asked for one."""
    try:
        return _cell(column[row], name)
    except KeyboardInterrupt:
        raise
    except BaseException:
        return "<out of Python's range>"


def _cell(value: object, name: str) -> str:
    return safe_repr(value, name, _CELL_CHARS)
