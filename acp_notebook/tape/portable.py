"""Text as a tape holds it: with placeholders for secrets and for this machine's directories."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ..model.masking import Masker, map_strings, secrets_in
from ..runtime.context import Context
from .records import text_state

# Text that only looks like a placeholder gets a backslash, so that no secret is ever filled into it.
_LOOKALIKE = re.compile(r"‹(?=\\|secret:|root)")
_MARK = re.compile(r"‹\\|‹root\d*›|‹secret:([^‹›]+)›")


class Portable:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._roots = {f"‹root{place or ''}›": str(root) for place, root in enumerate(context.options.roots)}
        # The longest goes first, since one root can be inside another.
        by_length = sorted(self._roots.items(), key=lambda entry: -len(entry[1]))
        self._finders = [(mark, Masker(root)) for mark, root in by_length]

    def pack(self, value: Any) -> Any:
        """For any JSON value."""
        return map_strings(value, self._pack)

    def unpack(self, value: Any, missing: set[str] | None = None) -> Any:
        """The inverse. A secret that is not known here keeps its placeholder, and its name is added to `missing`."""

        def fill(mark: re.Match[str]) -> str:
            if not (name := mark[1]):
                return self._roots.get(mark[0], mark[0].removesuffix("\\"))
            secret = self._secret(name)
            if secret is None and missing is not None:
                missing.add(name.removesuffix(".json"))
            return secret or mark[0]

        return map_strings(value, lambda text: _MARK.sub(fill, text) if "‹" in text else text)

    def pack_file(self, data: bytes | None) -> str | None:
        """Bytes that are not UTF-8 survive as escapes."""
        return None if data is None else self._pack(data.decode(errors="surrogateescape"))

    def state(self, data: bytes | None) -> str:
        return text_state(self.pack_file(data))

    def path(self, path: Path) -> str:
        cwd = self._context.options.cwd
        return self._pack(Path(os.path.relpath(path, cwd) if path.drive == cwd.drive else path).as_posix())

    def _pack(self, text: str) -> str:
        text = self._context.masker.mask(_LOOKALIKE.sub(r"‹\\", text) if "‹" in text else text)
        for mark, finder in self._finders:
            text = finder.relative(text, mark)
        return text

    def _secret(self, name: str) -> str | None:
        if current := secrets_in(self._context.options.environment()).get(name):
            return current
        values = [value for value, known_as in self._context.masker.secrets.items() if known_as == name]
        if not values and name.endswith(".json") and (secret := self._secret(name.removesuffix(".json"))):
            return json.dumps(secret, ensure_ascii=False)[1:-1]
        # A variable that has had several values could mean any of them.
        return values[0] if len(values) == 1 else None
