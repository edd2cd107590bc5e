"""Answers a session's turns from its tape where it can, and from the agent where it must."""

import uuid
from contextlib import suppress
from dataclasses import asdict, replace

from ..agents.catalog import all_agents
from ..model.errors import TapeError, UsageError, unknown
from ..model.records import dump_turn
from ..model.state import Option
from ..runtime.connect import catalog_agent
from ..runtime.engine import Engine
from ..runtime.exchange import LiveResponder
from ..runtime.request import Request
from .differences import explain_miss
from .files import recorded_edits
from .keys import agent_of, key_for
from .portable import Portable
from .records import Closing, Key, Opening, Recording, Setup
from .replay import Replay
from .run import Run
from .tape import tape_at
from .trust import trust


def responder_for(engine: Engine, live: LiveResponder) -> "TapeResponder":
    return TapeResponder(engine, live)


class TapeResponder:
    def __init__(self, engine: Engine, live: LiveResponder) -> None:
        assert engine.options.tape
        self._conversation, self._context, self._live = engine.conversation, engine.context, live
        self._portable = Portable(engine.context)
        self._mode = engine.options.tape_mode
        # A worker of `map` is never stored itself, and its turns count for the session that it works for.
        owner = engine.parent or engine
        self._store = owner.options.store
        self.run: Run = (
            owner.responder.run
            if engine.parent and isinstance(owner.responder, TapeResponder)
            else Run(engine.conversation)
        )
        self.tape = tape_at(engine.options.tape)

    async def open(self) -> None:
        self.tape.refresh()
        if self._mode == "replay" and not self.tape.path.exists():
            raise TapeError(f"There is no tape {self.tape.path.name} to replay. Record it with --tape-mode auto.")
        if self._mode == "replay" or (self._mode == "auto" and self._recorded_setup()):
            self._restore_setup()
        else:
            await self._live.open()
            self._record_setup()

    async def configure(self, key: str, wanted: str | bool) -> None:
        model, state = self._context.options.model, self._context.transcript.state
        option = state.option(key)
        if self._mode == "replay" or (self._mode == "auto" and not self._conversation.link and _offers(option, wanted)):
            if not option:
                raise unknown("option on the tape:", key, [known.id for known in state.options])
            self._remember(key, option, wanted)
            self._restore_setup()
        else:
            await self._live.configure(key, wanted)
            if self._context.options.model != model:
                self._record_setup()

    async def respond(self, request: Request) -> None:
        self.tape.refresh()
        key = key_for(request, self._context.options, self._portable)
        place = None if request.independent else await self.run.place(request.desk)
        parent = None if place is None else self.run.parent(place)
        if replay := self._find(request, key, parent):
            await replay.play(store=self._store)
            recording_id = replay.recording.id
            if place is not None:
                if self.run.repeat(place, recording_id, request.desk):
                    return
                await self.run.cut(place)
                self._conversation.history.append(request.turn)
        else:
            if place is not None:
                await self.run.cut(place)
            recording_id = await self._record(request, key, parent)
        if not request.stopped:
            (self.run.add_mapped if place is None else self.run.add)(recording_id, request.desk)

    def _remember(self, key: str, option: Option, wanted: str | bool) -> None:
        """The tape may say which model a name means, since keys need its id, but never which mode."""
        value, options, state = option.resolve(wanted), self._context.options, self._context.transcript.state
        if key.casefold() == "mode":
            self._context.options = replace(options, mode=str(wanted))
        elif option is state.option("model"):
            self._context.options = replace(options, model=str(value))
        else:
            self._context.options = replace(options, config={**options.config, key: wanted})

    def _find(self, request: Request, key: Key, parent: str | None) -> Replay | None:
        if self._mode == "record" or (self._mode == "auto" and request.fresh):
            return None
        problem = ""
        if recording := self.tape.find(key, parent, any_parent=request.keep):
            try:
                return Replay(self._conversation, request, self.tape, recording, self._portable)
            except ValueError as error:
                # Validators can change while the schema stays the same.
                cause = str(error).rpartition("\n")[0] or error
                problem = f"The answer on line {recording.span.start + 1} no longer fits the type. {cause}"
        if self._mode == "replay":
            problem = problem or explain_miss(self.tape, key, parent)
            raise TapeError(
                f"{self.tape.path.name} has no recording of this turn. {problem}\n"
                "Replay mode asks no agent. To record the turn, use --tape-mode auto."
            )
        return None

    async def _record(self, request: Request, key: Key, parent: str | None) -> str:
        transcript, turn, pack = self._context.transcript, request.turn, self._portable.pack
        values = {option.id: option.value for option in transcript.state.options}
        await self._live.respond(request)
        closing = Closing(
            end=uuid.uuid4().hex[:12],
            stop_reason=turn.stop_reason,
            usage=turn.usage,
            title=pack(transcript.state.title),
            options=pack({o.id: o.value for o in transcript.state.options if values.get(o.id, o.value) != o.value}),
        )
        edits = recorded_edits(self._conversation, key, self._portable)
        opening = Opening(turn=closing.end, parent=parent, key=key)
        recording = Recording(opening, pack(dump_turn(turn)["items"]), edits, closing)
        try:
            if not request.stopped:
                self.tape.append(recording)
                if edits or any(call.in_kernel for call in turn.tool_calls):
                    trust(self.tape.recordings[-1], lasting=self._store)
        except TapeError as error:
            # The answer has been paid for, so it is still given.
            transcript.notify("The turn was not recorded", str(error), "error")
        return recording.id

    def _recorded_setup(self) -> Setup | None:
        options = self._context.options
        return self.tape.setup(options.name, agent_of(options, self._portable), options.model)

    def _record_setup(self) -> None:
        context, options = self._context, self._context.options
        known = (agent.id for agent in all_agents(options.custom_agents) if agent.quirks == context.quirks)
        setup = Setup(
            setup=options.name,
            agent=agent_of(options, self._portable),
            model=options.model,
            name=self._portable.pack(context.agent_name),
            known_as=next(known, "") if context.quirks.asking_mode or context.quirks.asking_env else "",
            options=self._portable.pack([asdict(option) for option in context.transcript.state.options]),
        )
        if setup != self._recorded_setup():
            self.tape.append(setup)

    def _restore_setup(self) -> None:
        """Make the session look as it would with the agent running."""
        context, options, transcript = self._context, self._context.options, self._context.transcript
        if agent := catalog_agent(options):
            context.agent_name, context.quirks = agent.name, agent.quirks
        if setup := self._recorded_setup():
            context.agent_name, transcript.state.options = setup.name, setup.options
            for agent in all_agents(options.custom_agents):
                if agent.id == setup.known_as:
                    context.quirks = agent.quirks
        wanted = {"model": options.model, **options.config, "mode": options.mode or context.quirks.asking_mode}
        for key, value in wanted.items():
            if (option := transcript.state.option(key)) and _offers(option, value):
                transcript.read_options({}, (option.id, option.resolve(value)))


def _offers(option: Option | None, wanted: str | bool) -> bool:
    with suppress(UsageError):
        return option is not None and option.resolve(wanted) is not None
    return False
