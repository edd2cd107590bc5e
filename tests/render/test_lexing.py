import inspect
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name

from acp_notebook.render.lexing import tokens
from acp_notebook.render.patterns import COMMON, first_characters

LANGUAGES = ["python", "bash", "js", "ts", "sql", "r", "rust", "go", "java", "html", "css", "toml", "diff", "md", "c"]
PIECES = [*"\"'`{}()[]<>/\\#$@:;=.,-+*\n\n  ", '"""', "/*", "*/", "<<EOF", "EOF", "def ", "f'", "if", "x", "1.5", "é"]


def stock(code, language):
    return list(get_lexer_by_name(language).get_tokens_unprocessed(code))


@pytest.mark.parametrize("language", LANGUAGES)
def test_tokens_equal_those_of_pygments(language):
    source = inspect.getsource(textwrap)[:6_000]
    assert list(tokens(source, language)) == stock(source, language)

    @given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
    def check(code):
        assert list(tokens(code, language)) == stock(code, language)

    check()


ATOMS = ["a", "B", "[a-c]", "[^a]", r"[^\S\n]", r"\W", r"\d", ".", r"\b", "^", "(?!a)", "(?i:b)", "(a|)", "( |1b)"]


@given(
    st.lists(st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "", "?", "*?", "+"])), min_size=1, max_size=3),
    st.text("abB1 \n", max_size=2),
)
def test_no_character_that_starts_a_match_is_ruled_out(parts, rest):
    pattern = re.compile("".join(f"(?:{atom}){repeat}" for atom, repeat in parts))
    assert {character for character in COMMON if pattern.match(character + rest)} <= first_characters(pattern)


def test_other_characters_are_ruled_out():
    assert first_characters(re.compile(r"^[^\S\n]*(if|\#)")) == set(" \tiI#")
