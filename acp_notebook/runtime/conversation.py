"""One ACP session: opening it, keeping its settings, and carrying it on in a new agent process when need be."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypeVar

from ..model.errors import AgentError, AgentExited, LoginRequired, StartError, UsageError, unknown
from ..model.json import Json, as_text
from ..model.turn import Turn
from .client.inbox import Inbox
from .connect import connect
from .context import Context
from .edits import Edits
from .login import log_in
from .prompt import retell, text_block
from .wire.link import Link

T = TypeVar("T")
Origin = Literal["new", "resume", "load", "fork", "seed"]
ORIGINS: dict[Origin, str] = {
    "resume": "the agent resumed the conversation",
    "load": "the agent loaded the conversation",
    "fork": "the agent forked the conversation",
    "seed": "a new conversation that is given our transcript",
}
_CLOSE_SECONDS = 2


class Conversation:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.edits = Edits(context)
        self.inbox = Inbox(context, self.edits)
        self.session_id = ""
        """The agent's id for it, which outlives the agent's process."""
        self.origin: Origin = "new"
        self.history: list[Turn] = []
        """The turns that the agent should remember."""
        self.told = 0
        """How many of them it does."""
        self._ready = False
        self._system_told = False
        self._opening, self._connecting = asyncio.Lock(), asyncio.Lock()

    @property
    def link(self) -> Link | None:
        return self.inbox.link

    @property
    def ready(self) -> bool:
        return self._ready and self.link is not None and self.link.alive

    def share(self, link: Link) -> None:
        """Use another conversation's agent process, unless its calls would then reach the wrong toolbox."""
        if self.inbox.toolbox and self.context.quirks.pools_mcp_servers:
            return
        link.receivers.append(self.inbox)
        self.inbox.link = link

    async def connected(self) -> Link:
        """The link, to a new agent process if the last one has ended."""
        async with self._connecting:
            if self.link and not self.link.alive:
                await self.disconnect()
            self.inbox.link = self.link or await connect(self.context, self.inbox)
            return self.inbox.link

    async def abandon(self) -> None:
        """Give up on an agent that does not answer. A process that others share lives on for them."""
        if self.link and len(self.link.receivers) > 1:
            await self.disconnect()
        elif self.link:
            await self.link.end(gently=False)

    async def open(self, fork_of: str = "") -> Link:
        """The link, with the session open on it in the right mode. Nothing is prompted before this succeeds."""
        async with self._opening:
            if not self.ready:
                status = self.context.transcript.state.status
                self.context.transcript.set_status("starting")
                try:
                    await self.with_login(lambda: self._open(fork_of))
                finally:
                    self.context.transcript.set_status(status)
            assert self.link
            return self.link

    async def with_login(self, attempt: Callable[[], Awaitable[T]]) -> T:
        try:
            return await attempt()
        except LoginRequired as error:
            if error.code is None:
                raise  # The user has just declined to log in.
            await self.login(reason=f"({error})")
            return await attempt()

    async def login(self, method: str = "", reason: str = "") -> None:
        if await log_in(self.context, await self.connected(), method, reason):
            await self.disconnect()

    async def disconnect(self) -> None:
        """Let go of the agent. The next `open` continues the conversation."""
        link, was_ready = self.link, self.ready
        self.inbox.link, self._ready = None, False
        if link:
            try:
                await self.inbox.settle()
                if was_ready:
                    await self._close_session(link)
            finally:
                await asyncio.gather(self.inbox.terminals.kill_all(release=True), link.release(self.inbox))

    async def rewind(self, history: Sequence[Turn]) -> None:
        """Make the agent start afresh, knowing only these turns."""
        if self.ready and self.link:
            await self._close_session(self.link)
        self.session_id, self.history, self.told, self._ready = "", list(history), 0, False

    def preface(self) -> list[Json]:
        """The blocks that go before the next prompt, until `heard` is called."""
        system = "" if self._system_told else self.context.options.system
        untold = self.history[self.told :]
        texts = [
            system and f"Instructions for this whole conversation:\n{system}\n\n",
            retell(untold, self.context.masker) if untold else "",
            *(f"Note: {note}\n\n" for note in self.context.notes),
        ]
        return [text_block(text) for text in texts if text]

    def heard(self) -> None:
        self._system_told, self.told, self.context.notes = True, len(self.history), []

    async def configure(self, key: str, wanted: str | bool) -> None:
        """Change an option, now and after every restart."""
        await self.open()
        value = await self._set(key, wanted)
        options, state = self.context.options, self.context.transcript.state
        option = state.option(key)
        assert option
        if option is state.option("mode"):
            self.context.options = replace(options, mode=str(value))
        elif option is state.option("model"):
            self.context.options = replace(options, model=str(value))
        else:
            self.context.options = replace(options, config={**options.config, option.id: value})

    async def _open(self, fork_of: str) -> None:
        link = await self.connected()
        link.unroute(self.inbox)
        self.context.transcript.forget_agent_ids()
        seconds = self.context.options.start_timeout
        # A load replays the history, and so do some agents' resume and fork, before or just after their response.
        self.inbox.loading = True
        try:
            async with asyncio.timeout(seconds):
                await self._open_session(link, fork_of)
                await self._apply_settings(link)
        except TimeoutError:
            await self.abandon()
            cause = link.with_stderr(f"{link.name} did not open a session within {seconds:g} s.")
            raise StartError(f"{cause}Run `%acp doctor` to check the set-up.") from None
        finally:
            self.inbox.loading = False
        self._ready = True

    async def _open_session(self, link: Link, fork_of: str) -> None:
        params = await self._session_params(link)
        if fork_of and link.supports("sessionCapabilities", "fork"):
            with suppress(AgentError):
                forked = await link.request("session/fork", params | {"sessionId": fork_of})
                return self._opened(link, "fork", forked)
        ways: dict[Origin, bool] = {
            "resume": link.supports("sessionCapabilities", "resume"),
            "load": link.supports("loadSession"),
        }
        for way in (way for way, supported in ways.items() if supported and self.session_id and self.told):
            self.inbox.session_id = self.session_id
            link.route(self.session_id, self.inbox)
            try:
                response = await link.request(f"session/{way}", params | {"sessionId": self.session_id})
                return self._opened(link, way, response | {"sessionId": self.session_id})
            except (LoginRequired, AgentExited):
                raise
            except AgentError:
                continue  # Agents word "no such session" in many ways.
        link.unroute(self.inbox)
        self.inbox.loading = False
        response = await link.request("session/new", params)
        self.told, self._system_told = 0, "systemPrompt" in params
        self.context.transcript.state.reported_cost = 0
        return self._opened(link, "seed" if self.history else "new", response)

    def _opened(self, link: Link, origin: Origin, response: Json) -> None:
        if not as_text(response.get("sessionId")):
            raise StartError(f"{link.name} opened a session without an id. Try another version of it.")
        self.origin = origin
        self.session_id = self.inbox.session_id = response["sessionId"]
        self._system_told |= origin not in ("new", "seed")
        self.context.transcript.read_options(response)
        link.route(self.session_id, self.inbox)

    async def _session_params(self, link: Link) -> Json:
        options = self.context.options
        for server in options.mcp:
            if "type" in server and not link.supports("mcpCapabilities", server["type"]):
                raise UsageError(f"{link.name} cannot use {server['type']} MCP servers. Remove {server['name']!r}.")
        ours = [await self.inbox.toolbox.serve()] if self.inbox.toolbox else []
        params: Json = {"cwd": str(options.cwd), "mcpServers": [*ours, *options.mcp]}
        if meta := self.context.quirks.session_meta:
            params["_meta"] = meta
        if options.add_dirs and link.supports("sessionCapabilities", "additionalDirectories"):
            params["additionalDirectories"] = list(map(str, options.add_dirs))
        elif options.add_dirs:
            self.context.notes.append(f"The workspace also takes in {', '.join(map(str, options.add_dirs))}.")
        if options.system and link.supports("sessionCapabilities", "systemPrompt"):
            params["systemPrompt"] = {"mode": "append", "content": [text_block(options.system)]}
        return params

    async def _apply_settings(self, link: Link) -> None:
        options = self.context.options
        # The model goes first, since it can change which other options there are.
        if options.model:
            await self._set("model", options.model)
        for key, setting in options.config.items():
            await self._set(key, setting)
        if options.mode:
            await self._set("mode", options.mode)
        elif mode := self.context.quirks.asking_mode:
            try:
                await self._set("mode", mode)
            except (UsageError, AgentError) as error:
                cause = f"{link.name} could not be put in the mode where it asks before it acts ({error})"
                raise StartError(f"{cause}. Choose a mode yourself with --mode.") from None

    async def _set(self, key: str, wanted: str | bool) -> str | bool:
        transcript, link = self.context.transcript, self.link
        option = transcript.state.option(key)
        if not option or not link:
            raise unknown(
                f"option of {self.context.agent_name}:", key, [known.id for known in transcript.state.options]
            )
        value = option.resolve(wanted)
        params: Json = {
            "configId": option.id,
            "value": value,
            **({"type": "boolean"} if isinstance(value, bool) else {}),
        }
        if option.method != "session/set_config_option":
            params = {f"{option.category}Id": value}
        response = await link.request(option.method, {"sessionId": self.session_id, **params})
        transcript.read_options(response, (option.id, value))
        now = transcript.state.option(option.id)
        if option.category == "mode" and now and now.value != value:
            raise AgentError(f"{link.name} stayed in mode {now.value!r}")
        return value

    async def _close_session(self, link: Link) -> None:
        if link.supports("sessionCapabilities", "close"):
            with suppress(AgentError, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await link.request("session/close", {"sessionId": self.session_id})
