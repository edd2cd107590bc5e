"""Pygments' lexers, run faster.

At each place Pygments tries every rule of the state in turn. Here only those that can start with the next character are
tried, which gives the same tokens. The rule table is not public, so the tests compare the two on many languages.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Error, Whitespace, _TokenType

from .patterns import COMMON, first_characters

Token = tuple[int, _TokenType, str]
Rule = tuple[Any, Any, Any]
"""A pattern's `match` method, a token type or a callback, and a change of state."""

_ALIASES = {"jsonc": "json", "yml": "yaml", "ipython": "python"}
# States share most of their rules.
_first_characters = cache(first_characters)


def _move(stack: list[str], change: int | str | tuple[str, ...]) -> None:
    if isinstance(change, int):
        del stack[max(1, len(stack) + change) :]
        return
    for state in (change,) if isinstance(change, str) else change:
        if state != "#pop":
            stack.append(stack[-1] if state == "#push" else state)
        elif len(stack) > 1:
            stack.pop()


class _Scanner(dict[str, tuple[dict[str, list[Rule]], list[Rule]]]):
    """For each state, its rules by first character and all its rules. Filled in when the state is first entered."""

    def __init__(self, lexer: Any) -> None:
        self._lexer = lexer

    def __missing__(self, state: str) -> tuple[dict[str, list[Rule]], list[Rule]]:
        rules: list[Rule] = self._lexer._tokens[state]
        by_character: dict[str, list[Rule]] = {character: [] for character in COMMON}
        for rule in rules:
            for character in _first_characters(rule[0].__self__):
                by_character[character].append(rule)
        return self.setdefault(state, (by_character, rules))

    def tokens(self, text: str) -> Iterator[Token]:
        position, stack = 0, ["root"]
        by_character, rules = self["root"]
        while True:
            character = text[position : position + 1]
            for matcher, action, change in by_character.get(character, rules):
                if match := matcher(text, position):
                    if type(action) is _TokenType:
                        yield position, action, match[0]
                    elif action:
                        yield from action(self._lexer, match)
                    position = match.end()
                    if change is not None:
                        _move(stack, change)
                        by_character, rules = self[stack[-1]]
                    break
            else:
                if not character:
                    return
                if character == "\n":
                    stack = ["root"]
                    by_character, rules = self["root"]
                yield position, Whitespace if character == "\n" else Error, character
                position += 1


@cache
def _names() -> dict[str, str]:
    # For a name that it does not know, Pygments would search every installed package.
    return _ALIASES | {alias: aliases[0] for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@cache
def _tokenizer(name: str) -> Callable[[str], Iterator[Token]]:
    lexer: Lexer = get_lexer_by_name(name)
    if type(lexer).get_tokens_unprocessed is RegexLexer.get_tokens_unprocessed:
        return _Scanner(lexer).tokens
    return lexer.get_tokens_unprocessed


def tokens(code: str, language: str) -> Iterator[Token]:
    """The tokens of the code; none if the language is unknown."""
    name = _names().get(language.lower())
    return _tokenizer(name)(code) if name else iter(())
