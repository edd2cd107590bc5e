"""Takes any agent through a session's life, in a scratch directory, approving nothing."""

import os
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..agents.catalog import recognise
from ..agents.launch import split_command
from ..model.errors import AcpError, TurnCancelled
from ..model.json import Json, as_object, dig
from ..runtime.loop import submit
from ..runtime.wire.link import Link
from .session import Session
from .starting import start

Outcome = Literal["pass", "fail", "unsupported", "inconclusive"]
"""`inconclusive` means that the model did not do what the scenario needs."""

_FILE = "check.txt"


class Prompts(NamedTuple):
    short: str
    long: str
    write: str


_FOR_A_MODEL = Prompts(
    "Reply with the word ready, and use no tools.",
    "Count from 1 to 2000 in words, and use no tools.",
    f"Create the file {_FILE} in the current directory, holding the word hello. If that is refused, stop.",
)
_FOR_THE_SIMULATOR = _FOR_A_MODEL._replace(
    long='/simulate [{"say": "One."}, {"sleep": 600}]', write=f"/write {_FILE} hello"
)


class Result(NamedTuple):
    scenario: str
    outcome: Outcome
    detail: str = ""


class _Verdict(Exception):
    def __init__(self, outcome: Outcome, detail: str) -> None:
        super().__init__(detail)
        self.outcome = outcome


def _require(holds: object, detail: str, otherwise: Outcome = "fail") -> None:
    if not holds:
        raise _Verdict(otherwise, detail)


class _Scenarios:
    """They share one session, in the order of `_ORDER`."""

    def __init__(self, agent: str, command: str | Sequence[str], directory: Path, timeout: float) -> None:
        self._directory, self._timeout, self._hide_resume = directory, timeout, False
        self.session: Session = start(
            agent,
            command=command,
            cwd=directory,
            permissions="deny",
            questions=lambda question: None,
            store=False,
            kernel_tools=False,
            start_timeout=timeout,
            middleware=[self._without_resume],
        )
        self._conversation = self.session.engine.conversation
        self._hello = self._link.hello
        known = recognise(as_object(self._hello.get("agentInfo")))
        self._prompts = _FOR_THE_SIMULATOR if known and known.id == "simulator" else _FOR_A_MODEL

    @contextmanager
    def deadline(self) -> Iterator[None]:
        """End the agent if a scenario outlasts all its steps' time, since only prompts and starts time out."""
        timer = threading.Timer(3 * self._timeout, lambda: submit(self._link.end(gently=False)))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def prompt(self, session: Session | None = None) -> None:
        turn = (session or self.session).prompt(self._prompts.short, timeout=self._timeout)
        _require(turn.stop_reason == "end_turn", f"It stopped with {turn.stop_reason!r}.")
        _require(turn.text.strip(), "It sent no text.")

    def cancel(self) -> None:
        queue = self.session.engine.queue

        def stop(event: object) -> None:
            if queue.running:
                queue.stop(queue.running)

        stop_listening = self.session.on("message.delta", stop)
        try:
            with suppress(TurnCancelled):
                self.session.prompt(self._prompts.long, timeout=self._timeout)
        finally:
            stop_listening()
        turn = self.session.turns[-1]
        _require(self._link.alive, "It did not stop, and had to be ended.")
        _require(turn.text, "It sent no text.")
        _require(turn.stop_reason != "end_turn", "It finished its answer first.", "inconclusive")
        _require(turn.stop_reason == "cancelled", "It did not answer with the stop reason 'cancelled'.")
        self.prompt()

    def permission(self) -> None:
        turn = self.session.prompt(self._prompts.write, timeout=self._timeout)
        _require(not (self._directory / _FILE).exists(), "It wrote a file that nobody had allowed.")
        _require(turn.permissions, "It did not try to write.", "inconclusive")

    def mode(self) -> None:
        self._set_again("mode")

    def model(self) -> None:
        self._set_again("model")

    def list(self) -> None:
        self._needs("sessionCapabilities", "list")
        _require(self._listed(), "The session is not in its list.")

    def fork(self) -> None:
        self._needs("sessionCapabilities", "fork")
        with self.session.fork() as fork:
            _require(fork.engine.conversation.origin == "fork", "It refused session/fork.")
            self.prompt(fork)

    def resume(self) -> None:
        self._needs("sessionCapabilities", "resume")
        self._continue("resume")

    def load(self) -> None:
        self._needs("loadSession")
        self._hide_resume = True
        self._continue("load")

    def close(self) -> None:
        self._needs("sessionCapabilities", "close")
        self.session.request("session/close")

    def delete(self) -> None:
        self._needs("sessionCapabilities", "delete")
        self.session.delete_agent_session(self._conversation.session_id)
        _require(not (self._link.supports("sessionCapabilities", "list") and self._listed()), "It is still listed.")

    @property
    def _link(self) -> Link:
        if not self._conversation.link:
            raise _Verdict("fail", "The agent is not running.")
        return self._conversation.link

    def _needs(self, *capability: str) -> None:
        _require(dig(self._hello, "agentCapabilities", *capability) not in (None, False), "", "unsupported")

    def _listed(self) -> bool:
        return self._conversation.session_id in (entry.get("sessionId") for entry in self.session.agent_sessions())

    def _set_again(self, category: str) -> None:
        """Another value might cost money, or let the agent act unasked."""
        if not (option := self.session.state.option(category)):
            raise _Verdict("unsupported", "")
        self.session.configure(category, option.value)

    def _continue(self, way: str) -> None:
        self.session.restart()
        _require(self._conversation.origin == way, f"A new process refused session/{way}.")
        self.prompt()

    def _without_resume(self, direction: str, message: Json) -> Json:
        """The runtime loads a session only if it cannot resume it."""
        if self._hide_resume and direction == "in":
            as_object(dig(message, "result", "agentCapabilities", "sessionCapabilities")).pop("resume", None)
        return message


_ORDER: tuple[Callable[[_Scenarios], None], ...] = (
    _Scenarios.prompt,
    _Scenarios.cancel,
    _Scenarios.permission,
    _Scenarios.mode,
    _Scenarios.model,
    _Scenarios.list,
    _Scenarios.fork,
    _Scenarios.resume,
    _Scenarios.load,
    _Scenarios.close,
    _Scenarios.delete,
)


def check(agent: str = "", *, command: str | Sequence[str] = (), timeout: float = 120) -> Generator[Result, None, None]:
    """Each scenario's result as it is known. `timeout` is in seconds, for each step."""
    with tempfile.TemporaryDirectory(prefix="acp-check-") as scratch:
        try:
            words = split_command(command) if isinstance(command, str) else list(command)
            # The agent runs in the scratch directory, where `python agent.py` would find nothing.
            words[1:] = [str(Path(word).absolute()) if os.path.isfile(word) else word for word in words[1:]]  # noqa: PTH113
            scenarios = _Scenarios(agent, words, Path(scratch), timeout)
        except AcpError as error:
            yield Result("start", "fail", str(error))
            return
        with closing(scenarios.session):
            yield Result("start", "pass")
            for scenario in _ORDER:
                try:
                    with scenarios.deadline():
                        scenario(scenarios)
                except _Verdict as verdict:
                    yield Result(scenario.__name__, verdict.outcome, str(verdict))
                except AcpError as error:
                    yield Result(scenario.__name__, "fail", str(error))
                else:
                    yield Result(scenario.__name__, "pass")
