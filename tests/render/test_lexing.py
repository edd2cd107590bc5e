import inspect
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name

from acp_notebook.render.lexing import tokens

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
