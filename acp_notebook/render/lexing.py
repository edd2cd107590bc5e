"""Pygments' lexers, run faster.

Pygments tries the rules of a state one by one, from Python. Here they are alternatives of one regular expression,
which gives the same tokens. The rule table is not public, so the tests compare the two on many languages.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Error, Whitespace, _TokenType

Token = tuple[int, _TokenType, str]
Matcher = Callable[[str, int], re.Match[str] | None]
Rule = tuple[Any, Any, Any]
"""A pattern's `match` method, a token type or a callback, and a change of state."""
Choice = tuple[Matcher, dict[int | None, Rule]]
"""A pattern, and the rule that each `lastindex` of a match stands for."""

# Back references, group names and global flags change their meaning inside a larger pattern.
_SELF_REFERENCE = re.compile(r"\\[1-9]|\(\?(?:P|\(|[aiLmsux]+\))")
_ALIASES = {"jsonc": "json", "yml": "yaml", "rs": "rust", "ipython": "python"}


def _shared_flags(rule: Rule) -> int | None:
    pattern: re.Pattern[str] = rule[0].__self__
    return None if _SELF_REFERENCE.search(pattern.pattern) or pattern.flags & re.VERBOSE else pattern.flags


def _combine(rules: list[Rule]) -> Iterator[Choice]:
    for flags, run in groupby(rules, _shared_flags):
        if flags is None:
            yield from ((rule[0], dict.fromkeys([None, *range(rule[0].__self__.groups + 1)], rule)) for rule in run)
            continue
        sources, groups = [], 0
        by_group: dict[int | None, Rule] = {}
        for rule in run:
            # The group that names the rule comes last, so `re` can still skip the branch by its first character.
            sources.append(f"(?:{rule[0].__self__.pattern})()")
            groups += rule[0].__self__.groups + 1
            by_group[groups] = rule
        yield re.compile("|".join(sources), flags).match, by_group


def _move(stack: list[str], change: int | str | tuple[str, ...]) -> None:
    if isinstance(change, int):
        del stack[max(1, len(stack) + change) :]
        return
    for state in (change,) if isinstance(change, str) else change:
        if state != "#pop":
            stack.append(stack[-1] if state == "#push" else state)
        elif len(stack) > 1:
            stack.pop()


class _Scanner(dict[str, list[Choice]]):
    """The combined rules of each state, compiled when the state is first entered."""

    def __init__(self, lexer: Any) -> None:
        self._lexer = lexer

    def __missing__(self, state: str) -> list[Choice]:
        return self.setdefault(state, list(_combine(self._lexer._tokens[state])))

    def tokens(self, text: str) -> Iterator[Token]:
        position, stack, choices = 0, ["root"], self["root"]
        while True:
            for matcher, by_group in choices:
                if match := matcher(text, position):
                    own_matcher, action, change = by_group[match.lastindex]
                    if type(action) is _TokenType:
                        yield position, action, match[0]
                    elif action:
                        yield from action(self._lexer, own_matcher(text, position))
                    position = match.end()
                    if change is not None:
                        _move(stack, change)
                        choices = self[stack[-1]]
                    break
            else:
                if position == len(text):
                    return
                if text[position] == "\n":
                    stack, choices = ["root"], self["root"]
                yield position, Whitespace if text[position] == "\n" else Error, text[position]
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
