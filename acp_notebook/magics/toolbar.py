"""The sessions, as the Lab extension's toolbar shows and steers them. The page calls the public functions, hidden."""

import os
import shlex
from collections.abc import Callable
from functools import cache
from typing import Any

from IPython.display import JSON

from ..agents import catalog
from ..agents.launch import availability
from ..api import registry
from ..kernel.host import NotebookHost, host_for
from ..kernel.page.channel import Channel, Page
from ..model.errors import AcpError
from ..model.events import Event, StateEvent
from ..model.json import Json
from ..model.state import Option
from ..render.lens import printable
from ..runtime.desk import Desk
from ..runtime.engine import Engine
from ..runtime.loop import get_loop, spawn
from . import magics

_READY = ("installed", "through npx", "through uvx", "built in")


class Toolbar:
    """Works on the runtime's loop."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._listening: dict[Engine, Callable[[], None]] = {}
        self._shown: Json | None = None
        channel.listeners.append(self._on_message)

    def refresh(self, *, again: bool = False) -> None:
        engines = [entry.engine for entry in registry.entries().values()]
        for engine in self._listening.keys() - engines:
            self._listening.pop(engine)()
        for engine in engines - self._listening.keys():
            self._listening[engine] = engine.transcript.listen(self._on_event)
        # The current session is the last, but one that is at work matters more.
        engines.sort(key=lambda engine: _status(engine) != "idle")
        session = _describe(engines[-1]) if engines else None
        if self._channel.present and (again or session != self._shown):
            self._shown = session
            self._channel.send({"type": "session", "session": session})

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StateEvent):
            get_loop().call_soon(self.refresh)

    def _on_message(self, page: Page, message: Json) -> None:
        if message.get("type") in ("stop", "configure"):
            spawn(self._act(page, message))
        self.refresh(again=message.get("type") == "hello")

    async def _act(self, page: Page, message: Json) -> None:
        try:
            engine = registry.find(message["session"]).engine
            if message["type"] == "stop":
                engine.stop_maps()
                if request := engine.queue.running:
                    engine.queue.stop(request, insist=request.stopped is not None)
            else:
                with engine.at(Desk()):
                    await engine.responder.configure(message["option"], message["value"])
                engine.save()
        except AcpError as error:
            self._channel.send({"type": "problem", "text": printable(str(error))}, page)
        self.refresh()


def _status(engine: Engine) -> str:
    return "working" if engine.batches else engine.transcript.state.status


def _describe(engine: Engine) -> Json:
    state = engine.transcript.state
    usage = state.usage
    return {
        "name": engine.options.name,
        "agent": printable(engine.context.agent_name),
        "status": _status(engine),
        "context": {"used": usage.context_used or 0, "size": usage.context_size} if usage.context_size else None,
        "cost": {"amount": usage.cost, "currency": printable(usage.currency)} if usage.cost else None,
        "options": [
            _menu(key, option) for key in ("model", "mode") if (option := state.option(key)) and option.choices
        ],
    }


def _menu(category: str, option: Option) -> Json:
    choices = [{"id": choice.id, "name": printable(choice.name)} for choice in option.choices]
    names = {"name": printable(option.name), "label": printable(option.label)}
    return {"id": option.id, "category": category, "value": option.value, "choices": choices, **names}


@cache
def attach(shell: Any) -> None:
    if isinstance(host := host_for(shell), NotebookHost):
        toolbar = Toolbar(host.extension.channel)

        def refresh(result: object = None) -> None:
            get_loop().call_soon_threadsafe(toolbar.refresh)

        shell.events.register("post_run_cell", refresh)
        refresh()


def setup(shell: Any) -> JSON:
    """What a new cell needs before it can prompt, and the agents that could start."""
    settings = magics.load(shell)
    found = [(agent, availability(agent, os.environ)) for agent in catalog.all_agents(settings.agents)]
    ready = sorted((entry for entry in found if entry[1] in _READY), key=lambda entry: _READY.index(entry[1]))
    agents = [{"label": f"{agent.name} ({how})", "argument": shlex.quote(agent.id)} for agent, how in ready]
    loaded = "acp_notebook" in shell.extension_manager.loaded
    return JSON({"loaded": loaded, "canPrompt": bool(registry.entries() or settings.agent), "agents": agents})


def select_failure(shell: Any, source: str, report: str) -> None:
    """Make this failure the one that `%acp fix` sends."""
    magics.load(shell).failures.select(source, report)
