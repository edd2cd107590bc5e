"""Which writes and commands an approval has already covered, so that the user is not asked twice."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...model.items import PermissionOption, ToolCall
from ...model.json import as_text, dig

EDIT_KINDS = ("edit", "delete", "move")
_SHELLS = ("sh", "bash", "zsh", "dash")

Subject = tuple[Path, str]
"""A file, or a directory and a command."""


class Coverage:
    """A "once" covers one use in its own turn. An "always" covers that path or command for the session."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._once: Counter[Subject] = Counter()
        self._always: set[Subject] = set()

    def add(self, call: ToolCall, choice: PermissionOption) -> None:
        covered: list[Subject] = []
        if call.kind in EDIT_KINDS:
            covered += [((self._cwd / path).resolve(), "") for path in call.paths]
        elif call.kind == "execute":
            directory = (self._cwd / as_text(dig(call.raw_input, "cwd"))).resolve()
            covered.append((directory, as_text(dig(call.raw_input, "command")) or call.title.strip("`")))
        if choice.kind == "allow_always":
            self._always.update(covered)
        else:
            self._once.update(covered)

    def expire(self) -> None:
        self._once.clear()

    def take(self, path: Path, command: str = "") -> bool:
        """Use up the cover for a write to `path`, or for a command that runs there."""
        if self._once[path, command] > 0:
            self._once[path, command] -= 1
            return True
        return (path, command) in self._always

    def take_command(self, argv: Sequence[str], cwd: Path) -> bool:
        in_shell = len(argv) == 3 and argv[0].removeprefix("/usr").removeprefix("/bin/") in _SHELLS
        return self.take(cwd, shlex.join(argv)) or (in_shell and argv[1] in ("-c", "-lc") and self.take(cwd, argv[2]))
