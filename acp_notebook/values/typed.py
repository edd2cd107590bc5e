"""Answers as Python values."""

import json
import sys
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..model.errors import UsageError
from ..model.json import Json
from ..model.text import shorten
from .fences import split_fences

_REPORTED_ERRORS = 10
_AGAIN = "Answer again, and end with one fenced json block that holds the whole value."


class AnswerType:
    """A type that the agent's answer must have: anything that pydantic validates, or `pandas.DataFrame`."""

    def __init__(self, annotation: Any) -> None:
        frame = getattr(sys.modules.get("pandas"), "DataFrame", ())
        self._frame = annotation if isinstance(annotation, type) and issubclass(annotation, frame) else None
        try:
            # pydantic would read a dict as a schema of its own, and a string as a name in this module.
            if isinstance(annotation, dict | str):
                raise TypeError("it is a value, not a type")
            self._adapter: TypeAdapter[Any] = TypeAdapter(list[Json] if self._frame else annotation)
            self.schema: Json = self._adapter.json_schema()
            schema_text = json.dumps(self.schema, ensure_ascii=False)
        except Exception as error:
            cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            raise UsageError(
                f"Cannot ask for an answer of type {shorten(repr(annotation), 200)}: {shorten(cause, 300)}. "
                "Use a type such as int, list[str], a Literal, a dataclass, a pydantic model or pandas.DataFrame."
            ) from None
        rows = " It is a table: give one object for each row, all with the same keys." if self._frame else ""
        self.instructions = (
            "End your answer with one fenced json block, which a program will read. "
            f"It must hold a value that fits this JSON Schema, not the schema itself.{rows}\n\n"
            f"```json\n{schema_text}\n```"
        )

    def parse(self, answer_text: str) -> Any:
        """The value in the last fenced JSON block. A ValueError's message is written for the agent."""
        last = dict(split_fences(answer_text))
        block = last.get("json", last.get(""))
        if block is None:
            raise ValueError(f"Your answer has no fenced json block. {_AGAIN}")
        try:
            value = self._adapter.validate_json(block)
        except ValidationError as error:
            raise ValueError(f"Your last json block is not valid:\n{_problems(error)}\n{_AGAIN}") from None
        return _table(self._frame, value) if self._frame else value


def _table(frame: Any, rows: list[Json]) -> Any:
    for number, row in enumerate(rows):
        if odd := row.keys() ^ rows[0].keys():
            keys = shorten(", ".join(sorted(odd)), 300)
            raise ValueError(f"Rows 0 and {number} do not have the same keys: {keys}. Use null for a gap. {_AGAIN}")
    table = frame(rows)
    for key in table.select_dtypes("float"):
        # Beside a null, pandas makes floats of integers, which would change a long id.
        if any(type(row[key]) is int and abs(row[key]) > 2**53 for row in rows):
            table[key] = frame(rows, columns=[key], dtype=object)[key]
    return table


def _problems(error: ValidationError) -> str:
    lines = [
        shorten(f"- {'.'.join(map(str, problem['loc'])) or 'the value'}: {problem['msg']}", 500)
        for problem in error.errors(include_url=False, include_input=False)[:_REPORTED_ERRORS]
    ]
    if error.error_count() > _REPORTED_ERRORS:
        lines.append(f"- and {error.error_count() - _REPORTED_ERRORS:,} more")
    return "\n".join(lines)
