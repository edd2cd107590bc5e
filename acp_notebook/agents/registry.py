"""The ACP registry: fetched on request, and otherwise read from the cache."""

import io
import json
import platform
import re
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ..model.errors import AcpError
from ..model.json import Json, as_object, as_objects, as_text, dig
from ..model.limits import MEGABYTE
from .agent import Agent, Binary
from .home import cache_dir

REGISTRY_URL = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
REGISTRY_BYTES = 10 * MEGABYTE

# Ids and versions name directories, and a package must not read as an option of npx.
_SEGMENT = re.compile(r"[A-Za-z0-9][\w.+-]{0,99}", re.ASCII)
_PACKAGE = re.compile(r"[@\w][\w@/.=+\[\],-]*", re.ASCII)
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def refresh(url: str = REGISTRY_URL) -> int:
    """Fetch the registry into the cache, and return how many usable agents it lists."""
    from .download import download  # urllib is slow to import.

    body = io.BytesIO()
    download(url, body, REGISTRY_BYTES)
    agents = _read(body.getvalue())
    if not agents:
        raise AcpError(f"{url} is not an ACP registry: it lists no agents. The known agents are unchanged.")
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
            draft = Path(scratch, "registry.json")
            draft.write_bytes(body.getvalue())
            draft.replace(_cache_file())
    except OSError as error:
        raise AcpError(f"Could not save the registry: {error}. ACP_NOTEBOOK_HOME moves the cache.") from None
    return len(agents)


def cached_agents() -> list[Agent]:
    """The agents of the last refresh. A damaged cache counts as none, and the next refresh replaces it."""
    try:
        return _read(_cache_file().read_bytes())
    except OSError:
        return []


def platform_key() -> str:
    """The registry's name for this platform, such as `linux-x86_64`."""
    machine = platform.machine().lower()
    return f"{platform.system().lower()}-{_MACHINES.get(machine, machine)}"


def _cache_file() -> Path:
    return cache_dir() / "registry.json"


def _read(body: bytes) -> list[Agent]:
    agents = []
    with suppress(ValueError, RecursionError):
        for entry in as_objects(dig(json.loads(body), "agents")):
            # One entry that we cannot use must not cost the others.
            with suppress(ValueError):
                agents.append(_agent(entry))
    return agents


def _agent(entry: Json) -> Agent:
    agent_id, version = _valid(_SEGMENT, entry.get("id")), _valid(_SEGMENT, entry.get("version"))
    npx, uvx, binaries = (as_object(dig(entry, "distribution", kind)) for kind in ("npx", "uvx", "binary"))
    if not (npx or uvx or binaries):
        raise ValueError("no known distribution")
    target = as_object(binaries.get(platform_key()))
    return Agent(
        id=agent_id,
        name=as_text(entry.get("name"), agent_id),
        version=version,
        npx=_valid(_PACKAGE, npx.get("package")) if npx else "",
        uvx=_valid(_PACKAGE, uvx.get("package")) if uvx and not npx else "",
        binary=_binary(target, version) if target else None,
        **_args_and_env(npx or uvx),
    )


def _binary(target: Json, version: str) -> Binary:
    program = PurePosixPath(as_text(target.get("cmd")).replace("\\", "/"))
    if not program.parts or program.is_absolute() or ".." in program.parts or ":" in str(program):
        raise ValueError("the command is not inside the archive")
    return Binary(
        url=as_text(target.get("archive")),
        version=version,
        program=str(program),
        sha256=str(target.get("sha256") or "").lower(),
        **_args_and_env(target),
    )


def _args_and_env(source: Json) -> Json:
    args, env = source.get("args") or [], as_object(source.get("env"))
    if not isinstance(args, list) or not all(isinstance(value, str) for value in (*args, *env.values())):
        raise ValueError("arguments and variables must be strings")
    return {"args": tuple(args), "env": env}


def _valid(pattern: re.Pattern[str], value: object) -> str:
    if not pattern.fullmatch(text := as_text(value)):
        raise ValueError(f"{value!r} is not a usable name")
    return text
