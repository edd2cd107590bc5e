"""Keeps what is plainly a secret out of descriptions."""

import os
import re

from ..model.masking import Masker, is_secret_name, is_secret_value, secrets_in

MASK = "‹masked›"
"""Not a named placeholder, since nothing could refill it."""

_ASSIGNED = re.compile(r"""(?<![\w-])([\w-]++)['"\]]{0,2}(?:: ?str)? ?[=:] ?(?:b(?=['"]))?""")
_QUOTED = re.compile(r"""(?<=')[^'\n]++|(?<=")[^"\n]++""")
_BARE = re.compile(r"""(?<==)[^\s,;&'"()<>\[\]{}]++""")
_PASSWORD = re.compile(r"passw(?:or)?d|(?<![a-z])pwd$", re.IGNORECASE)
_CREDENTIAL = re.compile(rf"{_PASSWORD.pattern}|apikey|^authorization$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*+:)[^\s/@]++(?=@)")


def marks_secret(name: object) -> bool:
    return isinstance(name, str) and (is_secret_name(name) or bool(_CREDENTIAL.search(name)))


def is_secret(name: str, text: str) -> bool:
    """A password is one however short it is; a key or a token could be a column's name or a word."""
    if _PASSWORD.search(name):
        is_directory = name.lower() == "pwd" and text.startswith("/")
        return bool(text) and not is_directory
    return marks_secret(name) and is_secret_value(text)


def mask_text(text: str, *, code: bool = False) -> str:
    """Mask the environment's secrets, `api_key='...'` and its like, and passwords in URLs.

    In `code` only a quoted value can be a secret.
    """
    masker = Masker()
    masker.learn(secrets_in(os.environ))
    text = _URL_PASSWORD.sub(rf"\1{MASK}", masker.mask(text))
    pieces, end = [], 0
    for name in _ASSIGNED.finditer(text):
        if name.end() < end or not marks_secret(name[1]):
            continue
        value = _QUOTED.match(text, name.end() + 1) or (None if code else _BARE.match(text, name.end()))
        if value and is_secret(name[1], value[0]):
            pieces += [text[end : value.start()], MASK]
            end = value.end()
    return "".join(pieces) + text[end:]
