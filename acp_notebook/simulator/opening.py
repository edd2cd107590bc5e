"""What `session/new`, `load`, `resume` and `fork` have in common: the settings that they carry."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from acp import RequestError

from ..model.json import Json, dig
from . import options
from .peer import invalid
from .settings import Settings
from .store import Record

_FIELD_CAPABILITIES = {
    "additionalDirectories": "additionalDirectories",
    "systemPrompt": "systemPrompt",
    "configOptions": "options",
}


def demand(settings: Settings, capability: str) -> None:
    if not settings.offers(capability):
        raise invalid(f"This agent does not have the {capability!r} capability.")


def check_opening(params: Json, settings: Settings) -> None:
    for field, capability in _FIELD_CAPABILITIES.items():
        if params.get(field):
            demand(settings, capability)
    for directory in (params["cwd"], *(params.get("additionalDirectories") or ())):
        if not Path(directory).is_absolute():
            raise invalid(f"The directory {directory!r} must be an absolute path.")
    if system := params.get("systemPrompt"):
        kinds = {block["type"] for block in system["content"]}
        if system["mode"] not in ("append", "override") or kinds != {"text"}:
            raise invalid("A system prompt needs the mode 'append' or 'override', and one or more text blocks.")
    keys = [option["configId"] for option in params.get("configOptions") or ()]
    if len(set(keys)) < len(keys):
        raise invalid("Give each config option once.")


def opened(record: Record, params: Json, *, booleans: bool) -> Record:
    """The record with the request's settings."""
    values = dict(record.options)
    for option in params.get("configOptions") or ():
        # ACP has an agent ignore an initial value that it cannot use.
        with suppress(RequestError):
            options.choose(values, option["configId"], option["value"], booleans=booleans)
    return replace(
        record,
        cwd=params["cwd"],
        directories=params.get("additionalDirectories") or [],
        system=dig(params, "systemPrompt", "content") or record.system,
        options=values,
    )
