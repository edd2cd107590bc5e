"""The usual `{"mcpServers": {...}}` configuration, as ACP's `mcpServers` entries."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import UsageError, unknown
from ..model.json import Json
from ..model.limits import MEGABYTE
from .files import user_path

CONFIG_BYTES = MEGABYTE
RESERVED_NAME = "notebook"

_TYPES = {"stdio": "stdio", "http": "http", "sse": "sse", "streamable-http": "http", "streamableHttp": "http"}
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^${}]*))?\}")


def read_mcp_servers(source: str | os.PathLike[str] | Mapping[str, Any]) -> list[Json]:
    """`source` is a file's path or its parsed content. `${NAME}` and `${NAME:-default}` read the environment."""
    where = "The MCP configuration" if isinstance(source, Mapping) else os.fspath(source)
    try:
        config = source if isinstance(source, Mapping) else _load(user_path(source))
        servers = config.get("mcpServers") if isinstance(config, Mapping) else None
        if not isinstance(servers, Mapping):
            raise UsageError('it must have the form {"mcpServers": {"NAME": {"command": ...}}}.')
        entries = (_server(name, settings) for name, settings in servers.items())
        return [entry for entry in entries if entry]
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(CONFIG_BYTES + 1)
        if len(data) > CONFIG_BYTES:
            raise UsageError(f"it is over the limit of {CONFIG_BYTES // MEGABYTE} MB for an MCP configuration.")
        return json.loads(data, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise UsageError(f"cannot read it ({error.strerror}). Give the path of a JSON file.") from None
    except json.JSONDecodeError as error:
        raise UsageError(
            f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "JSON takes double quotes, and no comments or trailing commas."
        ) from None
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError):
        raise UsageError("it is nested too deeply or has too long a number.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise UsageError(f"the key {key!r} appears twice in one object. Remove or rename one.")
        found[key] = value
    return found


def _server(name: object, settings: object) -> Json | None:
    if not isinstance(name, str) or not name.strip() or not isinstance(settings, Mapping):
        raise UsageError(f'server {name!r} must have a name and an object with a "command" or a "url".')
    if settings.get("disabled") is True or settings.get("enabled") is False:
        return None
    if name.strip().lower() == RESERVED_NAME:
        raise UsageError(f"the server name {name!r} is reserved for the kernel's own tools. Rename that server.")
    try:
        return {"name": name, **_transport(settings)}
    except UsageError as error:
        raise UsageError(f"server {name!r}: {error}") from None


def _transport(settings: Mapping[str, Any]) -> Json:
    implied = "http" if settings.get("url") and not settings.get("command") else "stdio"
    kind = str(settings.get("type") or settings.get("transport") or implied)
    if kind not in _TYPES:
        raise unknown("type", kind, ("stdio", "http", "sse"))
    if kind != "stdio":
        url = _text(settings.get("url") or "", '"url"')
        if not url.lower().startswith(("http://", "https://")):
            raise UsageError('give a "url" that starts with http:// or https://.')
        return {"type": _TYPES[kind], "url": url, "headers": _pairs(settings, "headers")}
    command, args = settings.get("command"), settings.get("args") or []
    if not command or not isinstance(command, str | os.PathLike):
        raise UsageError('give a "command" as a string, with its arguments in "args", or give a "url".')
    if not isinstance(args, list | tuple):
        raise UsageError('"args" must be a list, with one string for each argument.')
    if settings.get("cwd"):
        raise UsageError('ACP cannot pass on "cwd". Remove it, and use absolute paths.')
    if settings.get("envFile"):
        raise UsageError('"envFile" is not read. Load it into the environment, and use "${NAME}" in "env".')
    return {
        "command": _text(command, '"command"'),
        "args": [_text(arg, 'each of "args"') for arg in args],
        "env": _pairs(settings, "env"),
    }


def _pairs(settings: Mapping[str, Any], key: str) -> list[Json]:
    values = settings.get(key) or {}
    if not isinstance(values, Mapping):
        raise UsageError(f'"{key}" must be an object, such as {{"NAME": "value"}}.')
    return [{"name": str(name), "value": _text(value, f'{name} in "{key}"')} for name, value in values.items()]


def _text(value: object, what: str) -> str:
    """Messages never repeat a value, which may be a secret."""
    if isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{what} must be a string.")
    if "${input:" in os.fspath(value):
        raise UsageError(f'{what} uses an editor\'s "${{input:…}}". Use an environment variable: "${{NAME}}".')
    return _VARIABLE.sub(_from_environment, os.fspath(value))


def _from_environment(match: re.Match[str]) -> str:
    value = os.environ.get(match["name"], match["default"])
    if value is None:
        raise UsageError(f"the environment variable {match['name']} is not set. Set it in the kernel first.")
    return value or match["default"] or ""
