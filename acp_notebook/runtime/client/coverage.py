"""Which writes and commands an approval has already covered, so that the user is not asked twice."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...model.items import PermissionOption, ToolCall
from ...model.json import as_text, dig

EDIT_KINDS = ("edit", "delete", "move")
_SHELLS = ("sh", "bash", "zsh", "dash")


class Coverage:
    """A "once" covers one use in its own turn. An "always" covers that path or command for the session."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._once: Counter[Path | str] = Counter()
        self._always: set[Path | str] = set()

    def add(self, call: ToolCall, choice: PermissionOption) -> None:
        covered: list[Path | str] = []
        if call.kind in EDIT_KINDS:
            covered += [(self._cwd / path).resolve() for path in call.paths]
        elif call.kind == "execute":
            covered.append(as_text(dig(call.raw_input, "command")) or call.title.strip("`"))
        if choice.kind == "allow_always":
            self._always.update(covered)
        else:
            self._once.update(covered)

    def new_turn(self) -> None:
        self._once.clear()

    def take(self, covered: Path | str) -> bool:
        if self._once[covered] > 0:
            self._once[covered] -= 1
            return True
        return covered in self._always

    def take_command(self, argv: Sequence[str]) -> bool:
        in_shell = len(argv) == 3 and Path(argv[0]).name in _SHELLS and argv[1] in ("-c", "-lc")
        return self.take(shlex.join(argv)) or (in_shell and self.take(argv[2]))
