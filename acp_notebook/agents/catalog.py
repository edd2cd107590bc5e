"""The agents that a user can name: the bundled ones, then the registry's, then the user's own."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from types import MappingProxyType
from typing import Any

from ..model.errors import UsageError, unknown
from ..model.json import Json
from .agent import Agent
from .quirks import Quirks
from .registry import cached_agents

__all__ = ["Agent", "all_agents", "asking_env", "find_agent", "recognise"]

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_CUSTOM_KEYS = ("command", "env", "asking_mode", "name")


def all_agents(custom: Mapping[str, Any] = _NOTHING) -> list[Agent]:
    """`custom` maps ids to `{"command": ..., "env": ..., "asking_mode": ..., "name": ...}`."""
    bundled = {name: agent for agent in _bundled() for name in (agent.id, *agent.aliases)}
    agents = {agent.id: agent for agent in _bundled()}
    for listed in cached_agents():
        if listed.id not in bundled:
            agents[listed.id] = listed
        elif listed.id in agents:
            agents[listed.id] = _refreshed(agents[listed.id], listed)
    for agent_id, settings in custom.items():
        agents[agent_id] = _custom(agent_id, settings, bundled.get(agent_id))
    return list(agents.values())


def find_agent(name: str, custom: Mapping[str, Any] = _NOTHING) -> Agent:
    agents = all_agents(custom)
    by_name = {agent.id: agent for agent in agents}
    by_name |= {alias: agent for agent in agents for alias in agent.aliases if alias not in by_name}
    if found := by_name.get(name) or by_name.get(name.lower()):
        return found
    raise unknown("agent", name, by_name)


def recognise(agent_info: Json) -> Agent | None:
    """The bundled agent that introduces itself with this `agentInfo`."""
    return next(
        (agent for agent in _bundled() if agent.reports_as and agent.reports_as == agent_info.get("name")), None
    )


def asking_env(environ: Mapping[str, str] = _NOTHING) -> dict[str, str]:
    """What to add to `environ` for a command that may turn out to be any of the bundled agents."""
    return {name: value for agent in _bundled() for name, value in agent.quirks.asking_additions(environ).items()}


@cache
def _bundled() -> tuple[Agent, ...]:
    tables = tomllib.loads(files(__package__).joinpath("catalog.toml").read_text(encoding="utf-8"))
    agents = []
    for agent_id, table in tables.items():
        for runner, separator in (("npx", "@"), ("uvx", "==")):
            if runner in table:
                table[runner] += separator + table["version"]
        quirks = Quirks(**_with_tuples(table.pop("quirks", {})))
        agents.append(Agent(id=agent_id, quirks=quirks, **_with_tuples(table)))
    return tuple(agents)


def _with_tuples(table: Json) -> Json:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _refreshed(ours: Agent, listed: Agent) -> Agent:
    if ours.tested:
        return replace(ours, binary=listed.binary)
    if listed.npx or listed.uvx:
        ours = replace(ours, npx=listed.npx, uvx=listed.uvx, args=listed.args, env=listed.env)
    elif ours.npx or ours.uvx:
        return replace(ours, binary=listed.binary)
    return replace(ours, version=listed.version, binary=listed.binary)


def _custom(agent_id: str, settings: object, bundled: Agent | None) -> Agent:
    """An agent of the user's. Under the name of a bundled agent, it keeps that one's quirks."""

    def require(holds: object, rule: str) -> None:
        if not holds:
            raise UsageError(f"Custom agent {agent_id!r}: {rule}.")

    if not isinstance(settings, Mapping):
        raise UsageError(f'Custom agent {agent_id!r}: give a dict, such as {{"command": "my-agent --acp"}}.')
    for key in settings:
        if key not in _CUSTOM_KEYS:
            raise unknown(f"setting of custom agent {agent_id!r}:", str(key), _CUSTOM_KEYS)
    base = bundled if bundled and bundled.id == agent_id else Agent(id=agent_id, name=agent_id)
    quirks = (bundled or base).quirks
    command, env = settings.get("command"), settings.get("env", {})
    name, mode = settings.get("name", base.name), settings.get("asking_mode", quirks.asking_mode)
    require(agent_id and _all_text(agent_id, name, mode), 'its id, "name" and "asking_mode" must be strings')
    words: Sequence[Any] = command if isinstance(command, list | tuple) else [command]
    require(command and _all_text(*words), '"command" must be a string or a list of strings')
    require(isinstance(env, Mapping) and _all_text(*env, *env.values()), '"env" must map strings to strings')
    return Agent(
        id=agent_id,
        name=name,
        aliases=base.aliases,
        command=command if isinstance(command, str) else tuple(words),
        env=dict(env),
        login_hint=base.login_hint,
        quirks=replace(quirks, asking_mode=mode),
    )


def _all_text(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)
