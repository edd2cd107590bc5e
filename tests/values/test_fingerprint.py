import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

from acp_notebook.values.describe import describe

ROWS = 150_000


def fingerprint(value):
    return describe("x", value).fingerprint()


@pytest.mark.parametrize(
    "build",
    [
        lambda numbers: numbers,
        lambda numbers: numbers.astype(object),
        lambda numbers: numbers.reshape(-1, 2).T,
        lambda numbers: np.ma.masked_array(np.zeros(ROWS), numbers < 0),
        lambda numbers: np.rec.fromarrays([numbers.astype("i1"), numbers], aligned=True),
        lambda numbers: pd.DataFrame({"a": 0, "b": numbers}),
        lambda numbers: pd.DataFrame({"a": 0}, index=[numbers, numbers * 0]),
        lambda numbers: pd.Series(numbers, dtype="Int64"),
        lambda numbers: pd.Series(numbers.astype(str), dtype="string"),
        lambda numbers: pd.Series(numbers % 3, dtype="category"),
        lambda numbers: pd.Series(pd.to_datetime(numbers, utc=True)),
        lambda numbers: pl.DataFrame({"a": 0, "b": numbers}),
        lambda numbers: pl.Series(numbers).cast(pl.Datetime("ns")),
    ],
)
def test_one_changed_value_far_from_the_sample_changes_it(build):
    numbers = np.arange(ROWS) % 7 * 3
    changed = numbers.copy()
    changed[70_001] = -1
    assert fingerprint(build(numbers)) == fingerprint(build(numbers.copy())) != fingerprint(build(changed))


def test_types_labels_and_nested_values_count():
    cells = [1, "1", 1.0, None, "None", [1], [[1]], {1}, {"a": 1}, np.arange(9999), np.arange(9999) % 9000]
    values = [pd.Series([cell, threading.Lock()], dtype=object) for cell in cells]
    values += [pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), pd.DataFrame({"a": [1]}, index=[5])]
    values += [np.zeros((2, 3)), np.zeros((3, 2)), np.zeros((2, 3), int), pl.Series([[1]]), pl.Series([[2]])]
    assert len(set(map(fingerprint, values))) == len(values)
    assert describe("x", [1]).fingerprint is None


def test_fingerprints_and_text_are_the_same_in_every_process():
    code = """if True:
        import pandas as pd, polars as pl
        from acp_notebook.values.describe import describe
        odd = [set("abcdefgh"), {(letter, 1) for letter in "abcdefgh"}, object(), lambda: 1, iter([]), "text"]
        for value in (pd.Series(odd), pl.Series(list("abc"), dtype=pl.Categorical)):
            described = describe("x", value)
            print(described.fingerprint(), ascii(described.content))
    """
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def test_long_doubles_and_the_order_of_categories_count():
    assert len({fingerprint(pd.Series([number], dtype=np.longdouble)) for number in (1, 1, 2)}) == 2
    up, down = (pd.Series(pd.Categorical(["a"], list(order), ordered=True)) for order in ("ab", "ba"))
    assert fingerprint(up) != fingerprint(down)
