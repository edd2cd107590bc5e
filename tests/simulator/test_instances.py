import json
from datetime import date, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, TypeAdapter, create_model

from acp_notebook.model.errors import UsageError
from acp_notebook.simulator.blocks import fenced
from acp_notebook.simulator.instances import find_schema, minimal_instance


class Tree(BaseModel):
    left: "Tree | None"
    value: "Tree | int"
    children: list["Tree"]


class Endless(BaseModel):
    inner: "Endless"


bounds = st.integers(-50, 50)
leaves = st.one_of(
    st.sampled_from([int, float, str, bool, None, Any, date, datetime, UUID, Literal["a"], Literal["b", 2], Tree]),
    bounds.map(lambda n: Annotated[int, Field(gt=n, multiple_of=7)]),
    bounds.map(lambda n: Annotated[int, Field(lt=n)]),
    bounds.map(lambda n: Annotated[float, Field(gt=n / 4, lt=n / 4 + 0.1)]),
    st.integers(0, 5).map(lambda n: Annotated[str, Field(min_length=n)]),
)
types = st.recursive(
    leaves,
    lambda inner: st.one_of(
        inner.map(lambda item: Annotated[list[item], Field(min_length=2)]),
        inner.map(lambda item: dict[str, item]),
        st.builds(lambda first, second: tuple[first, second], inner, inner),
        inner.map(lambda item: create_model("Row", cell=(item, ...))),
    ),
    max_leaves=4,
)


@given(types, st.sampled_from([None, 2]), st.text("ab \n{}"))
def test_the_value_fits_the_type(annotation, indent, prose):
    adapter = TypeAdapter(annotation)
    schema = adapter.json_schema()
    prompt = "\n".join([fenced('{"data": 1}'), prose, fenced(json.dumps(schema, indent=indent), "json"), prose])
    assert find_schema(prompt) == schema
    adapter.validate_json(json.dumps(minimal_instance(schema)))


@pytest.mark.parametrize("text", ['{"type": "string"}', '```json\n{"name": 1}\n```', "```js\n{ type: 1 }\n```"])
def test_other_text_is_no_schema(text):
    assert find_schema(text) is None


def test_a_type_with_no_finite_value_is_refused():
    with pytest.raises(UsageError, match="contain itself"):
        minimal_instance(Endless.model_json_schema())
