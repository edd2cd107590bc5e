"""Finds the secrets that a session must mask."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ..model.masking import Masker, is_secret_value, secrets_in
from .options import Options

_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S+$")
_COLUMN = re.compile(r"[a-z]+\d{0,4}(?:_(?:[a-z]+\d{0,4}|\d{1,4}))*")
_CREDENTIAL = re.compile(r"api|access|auth|private|secret|token|password", re.IGNORECASE)
_FLAG = re.compile(r"--?([\w-]+)=(.+)", re.DOTALL)
_HEADER = re.compile(r"([\w-]+): ?(?:\w+ )?(\S+)")

given_to_any = Masker()
"""What any session of this process was started with. An agent can read the cells that started the others."""


def in_arguments(words: Sequence[str]) -> dict[str, str]:
    """As in `--api-key VALUE`, `--token=VALUE` and `Authorization: Bearer VALUE`."""
    found = {flag.lstrip("-"): value for flag, value in pairwise(words) if flag[:1] == "-" != value[:1]}
    found |= {match[1]: match[2] for word in words if (match := _FLAG.fullmatch(word) or _HEADER.fullmatch(word))}
    return secrets_in({f"{name}.token" if name.lower() == "authorization" else name: found[name] for name in found})


def _in_options(options: Options) -> dict[str, str]:
    headers, found = dict(options.headers), in_arguments(options.words)
    for server in options.mcp:
        headers |= {f"{server['name']}.{entry['name']}": entry["value"] for entry in server.get("headers", ())}
        settings = secrets_in({entry["name"]: entry["value"] for entry in server.get("env", ())})
        found |= {f"{server['name']}.{name}": value for name, value in in_arguments(server.get("args", ())).items()}
        found |= {name if name not in found else f"{server['name']}.{name}": settings[name] for name in settings}
    # The token of `Bearer TOKEN` also turns up alone.
    headers |= {f"{name}.token": value.split()[-1] for name, value in headers.items() if " " in value.strip()}
    return found | {name: value for name, value in headers.items() if is_secret_value(value)}


def _is_credential(name: str, value: str) -> bool:
    """`sort_key = "revenue_2024"` is no secret, and masking it would garble every answer."""
    return bool(_TOKEN.match(value) and (_CREDENTIAL.search(name) or not _COLUMN.fullmatch(value)))


def learn(masker: Masker, options: Options, variables: Mapping[str, object]) -> None:
    """A value keeps the first name that it is learnt by, so the session's own go first."""
    for given in (_in_options(options), secrets_in(options.given_env)):
        masker.learn(given)
        given_to_any.learn({f"{options.name}.{name}": value for name, value in given.items()})
    masker.learn(secrets_in(os.environ))
    masker.learn(dict(entry for entry in secrets_in(variables).items() if _is_credential(*entry)))
    masker.adopt(given_to_any.secrets)
