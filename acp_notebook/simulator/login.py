"""A pretend account. Being logged in is a file, so that every process with the same state directory agrees."""

import sys

from ..model.json import Json
from .settings import Settings

METHOD_ID = "simulator-login"
TERMINAL_FLAG = "--sign-in"
CODE = "1234"


class Login:
    def __init__(self, settings: Settings) -> None:
        self._kind = settings.login
        self._marker = settings.state_folder("logins") / settings.login

    @property
    def needed(self) -> bool:
        return self._kind != "none" and not self._marker.exists()

    def record(self) -> None:
        self._marker.touch()

    def forget(self) -> None:
        self._marker.unlink(missing_ok=True)

    def methods(self, client_has_terminal: bool) -> list[Json]:
        if self._kind == "agent":
            return [{"id": METHOD_ID, "name": "Log in to the simulator"}]
        if self._kind == "terminal" and client_has_terminal:
            return [{"id": METHOD_ID, "name": "Log in with a code", "type": "terminal", "args": [TERMINAL_FLAG]}]
        return []

    def status(self) -> Json:
        if self._kind == "none":
            return {"state": "not_required"}
        if self.needed:
            return {"state": "unauthenticated"}
        return {"state": "authenticated", "accounts": [{"label": "Simulator account", "active": True}]}

    def ask_on_terminal(self) -> None:
        print(f"Simulator login. Your code is {CODE}.\nCode: ", end="", flush=True)
        if sys.stdin.readline().strip() != CODE:
            sys.exit(f"Wrong code. Run the command again and enter {CODE}.")
        self.record()
        print("Logged in.")
