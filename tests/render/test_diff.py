from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model.masking import Masker
from acp_notebook.render.diff import compare, diff
from acp_notebook.render.lens import Lens

texts = st.text("abcdef\n\n\n", max_size=80)


@given(texts, texts)
def test_a_comparison_holds_both_texts(old, new):
    lines = compare(old, new)
    assert "".join(line[1:] for line in lines if line[0] != "+") == old
    assert "".join(line[1:] for line in lines if line[0] != "-") == new


def test_far_context_is_folded():
    old = "".join(f"{i}\n" for i in range(100))
    lines = diff("a.py", old, old.replace("50\n", "fifty\n"), Lens(Masker())).text.splitlines()
    assert lines[:2] == ["a.py  +1 −1", "⋯ 47 unchanged lines"]
    assert lines[2:] == [" 47", " 48", " 49", "-50", "+fifty", " 51", " 52", " 53", "⋯ 46 unchanged lines"]


def test_a_long_diff_is_cut_unless_it_is_shown_in_full():
    old, new = "a\nb\n" * 5_000, "b\nc\n" * 5_000
    assert "lines cut" in diff("a", old, new, Lens(Masker())).text
    assert diff("a", old, new, Lens(Masker(), full=True)).text.count("\n+c") == 5_000


def test_a_change_of_the_final_line_end_is_named():
    assert diff("a", "x", "x\n", Lens(Masker())).text.endswith("final line end added")
