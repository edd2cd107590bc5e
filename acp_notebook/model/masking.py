"""Keeps known secrets and this machine's paths out of what is shown or saved."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from .errors import UsageError

_SECRET_WORDS = frozenset({"KEY", "TOKEN", "SECRET", "PASSWORD"})
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_PATH = re.compile(r"(~|\.{1,2}|[A-Za-z]:)?[/\\].*|[\w./-]+/[\w.-]+\.[a-z0-9]{1,5}")
# A base64 key can start with a slash too.
_BASE64 = re.compile(r"(?=.*\d)(?=(.*?[A-Z]){4})(?=.*[a-z])[A-Za-z0-9+/]{20,}|[A-Za-z0-9+/]+=+")
PLACEHOLDER = re.compile(r"‹secret:([^‹›]+)›")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return any(word.upper() in _SECRET_WORDS for word in _WORDS.findall(name))


def is_secret_value(value: str) -> bool:
    return (
        len(value) >= 8
        and not _NUMBER.fullmatch(value)
        and not (_PATH.fullmatch(value) and not _BASE64.fullmatch(value))
    )


def secrets_in(variables: Mapping[str, object]) -> dict[str, str]:
    """The variables whose name and value both mark them as secrets."""
    return {
        name: value
        for name, value in variables.items()
        if type(value) is str and type(name) is str and is_secret_name(name) and is_secret_value(value)
    }


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(entry, change) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(entry, change) for entry in value]
    return value


class Masker:
    """Swaps the secrets that it has learnt for named placeholders, and `root` for a dot."""

    def __init__(self, root: str = "") -> None:
        self.root = root
        self.secrets: dict[str, str] = {}
        """Each secret's name, by its value. Replaced whole, so other threads can read it."""
        # A root such as `/` would match in every path.
        self._root = (
            re.compile(rf"(?:(?<![\w./\\-])|(?<=[\d[]m)|(?<=file://)){re.escape(root)}(?![\w-]|\.\w)")
            if len(root) > 3
            else None
        )

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """A pickled `Turn` must not carry its session's secrets."""
        return Masker, (self.root,)

    def __deepcopy__(self, memo: object) -> "Masker":
        return self

    def learn(self, secrets: Mapping[str, str]) -> None:
        """Add secrets, given by name."""
        escaped = {json.dumps(value, ensure_ascii=False)[1:-1]: f"{name}.json" for name, value in secrets.items()}
        self.adopt(escaped | {value: name for name, value in secrets.items()})

    def adopt(self, names: dict[str, str]) -> None:
        """Add secrets, given as `secrets` holds them."""
        known = names | self.secrets
        if len(known) == len(self.secrets):
            return
        # Longest first, so that a secret that contains another goes whole.
        self.secrets = dict(sorted(known.items(), key=lambda entry: -len(entry[0])))

    def mask(self, text: str) -> str:
        for value, name in self.secrets.items():
            if value in text:
                # Placeholders are set aside, since a value can be part of a name.
                parts = PLACEHOLDER.split(text) if "‹secret:" in text else [text]
                parts[::2] = [part.replace(value, f"‹secret:{name}›") for part in parts[::2]]
                parts[1::2] = [f"‹secret:{part}›" for part in parts[1::2]]
                text = "".join(parts)
        return text

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that were masked in `original`. Refuses text that still stands for any other."""
        for name in dict.fromkeys(self.secrets.values()):
            if (placeholder := f"‹secret:{name}›") in text and placeholder not in original:
                # A variable may have had several values.
                values = [value for value, known_as in self.secrets.items() if known_as == name and value in original]
                if len(values) != 1:
                    raise UsageError(f"The placeholder for {name} is not its value. Read the secret from its variable.")
                text = text.replace(placeholder, values[0])
        return text

    def relative(self, text: str, to: str = ".") -> str:
        return self._root.sub(to, text) if self._root and self.root in text else text

    def scrub(self, text: str) -> str:
        """Both: the text as a notebook may save it."""
        return self.relative(self.mask(text))
