"""What an agent says about its session: options, commands, title and usage."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .errors import unknown
from .json import Json, as_int, as_object, as_objects, as_text, dig
from .turn import Usage

Status = Literal["idle", "starting", "working", "stopping", "closed"]


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    name: str
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Option:
    """A setting of the session. `method` is the request that changes it: older agents have one for each."""

    id: str
    name: str
    category: str
    value: str | bool
    choices: tuple[Choice, ...] = ()
    method: str = "session/set_config_option"

    @property
    def label(self) -> str:
        """The readable name of the current value."""
        return next((choice.name for choice in self.choices if choice.id == self.value), str(self.value))

    def resolve(self, wanted: str | bool) -> str | bool:
        """The value that `wanted` names, by id or by readable name."""
        name = str(wanted).casefold()
        if isinstance(self.value, bool):
            if name not in ("true", "on", "false", "off"):
                raise unknown(f"{self.id} value", str(wanted), ["on", "off"])
            return name in ("true", "on")
        exact = [choice for choice in self.choices if choice.id == wanted]
        alike = [choice for choice in self.choices if name in (choice.id.casefold(), choice.name.casefold())]
        for choice in exact or alike:
            return choice.id
        raise unknown(self.id, str(wanted), [choice.id for choice in self.choices])


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    description: str = ""


def _choices(entries: object, id_key: str) -> tuple[Choice, ...]:
    flat = [inner for entry in as_objects(entries) for inner in as_objects(entry.get("options")) or [entry]]
    return tuple(
        Choice(id, as_text(entry.get("name"), id), as_text(entry.get("description")))
        for entry in flat
        if (id := as_text(entry.get(id_key)))
    )


def _config_options(entries: object) -> list[Option]:
    return [
        Option(
            id=id,
            name=as_text(entry.get("name"), id),
            category=as_text(entry.get("category")),
            value=entry["currentValue"],
            choices=_choices(entry.get("options"), "value"),
        )
        for entry in as_objects(entries)
        if entry.get("type") in ("select", "boolean")
        and isinstance(entry.get("currentValue"), str | bool)
        and (id := as_text(entry.get("id")))
    ]


def _legacy_option(response: Json, category: str, id_key: str) -> Option | None:
    name = category.title()
    state = as_object(response.get(f"{category}s"))
    current = as_text(state.get(f"current{name}Id"))
    choices = _choices(state.get(f"available{name}s"), id_key)
    option = Option(
        id=category, name=name, category=category, value=current, choices=choices, method=f"session/set_{category}"
    )
    return option if current else None


def read_tokens(reported: Json) -> Usage:
    return Usage(
        as_int(reported.get("inputTokens")), as_int(reported.get("outputTokens")), as_int(reported.get("totalTokens"))
    )


def add_usage(total: Usage, more: Usage) -> Usage:
    """Tokens and cost add up; context use does not."""
    sums = {
        name: round((getattr(total, name) or 0) + getattr(more, name), 8)
        for name in ("input_tokens", "output_tokens", "total_tokens", "cost")
        if getattr(more, name) is not None
    }
    return replace(total, currency=more.currency or total.currency, **sums)


@dataclass
class SessionState:
    status: Status = "idle"
    options: tuple[Option, ...] = ()
    commands: tuple[Command, ...] = ()
    title: str = ""
    usage: Usage = field(default_factory=Usage)
    """Totals for the session."""
    reported_cost: float = field(default=0.0, repr=False)
    """The agent's own running total, which starts again with each new conversation."""

    def option(self, key: str) -> Option | None:
        """The option with this category, id or name."""
        by_category = (option for option in self.options if option.category == key)
        by_name = (
            option for option in self.options if key.casefold() in (option.id.casefold(), option.name.casefold())
        )
        return next(by_category, None) or next(by_name, None)

    def label(self, key: str) -> str:
        option = self.option(key)
        return option.label if option else ""

    def read_options(self, message: Json) -> None:
        """Take the options from a response or an update. Config options win over the older modes and models."""
        config = [option for option in self.options if option.method == "session/set_config_option"]
        legacy = {option.category: option for option in self.options if option not in config}
        if isinstance(message.get("configOptions"), list):
            config = _config_options(message["configOptions"])
        for category, id_key in (("mode", "id"), ("model", "modelId")):
            if option := _legacy_option(message, category, id_key):
                legacy[category] = option
        covered = {key for option in config for key in (option.id, option.category)}
        self.options = (*config, *(option for option in legacy.values() if option.category not in covered))

    def set_value(self, key: str, value: str | bool) -> None:
        target = self.option(key)
        self.options = tuple(replace(option, value=value) if option is target else option for option in self.options)

    def read_commands(self, update: Json) -> None:
        entries = as_objects(update.get("availableCommands"))
        self.commands = tuple(
            Command(as_text(entry.get("name")), as_text(entry.get("description"))) for entry in entries
        )

    def read_usage(self, update: Json, turn_usage: Usage) -> Usage:
        """Take a usage update, and return the turn's usage with its share of the cost."""
        # Agents report a spurious zero, or nothing, between real figures.
        context: dict[str, Any] = {
            "context_used": as_int(update.get("used", update.get("currentTokens"))) or self.usage.context_used,
            "context_size": as_int(update.get("size", update.get("tokenLimit"))) or self.usage.context_size,
        }
        self.usage, turn_usage = replace(self.usage, **context), replace(turn_usage, **context)
        amount = dig(update, "cost", "amount")
        if not isinstance(amount, int | float) or not 0 < amount < 1e12:
            return turn_usage
        # The amount is cumulative, though some agents start again when they are restarted.
        added = amount - self.reported_cost if amount >= self.reported_cost else amount
        self.reported_cost = amount
        spent = Usage(cost=added, currency=as_text(dig(update, "cost", "currency")))
        self.usage = add_usage(self.usage, spent)
        return add_usage(turn_usage, spent)
