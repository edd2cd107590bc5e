"""What each command does."""

import keyword
import os
import typing
from argparse import Namespace
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..agents import catalog, install, registry
from ..api import doctor, starting
from ..api import registry as live
from ..api.operations import on_loop, run_blocking
from ..api.prompting import learn_secrets
from ..api.session import Session
from ..kernel.host import NotebookHost, host_for
from ..kernel.outputs import widget_bundle
from ..model.errors import AcpError, Interrupted, UsageError, unknown
from ..model.json import Json
from ..model.turn import Turn
from ..render import Bundle, notes
from ..render.painter import Painter
from . import reports
from .parsers import cell_parser, line_parsers, overview

if TYPE_CHECKING:
    from .magics import AcpMagics

_DEFAULTS = ("model", "mode", "system", "mcp", "permissions", "tape_mode", "kernel_tools", "store")


def run(magics: "AcpMagics", line: str, cell: str | None) -> None:
    name, _, rest = line.strip().partition(" ") if cell is None else ("prompt", "", line)
    if name in ("", "help", "--help", "-h"):
        return print(overview())
    if cell is None and name not in line_parsers():
        raise UsageError(f"{unknown('command', name, line_parsers())} A prompt goes on the lines below `%%acp`.")
    parser = line_parsers()[name] if cell is None else cell_parser()
    if rest.split()[-1:] in (["--help"], ["-h"]):
        return print(parser.format_help())
    commands = Commands(magics, parser.read(rest))
    try:
        if cell is not None:
            commands.prompt(cell.rstrip("\n"))
        elif bundle := getattr(commands, name)():
            commands.display(bundle)
    except FileNotFoundError:
        _check_directory()
        raise
    return None


def _check_directory() -> None:
    try:
        Path.cwd()
    except FileNotFoundError:
        raise UsageError("The kernel's directory has been deleted. Go to another with `%cd`.") from None


class Commands:
    """One method for each command, which returns what to display."""

    def __init__(self, magics: "AcpMagics", arguments: Namespace) -> None:
        self._magics = magics
        self._shell: Any = magics.shell
        self._arguments = arguments

    @property
    def _session(self) -> Session:
        return starting.current(getattr(self._arguments, "session", None))

    def display(self, bundle: Bundle) -> None:
        self._shell.display_pub.publish(bundle)

    def prompt(self, text: str, *, mentions: bool = True) -> None:
        arguments, magics = self._arguments, self._magics
        out, expression = arguments.out, getattr(arguments, "type", None)
        if out and (not out.isidentifier() or keyword.iskeyword(out)):
            raise UsageError(f"--out takes the name of a variable, and {out!r} is not one.")
        options: Any = {
            "type": expression and self._evaluate_type(expression),
            "timeout": magics.timeout if arguments.timeout is None else arguments.timeout,
            "mentions": mentions,
            "fresh": arguments.fresh,
            "keep": arguments.keep,
        }
        session = self._session_to_prompt()

        def store(turn: Turn | None) -> None:
            if out and turn and (turn.status == "completed" or not expression):
                self._shell.user_ns[out] = turn.value if expression else turn

        def store_result(future: Future[Turn]) -> None:
            store(getattr(future.exception(), "turn", None) or future.result())

        try:
            if getattr(arguments, "background", False):
                future = session.submit(text, display=True, **options)
                store(future.result()) if future.done() else future.add_done_callback(store_result)
            else:
                store(session.prompt(text, display=True, **options))
        except (AcpError, Interrupted) as error:
            store(error.turn)
            raise

    def fix(self) -> None:
        masker = learn_secrets(self._session_to_prompt().engine)
        self.prompt(self._magics.failures.prompt(masker.scrub), mentions=False)

    def start(self) -> Bundle:
        defaults = {name: value for name in _DEFAULTS if (value := getattr(self._magics, name)) != ""}
        arguments = defaults | self._start_options()
        agent = self._arguments.agent or ("" if "command" in arguments else self._magics.agent)
        arguments.setdefault("name", starting.options_for(agent, **arguments).label)
        return reports.start_line(starting.start(agent, **arguments).engine)

    def resume(self) -> Bundle:
        arguments, options = self._arguments, self._start_options()
        session = starting.resume(arguments.stored or "", agent=arguments.agent or "", waive=arguments.waive, **options)
        return reports.start_line(session.engine, continued=True)

    def stop(self) -> Bundle:
        engine = self._session.engine
        run_blocking(on_loop(engine, engine.end))
        return notes.line(f"Stopped {engine.options.name}.")

    def use(self) -> Bundle:
        live.make_current(live.find(self._arguments.session))
        return reports.start_line(self._session.engine)

    def sessions(self) -> Bundle:
        return reports.sessions(live.entries(), *starting.stored_sessions(self._arguments.limit))

    def forget(self) -> Bundle:
        starting.forget(self._arguments.stored)
        return notes.line("The session was deleted from the store.")

    def status(self) -> Bundle:
        return reports.status(self._session.engine)

    def restart(self) -> Bundle:
        self._session.restart()
        return reports.start_line(self._session.engine, continued=True)

    def fork(self) -> Bundle:
        return reports.start_line(self._session.fork(self._arguments.name or "").engine, continued=True)

    def cancel(self) -> Bundle:
        engine = self._session.engine
        count = len(self._session.queued) + sum(bool(each.queue.running) for each in (engine, *engine.workers))
        self._session.cancel()
        return notes.line(f"Cancelled {reports.count(count, 'turn')}.")

    def queue(self) -> Bundle:
        session, action, position = self._session, self._arguments.action, self._arguments.position
        if action in ("remove", "now") and position is None:
            raise UsageError(f"Say which turn: `%acp queue {action} 1`. `%acp queue` lists them.")
        if action == "now":
            session.send_now(position)
        elif action:
            session.dequeue(position if action == "remove" else None)
        return reports.queue(session.engine)

    def model(self) -> Bundle | None:
        return self._configure("model", self._arguments.model)

    def mode(self) -> Bundle | None:
        return self._configure("mode", self._arguments.mode)

    def config(self) -> Bundle | None:
        return self._configure(self._arguments.key, self._arguments.value)

    def history(self) -> Bundle:
        learn_secrets(self._session.engine)
        return reports.history(self._session.engine)

    def show(self) -> None:
        turns, number = self._session.turns, self._arguments.number
        if not turns or (number is not None and not 1 <= number <= len(turns)):
            raise UsageError(f"The session has {reports.count(len(turns), 'turn')}. `%acp history` lists them.")
        for bundle in Painter(turns[(number or 0) - 1], learn_secrets(self._session.engine)).outputs(full=True):
            self.display(bundle)

    def export(self) -> Bundle:
        self._session.export(self._arguments.file)
        return notes.line(f"Wrote {reports.count(len(self._session.turns), 'turn')} to {self._arguments.file}.")

    def undo(self) -> Bundle:
        names = ", ".join(self._session.engine.context.masker.relative(str(path)) for path in self._session.undo())
        return notes.line(f"Restored {names}. Commands and kernel state are not undone.")

    def tape(self) -> Bundle:
        from .tape import report

        return report(self._session.engine, self._arguments.action, self._arguments.yes)

    def agents(self) -> Bundle:
        if self._arguments.refresh:
            registry.refresh()
        return reports.agents(catalog.all_agents(self._magics.agents))

    def install(self) -> Bundle:
        agent = catalog.find_agent(self._arguments.agent, self._magics.agents)
        install.install(agent, print)
        return notes.line(f"Installed {agent.name}. Start it with `%acp start {agent.id}`.")

    def login(self) -> Bundle:
        method = self._arguments.method or ""
        if self._arguments.session or not live.needs_login:
            self._session.login(method)
            return notes.line("Logged in.")
        starting.log_in(method, live.needs_login)
        live.needs_login = None
        return notes.line("Logged in. Run the cell that failed again.")

    def logout(self) -> Bundle:
        self._session.logout()
        return notes.line("Logged out.")

    def doctor(self) -> Bundle:
        magics, findings = self._magics, list(doctor.check_setup())
        if agent := self._arguments.agent:
            findings += doctor.check_agent(starting.options_for(agent, custom_agents=magics.agents))
        elif live.last_tried:
            findings += doctor.check_agent(live.last_tried)
        else:
            findings.append(("Agent", "note", "Name one to check it: `%acp doctor claude-acp`."))
        return notes.table(("Check", "Result", "Details"), findings)

    def log(self) -> Bundle:
        return notes.preformatted(self._session.log())

    def _session_to_prompt(self) -> Session:
        if self._magics.agent and not self._arguments.session and not live.entries():
            run(self._magics, "start", None)
        return self._session

    def _configure(self, key: str | None, value: str | None) -> Bundle | None:
        session, host = self._session, host_for(self._shell)
        if key and value is not None:
            session.configure(key, value)
            return notes.line(f"{key}: {session.state.label(key)}")
        options = [option for option in session.state.options if not key or option is session.state.option(key)]
        if not options:
            raise unknown("option", key or "", [option.id for option in session.state.options])
        if not (isinstance(host, NotebookHost) and host.may_have_page()):
            return reports.options(options)
        import ipywidgets

        from ..widgets.picker import picker

        watch = partial(session.on, "config.updated")
        box = ipywidgets.VBox([picker(option, partial(session.configure, option.id), watch) for option in options])
        # Where widgets do not show, the text does.
        return widget_bundle(box) | {"text/plain": reports.options(options)["text/plain"]}

    def _start_options(self) -> Json:
        given = {key: value for key, value in vars(self._arguments).items() if value is not None}
        options = {key: value for key, value in given.items() if key in starting.StartOptions.__optional_keys__}
        for key in options.keys() & {"env", "headers"}:
            options[key] = dict(map(self._pair, options[key]))
        return options | {"custom_agents": self._magics.agents, "start_timeout": self._magics.start_timeout}

    def _pair(self, text: str) -> tuple[str, str]:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise UsageError("--env and --header take KEY=VALUE.")
        if value.startswith("$") and value[1:].isidentifier():
            known = {**os.environ, **self._shell.user_ns}
            if value[1:] not in known:
                raise UsageError(f"There is no Python or environment variable for the value of {key}. Define it first.")
            value = str(known[value[1:]])
        return key, value

    def _evaluate_type(self, expression: str) -> Any:
        names = {name: getattr(typing, name) for name in ("Literal", "Optional", "Any", "Annotated")}
        try:
            value = eval(expression, names | self._shell.user_ns)
        except Exception as error:
            raise UsageError(f"--type {expression} cannot be evaluated: {error}. Define or import it first.") from None
        return self._evaluate_type(value) if isinstance(value, str) and expression[0] in "'\"" else value
