import re

from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model.text import Text, shorten

pieces = st.lists(st.builds(str.__mul__, st.text("abc\n", max_size=7), st.integers(1, 60)))


def assert_is_cut_from(whole, shown):
    head, count, tail = re.fullmatch(r"(.*)\n… ([\d,]+) characters cut …\n(.*)", shown, re.DOTALL).groups()
    assert head and whole.startswith(head)
    assert tail and whole.endswith(tail)
    assert len(head) + int(count.replace(",", "")) + len(tail) == len(whole)


@given(pieces, st.integers(1, 500))
def test_text_acts_as_its_joined_pieces(pieces, size):
    text, whole = Text(), "".join(pieces)
    for piece in pieces:
        text.append(piece)
    assert (str(text), len(text), text.head(size), text.tail(size)) == (whole, len(whole), whole[:size], whole[-size:])
    assert text == Text(whole) != Text(whole + "x")


@given(pieces, st.integers(100, 400))
def test_repeated_trims_keep_both_ends_and_count_all_that_was_cut(pieces, limit):
    text, whole = Text(), "".join(pieces)
    for piece in pieces:
        text.append(piece)
        text.trim(limit)
        assert len(text) == len(str(text)) <= limit
    if len(whole) <= limit:
        assert str(text) == whole
    else:
        assert_is_cut_from(whole, str(text))


@given(pieces.map("".join), st.integers(2, 400))
def test_shorten_keeps_both_ends_and_counts_the_cut(whole, limit):
    if len(whole) <= limit:
        assert shorten(whole, limit) == whole
    else:
        assert_is_cut_from(whole, shorten(whole, limit))
