"""Which characters a regular expression can start with."""

import re
import string
from importlib import import_module
from typing import Any

COMMON = frozenset(string.ascii_letters + string.digits + string.punctuation + " \t\n")
"""The characters that this module can rule out."""

_DIGITS, _SPACES, _WORD = set(string.digits), set(" \t\n"), set(string.ascii_letters + string.digits + "_")
_CATEGORIES = {
    f"CATEGORY_{prefix}{name}": COMMON - members if prefix else members
    for name, members in {"DIGIT": _DIGITS, "SPACE": _SPACES, "WORD": _WORD}.items()
    for prefix in ("", "NOT_")
}
_EMPTY = ""


def _members(entries: Any) -> set[str]:
    members: set[str] = set()
    is_negated = False
    for operation, value in entries:
        match str(operation):
            case "LITERAL":
                members.add(chr(value))
            case "RANGE":
                members.update(map(chr, range(value[0], min(value[1], 127) + 1)))
            case "CATEGORY" if str(value) in _CATEGORIES:
                members |= _CATEGORIES[str(value)]
            case "NEGATE":
                is_negated = True
            case _:
                return set(COMMON)
    return set(COMMON - members) if is_negated else members


def _starts(sequence: Any) -> set[str]:
    """The first characters, and `_EMPTY` if the sequence may match none. In doubt it gives too many."""
    found: set[str] = set()
    for operation, value in sequence:
        match str(operation):
            case "LITERAL":
                starts = {chr(value)}
            case "IN":
                starts = _members(value)
            case "AT" | "ASSERT" | "ASSERT_NOT":
                starts = {_EMPTY}
            case "SUBPATTERN":
                starts = _starts(value[-1])
            case "BRANCH":
                starts = set().union(*map(_starts, value[-1]))
            case "MAX_REPEAT" | "MIN_REPEAT":
                starts = _starts(value[-1]) | (set() if value[0] else {_EMPTY})
            case _:
                starts = {*COMMON, _EMPTY}
        found |= starts - {_EMPTY}
        if _EMPTY not in starts:
            return found
    return found | {_EMPTY}


def first_characters(pattern: re.Pattern[str]) -> frozenset[str]:
    """Those of `COMMON` at which the pattern may match, whatever its flags."""
    # The parser is private, so the tests check the result against real matches.
    starts = _starts(import_module("re._parser").parse(pattern.pattern, pattern.flags))
    return COMMON if _EMPTY in starts else COMMON & {*starts, *(character.swapcase() for character in starts)}
