"""Typed answers: finds a JSON Schema in a prompt and makes a small value that satisfies it."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from ..model.errors import UsageError
from ..model.json import Json, as_object, dig

_FENCED_OBJECT = re.compile(r"^```+[^\n`]*\n\s*(\{[^\n]*\n(?:(?!```)[^\n]*\n)*)```", re.MULTILINE)
_KEYWORDS = frozenset({"$schema", "$ref", "type", "properties", "enum", "const", "anyOf", "oneOf", "allOf"})
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "PT0S",
    "email": "user@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "path": ".",
}


def find_schema(text: str) -> Json | None:
    """The last fenced block that reads as a JSON Schema."""
    for block in reversed(_FENCED_OBJECT.findall(text)):
        with suppress(ValueError):
            schema: Json = json.loads(block)
            if not schema or _KEYWORDS & schema.keys():
                return schema
    return None


def minimal_instance(schema: Json) -> Any:
    return _instance(schema, schema, ())


def _instance(node: object, root: Json, references: tuple[str, ...]) -> Any:
    """`references` are those being expanded: to meet one again is to go round in a circle."""

    def nested(inner: object) -> Any:
        return _instance(inner, root, references)

    schema = as_object(node)
    if reference := schema.get("$ref"):
        if reference in references:
            raise UsageError(f"No finite value fits the schema, since {reference} must contain itself.")
        return _instance(dig(root, *reference.split("/")[1:]), root, (*references, reference))
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return schema["enum"][0]
    if branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for branch in branches[:-1]:
            with suppress(UsageError):
                return nested(branch)
        return nested(branches[-1])
    kind = schema.get("type", "object" if "properties" in schema else "null")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: nested(dig(schema, "properties", name)) for name in schema.get("required", ())}
        case "array":
            first = schema.get("prefixItems", [])
            return [nested(item) for item in first + [schema.get("items")] * (schema.get("minItems", 0) - len(first))]
        case "string":
            return _FORMATS.get(schema.get("format", ""), "x" * schema.get("minLength", 0))
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return False
    return None


def _number(schema: Json) -> float:
    """The allowed whole multiple nearest to zero, or the middle of a range that holds none."""
    step = schema.get("multipleOf", 1)
    least, above = schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf)
    most, below = schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf)
    low: float = max(least, above)
    high: float = min(most, below)
    nearest = int(min(max(0, low), high) / step)
    candidates = (count * step for count in (nearest, nearest + 1, nearest - 1))
    return next((n for n in candidates if least <= n <= most and above < n < below), (low + high) / 2)
