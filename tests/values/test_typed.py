import dataclasses
import datetime
import json
from collections.abc import Callable
from typing import Any, Literal

import pandas as pd
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model.errors import UsageError
from acp_notebook.values.typed import AnswerType


@dataclasses.dataclass
class Table:
    name: str
    made: datetime.date


class Label(pydantic.BaseModel):
    score: int = pydantic.Field(ge=0)


def fenced(block):
    return f"Here it is.\n\n```json\n{block}\n```\nAnything else?"


@pytest.mark.parametrize(
    ("annotation", "block", "value"),
    [
        (int, "3", 3),
        (int | None, "null", None),
        (tuple[str, set[int]], '["a", [1]]', ("a", {1})),
        (Literal["yes", "no"], '"no"', "no"),
        (list[Table], '[{"name": "a", "made": "2020-01-02"}]', [Table("a", datetime.date(2020, 1, 2))]),
        (Label, '{"score": 1}', Label(score=1)),
    ],
)
def test_values(annotation, block, value):
    assert AnswerType(annotation).parse(fenced(block)) == value


def test_a_frame_from_records():
    frame = AnswerType(pd.DataFrame).parse(fenced('[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]'))
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}))


def test_the_instructions_hold_the_schema():
    wanted = AnswerType(Label)
    assert AnswerType(Any).parse(wanted.instructions) == wanted.schema == Label.model_json_schema()


@pytest.mark.parametrize(
    "answer",
    [
        "```json\n1\n```\n```JSON\r\n2\r\n```\r\n```python\n3\n```\n```\n4\n```",
        "```\n2\n```",
        "1. So:\n   ~~~json\n   2\n   ~~~",
        "```json\n2\n```\n````markdown\n```json\n3\n```\n````",
    ],
)
def test_the_last_json_block_counts(answer):
    assert AnswerType(int).parse(answer) == 2


@pytest.mark.parametrize(
    ("annotation", "answer", "message"),
    [
        (int, "3", "no fenced json block"),
        (int, fenced("1") + "\n" + fenced("{oops"), "Invalid JSON.* line 1"),
        (list[Label], fenced('[{"score": -1}]'), "- 0.score: Input should be greater"),
        (list[int], fenced(json.dumps(["a"] * 500)), "and 490 more"),
        (pd.DataFrame, fenced('{"a": [1]}'), "valid array"),
        (Any, fenced("[" * 100_000), "recursion limit"),
    ],
    ids=range(6),
)
def test_an_invalid_answer_says_what_to_change(annotation, answer, message):
    with pytest.raises(ValueError, match=message) as raised:
        AnswerType(annotation).parse(answer)
    assert len(str(raised.value)) < 2000


@pytest.mark.parametrize("annotation", [pd.Series, Callable[[], int], 5, "int", {"type": "int"}, [int]], ids=repr)
def test_what_pydantic_cannot_validate_is_refused(annotation):
    with pytest.raises(UsageError, match="Cannot ask for an answer of type"):
        AnswerType(annotation)


@given(st.lists(st.text() | st.just("\n```\n")), st.sampled_from([None, 2]))
def test_any_strings_come_back_whole(value, indent):
    assert AnswerType(list[str]).parse(fenced(json.dumps(value, indent=indent, ensure_ascii=False))) == value


def test_a_frame_needs_even_rows_and_keeps_long_ids():
    with pytest.raises(ValueError, match="do not have the same keys: Name, name"):
        AnswerType(pd.DataFrame).parse(fenced('[{"name": 1}, {"Name": 2}]'))
    frame = AnswerType(pd.DataFrame).parse(fenced('[{"id": 1234567890123456789}, {"id": null}]'))
    assert frame.id.tolist() == [1234567890123456789, None]
