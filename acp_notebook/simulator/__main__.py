"""The command line: `python -m acp_notebook.simulator` and `acp-simulator`."""

import argparse
import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .._version import __version__
from ..model.errors import UsageError
from .login import TERMINAL_FLAG, Login
from .settings import CAPABILITIES, Settings


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acp-simulator",
        description="A deterministic ACP agent on stdin and stdout. Start it from an ACP client and send /help.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--version", action="version", version=__version__)
    add("--legacy", action="store_true", help="offer modes and models in place of config options")
    add(
        "--without",
        metavar="CAP[,CAP]",
        action="extend",
        type=lambda names: names.split(","),
        help=f"drop capabilities: {', '.join(CAPABILITIES)}",
    )
    add("--login", choices=["none", "agent", "terminal"], help="the kind of login to demand (default: none)")
    add("--login-at", choices=["new", "prompt"], help="when to demand it (default: new)")
    add(TERMINAL_FLAG, dest="sign_in", action="store_true", help="log in on this terminal, then exit")
    add("--state-dir", metavar="DIR", type=Path, help="where to keep sessions and logins")
    add("--delay", metavar="SECONDS", type=float, help="pause between chunks of text")
    add("--script", metavar="FILE", type=Path, help="JSON that maps a part of a prompt to the steps of its reply")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    flags = vars(parser.parse_args(arguments))
    sign_in = flags.pop("sign_in", False)
    try:
        settings = Settings(**flags)
        login = Login(settings)
    except (UsageError, OSError) as error:
        parser.error(str(error))
    with suppress(KeyboardInterrupt):
        if sign_in:
            login.ask_on_terminal()
            return
        from .serving import serve_stdio  # The SDK is slow to import, and nothing above needs it.

        try:
            asyncio.run(serve_stdio(settings))
        except UsageError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
