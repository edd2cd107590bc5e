"""How one agent differs from the next. The values are in catalog.toml."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..model.errors import StartError
from ..model.json import Json, as_int, as_object, as_text, dig

NOTEBOOK_TOOLS = ("list_variables", "inspect_variable", "run_code", "read_cells", "insert_cell", "edit_cell")
"""Named in full, since a prefix would also fit the tools of a server such as `notebook_extras`."""

Pattern = Mapping[str, str | bool]
"""Dotted paths into a message, each with a boolean or a regular expression; `{tool}` is any of our tools."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Quirks:
    """The defaults describe an agent that we know nothing about."""

    asking_mode: str = ""
    """The mode in which the agent asks before it acts."""
    asking_env: dict[str, str] = field(default_factory=dict)
    """Variables that make it ask, each a JSON object of rules. Of the user's own value, the denials are kept."""
    asking_config: dict[str, Json] = field(default_factory=dict)
    """Settings that make it ask, merged into the JSON that the user has in a variable. `$NAME` is from `asking_env`."""
    shares_process: bool = False
    """Whether one process can run several sessions at once."""
    pools_mcp_servers: bool = False
    """Whether the sessions of one process get the same MCP server for the same name."""
    reads_own_files: bool = False
    """Whether it must not be offered `fs/read_text_file`."""
    takes_resources: bool = True
    """Whether a prompt may hold `resource` and `resource_link` blocks."""
    forgets_unfinished_turns: bool = False
    """Whether a prompt that is cancelled or fails leaves its model's history, with all that we put before it."""
    session_meta: Json = field(default_factory=dict)
    """The `_meta` of the requests that open a session."""
    exit_code: str = ""
    """The dotted path to a command's exit code in a tool update, if it is not in the usual place."""
    failure: Pattern = field(default_factory=dict)
    retry: Pattern = field(default_factory=dict)
    retry_text: tuple[str, ...] = ()
    plan_call: Pattern = field(default_factory=dict)
    """A tool call that only sets the plan, which is in its input under `todos`."""
    notebook_call: Pattern = field(default_factory=dict)
    notebook_permission: Pattern = field(default_factory=dict)
    """Its paths start at `call`, the first `tool_call` update, or at `request`."""

    def asking_additions(self, environ: Mapping[str, str]) -> dict[str, str]:
        """What to set, last of all, in an agent's environment: `asking_env`, and `asking_config` merged in."""
        rules = {name: json.loads(ours) | _denials(_given(environ, name)) for name, ours in self.asking_env.items()}
        config = {name: _merged(_given(environ, name), ours, rules) for name, ours in self.asking_config.items()}
        return {name: json.dumps(value) for name, value in (rules | config).items()}

    def signals_failure(self, update: Json) -> bool:
        """Whether the update says that the turn failed, whatever its stop reason will be."""
        return _matches(self.failure, update)

    def retry_notice(self, update: Json) -> str:
        """What the agent says about a request that it is trying again, if this update is such a report."""
        if not _matches(self.retry, update):
            return ""
        return ": ".join(filter(None, (as_text(dig(update, *path.split("."))) for path in self.retry_text)))

    def with_exit_code(self, update: Json) -> Json:
        """The tool update, with a command's exit code where other agents put it."""
        if (code := as_int(dig(update, *self.exit_code.split(".")))) is None:
            return update
        return update | {"_meta": as_object(update.get("_meta")) | {"terminal_exit": {"exit_code": code}}}

    def is_plan_call(self, update: Json) -> bool:
        return _matches(self.plan_call, update)

    def is_notebook_call(self, update: Json) -> bool:
        """Whether this first `tool_call` update is the agent's own card for one of our tools."""
        return _matches(self.notebook_call, update)

    def is_notebook_permission(self, first_update: Json, request: Json) -> bool:
        """Whether the request is certainly for one of our tools, by fields that the model cannot write."""
        return _matches(self.notebook_permission, {"call": first_update, "request": request})


def _matches(pattern: Pattern, message: Json) -> bool:
    return bool(pattern) and all(_fits(wanted, dig(message, *path.split("."))) for path, wanted in pattern.items())


def _fits(wanted: str | bool, found: object) -> bool:
    if isinstance(wanted, bool):
        return found is wanted
    expression = wanted.replace("{tool}", f"(?:{'|'.join(NOTEBOOK_TOOLS)})")
    return isinstance(found, str) and re.fullmatch(expression, found) is not None


def _given(environ: Mapping[str, str], name: str) -> Json:
    try:
        return as_object(json.loads(environ.get(name) or "{}"))
    except ValueError as error:
        raise StartError(f"{name} is not plain JSON ({error}). Correct it, or unset it.") from None


def _denials(rules: Json) -> Json:
    """The rules that deny something, allowing nothing, and under new keys so that they come last."""
    kept: Json = {}
    for tool, rule in rules.items():
        actions = rule if isinstance(rule, dict) else {"*": rule}
        if "deny" in actions.values():
            kept[f"{tool}**"] = {target: "deny" if action == "deny" else "ask" for target, action in actions.items()}
    return kept


def _merged(base: Json, extra: Json, rules: Mapping[str, Json]) -> Json:
    merged = dict(base)
    for key, value in extra.items():
        wanted = rules[value[1:]] if isinstance(value, str) and value.startswith("$") else value
        merged[key] = _merged(as_object(base.get(key)), wanted, rules) if isinstance(wanted, dict) else wanted
    return merged
