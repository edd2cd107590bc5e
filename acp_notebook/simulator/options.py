"""The modes, the models and the one switch, in the current and the legacy form."""

from typing import NamedTuple

from ..model.errors import unknown
from ..model.json import Json
from .peer import invalid


class Model(NamedTuple):
    context_size: int
    dollars_per_token: float


MODELS = {"sim-small": Model(200_000, 1e-6), "sim-large": Model(1_000_000, 5e-6)}
DEFAULTS: Json = {"mode": "default", "model": "sim-small", "thinking": False}
_CHOICES = {
    "mode": {
        "default": {"name": "Default", "description": "Asks before edits, commands and MCP calls"},
        "accept-edits": {"name": "Accept edits", "description": "Asks before commands and MCP calls"},
        "bypass": {"name": "Bypass", "description": "Never asks"},
    },
    "model": {
        "sim-small": {"name": "Sim Small", "description": "A pretend model"},
        "sim-large": {"name": "Sim Large", "description": "The same answers at five times the pretend price"},
    },
}


def mode_asks(mode: str, tool_kind: str) -> bool:
    return mode == "default" or (mode == "accept-edits" and tool_kind != "edit")


def choose(values: Json, key: str, value: object, *, booleans: bool) -> None:
    """Set one option, or refuse."""
    if key in _CHOICES:
        if not isinstance(value, str) or value not in _CHOICES[key]:
            raise invalid(unknown(key, str(value), _CHOICES[key]))
    elif key not in DEFAULTS or not booleans:
        raise invalid(unknown("option", key, DEFAULTS if booleans else _CHOICES))
    elif not isinstance(value, bool):
        raise invalid(f"The option {key!r} takes true or false.")
    values[key] = value


def _choices(key: str, id_key: str) -> list[Json]:
    return [{id_key: choice, **labels} for choice, labels in _CHOICES[key].items()]


def config_options(values: Json, *, booleans: bool) -> list[Json]:
    options: list[Json] = [
        {"id": key, "name": key.title(), "category": key, "type": "select", "options": _choices(key, "value")}
        for key in _CHOICES
    ]
    if booleans:
        options.append({"id": "thinking", "name": "Thinking", "description": "Reason first", "type": "boolean"})
    return [option | {"currentValue": values[option["id"]]} for option in options]


def describe(values: Json, *, legacy: bool, booleans: bool) -> Json:
    """The options, as the response that opens a session carries them."""
    modes = {"modes": {"currentModeId": values["mode"], "availableModes": _choices("mode", "id")}}
    if legacy:
        return modes | {"models": {"currentModelId": values["model"], "availableModels": _choices("model", "modelId")}}
    return modes | {"configOptions": config_options(values, booleans=booleans)}
