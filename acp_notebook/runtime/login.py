"""Logging in, once an agent has said that it needs it."""

import asyncio
import os
import shlex
import sys
from dataclasses import replace

from ..agents.catalog import recognise
from ..model.errors import AgentError, LoginRequired, UsageError, unknown
from ..model.json import Json, as_object, as_objects, as_text, dig
from ..model.masking import is_secret_name
from ..model.text import plain
from .connect import Command, find_command
from .context import Context
from .loop import spawn
from .wire.link import Link
from .wire.process import Child

_QUIET_SECONDS = 0.7


async def log_in(context: Context, link: Link, wanted: str = "", reason: str = "") -> bool:
    """Offer the agent's methods, or use the `wanted` one. Returns whether the agent must be restarted to notice."""
    methods = [method for method in as_objects(link.hello.get("authMethods")) if as_text(method.get("id"))]
    method = next((method for method in methods if wanted in (method["id"], method.get("name"))), None)
    if not (methods or reason):
        raise UsageError(f"{link.name} offers no way to log in. If it needs a key, pass that with --env.")
    if wanted and not method:
        raise unknown("login method", wanted, [method["id"] for method in methods])
    if methods and not method:
        picked = await context.desk.choose(f"Log in to {link.name}:", list(map(_label, methods)), "cancels")
        method = None if picked is None or picked < 0 else methods[picked]
    if not method:
        raise _needed(context, link, methods, reason)
    if command := _terminal_command(context, method):
        if sys.platform == "win32" or not await _run_on_terminal(context, command):
            raise _needed(context, link, [method], "The login did not finish.")
        return True
    if method.get("type") == "env_var":
        await _ask_for_variables(context, link, method)
        return True
    if method.get("type") == "terminal":
        raise _needed(context, link, [method], reason)
    await _authenticate(context, link, method)
    return False


def _label(method: Json) -> str:
    return plain(
        ": ".join(filter(None, (as_text(method.get("name"), method["id"]), as_text(method.get("description")))))
    )


def _needed(context: Context, link: Link, methods: list[Json], reason: str) -> LoginRequired:
    known = recognise(as_object(link.hello.get("agentInfo")))
    steps = [known.login_hint] if known and known.login_hint else []
    for method in methods:
        command = _terminal_command(context, method)
        how = f"run `{shlex.join(command.argv)}` in a terminal" if command else f"`%acp login {method['id']}`"
        steps.append(f"{_label(method).strip()}: {how}")
    listing = "".join(f"\n  - {step}" for step in steps or ["Log in with its own program, or pass its key with --env."])
    return LoginRequired(f"{link.name} needs a login. {reason}".strip() + f" Do one of these, then try again:{listing}")


def _terminal_command(context: Context, method: Json) -> Command | None:
    older = as_object(dig(method, "_meta", "terminal-auth"))
    base = find_command(context.options) if older or method.get("type") == "terminal" else None
    if not base or (context.options.remote and method.get("type") != "terminal"):
        return None
    source = method if method.get("type") == "terminal" else older
    program = base.argv if source is method else (as_text(older.get("command")),)
    env = {name: str(value) for name, value in as_object(source.get("env")).items()}
    return replace(base, argv=(*program, *map(str, source.get("args") or ())), env=base.env | env)


async def _run_on_terminal(context: Context, command: Command) -> bool:
    """Relay a login program through `input()`, which also reaches a kernel on another machine."""
    import termios

    loop, printed = asyncio.get_running_loop(), bytearray()
    ours, theirs = os.openpty()
    child = Child(lambda *_: None)
    try:
        # Without echo, so that what the user types is not saved in the notebook.
        settings = termios.tcgetattr(theirs)
        settings[3] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, settings)
        termios.tcsetwinsize(theirs, (50, 1000))
        await child.start(command.argv, context.options.cwd, command.env, stdin=theirs, stdout=theirs, stderr=theirs)
        loop.add_reader(ours, lambda: printed.extend(os.read(ours, 65536)))
        try:
            patience = 20
            while True:
                size = len(printed)
                await asyncio.wait([child.ended], timeout=_QUIET_SECONDS)
                patience -= 1
                if not child.ended.done() and (len(printed) != size or (not printed and patience > 0)):
                    continue
                await context.desk.say(context.masker.mask(plain(printed.decode(errors="replace")).strip()))
                printed.clear()
                if child.ended.done():
                    return child.ended.result() == 0
                reply = await context.desk.read_line("Your reply (just Enter if it wants none): ", secret=True)
                if reply is None:
                    return False
                os.write(ours, reply.encode() + b"\r")
                patience = 5
        finally:
            loop.remove_reader(ours)
            await child.stop()
    finally:
        os.close(ours)
        os.close(theirs)


async def _ask_for_variables(context: Context, link: Link, method: Json) -> None:
    for variable in as_objects(method.get("vars")):
        name = as_text(variable.get("name"))
        secret = variable.get("secret", True) or is_secret_name(name)
        value = await context.desk.read_line(plain(f"{name}: "), secret=bool(secret))
        if value:
            context.options = replace(context.options, env={**context.options.env, name: value})
        elif not variable.get("optional"):
            raise LoginRequired(
                f"{link.name} needs {plain(name)}. Pass it with --env, or set it before you start Jupyter."
            )
    context.learn_secrets()


async def _authenticate(context: Context, link: Link, method: Json) -> None:
    """Agents print the address to visit on stderr, so that is relayed while we wait."""
    context.log.clear_stderr()
    waiting = spawn(link.request("authenticate", {"methodId": method["id"]}))
    try:
        while not (await asyncio.wait([waiting], timeout=_QUIET_SECONDS))[0]:
            if printed := context.log.stderr():
                context.log.clear_stderr()
                await context.desk.say(printed)
        waiting.result()
    except AgentError as error:
        raise LoginRequired(f"{error}. Try `%acp login` again, or pass a key with --env.", error.code) from None
    finally:
        waiting.cancel()
