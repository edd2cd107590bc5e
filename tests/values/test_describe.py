import collections
import dataclasses
import functools
import io
import os
import subprocess
import sys
import tracemalloc
import types

import numpy as np
import pandas as pd
import polars as pl
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from acp_notebook.model import limits
from acp_notebook.values.describe import describe, list_variables

SECRET = "sk-abcdef0123456789"


def text(value, name="x"):
    return describe(name, value).content


def test_a_pandas_frame():
    described = describe(
        "df", pd.DataFrame({"n": [1.5, None], "when": pd.to_datetime(["2020-01-02", None]).as_unit("s")})
    )
    assert described.label == "df (DataFrame)"
    assert described.content.splitlines() == [
        "df: pandas DataFrame, shape (2, 2)",
        "Columns:",
        "  'n': float64, 1 missing",
        "  'when': datetime64[s], 1 missing",
        "Sample:",
        "  row | 'n' | 'when'",
        "  0 | 1.5 | 2020-01-02 00:00:00",
        "  1 | nan | NaT",
    ]


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        (pl.DataFrame({"a": [1, None], "b": [[1, 2], []]}), ["polars DataFrame", "'a': Int64, 1 missing", "[1, 2]"]),
        (pl.Series("s", ["a", None]), ["shape (2,)", "'s': String, 1 missing"]),
        (pd.Series([1, None], dtype="Int64", name="s"), ["'s': Int64, 1 missing", "1 | <NA>"]),
        (pd.Series(range(100)), ["4 | 4\n  …\n  95 | 95"]),
        (pd.DataFrame(), ["shape (0, 0)"]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ["0 | 1 | 2"]),
        (pd.DataFrame({"g": ["a"], "h": [2], "v": [3]}).set_index(["g", "h"]), ["g h | 'v'", "('a', 2) | 3"]),
        (pd.DataFrame({"c": pd.Categorical(["a", None]), "s": pd.arrays.SparseArray([1, None])}), ["category, 1"]),
        (pd.DataFrame(np.zeros((2, 5000))), ["… 4,940 more", "first 20 columns"]),
        (pd.RangeIndex(10**12), ["[0, 1, 2,"]),
        (np.array([[1.0, np.nan]]), ["shape (1, 2)", "float64, 1 missing", "[[ 1., nan]]"]),
        (np.ma.array([1, 2], mask=[0, 1]), ["1 missing", "[1, --]"]),
        (np.array(3), ["shape ()", "3"]),
        (np.zeros((2,) * 20), ["First values: [0.0,"]),
        (np.array([("a", 1)], dtype=[("s", "U1"), ("n", int)]), ["{'s': 'a', 'n': 1}"]),
        ({"frame": pd.DataFrame({"a": [1]})}, ["{'frame': <DataFrame, shape (1, 1)>}"]),
        (collections.Counter("aab"), ["Counter({'a': 2, 'b': 1})"]),
        (list(range(10**6)), ["length 1000000", "49, … 999,950 more]"]),
        (np, ["<module numpy>"]),
        (len, ["<built-in function len>"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_shown(value, parts):
    for part in parts:
        assert part in text(value)


def test_a_large_frame_is_sampled_and_not_copied():
    values = np.zeros(2_000_000)
    values[::4] = np.nan
    frame = pd.DataFrame({"a": values, "b": np.arange(len(values))})
    tracemalloc.start()
    shown = text(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
    assert "estimated from a sample of 9,980 rows" in shown
    assert "'a': float64, about 25% missing" in shown
    assert "'b': int64, none missing in the sample" in shown


def test_functions_and_classes_show_their_source():
    @functools.cache
    def connect(token=None):
        api_key = "written-in-the-source"
        return sorted(token or api_key, key=str.casefold)

    assert 'api_key = "‹masked›"\n        return sorted(token or api_key, key=str.casefold)' in text(connect)
    assert "def wraps(" in text(functools.wraps)
    assert "(a, b=<object object>)" in text(eval("lambda a, b=object(): 1"))
    from_a_cell = type("Model", (), {"__doc__": "Fits.", "__module__": __name__, "fit": text})
    assert "Fits.\ndef text(value" in text(from_a_cell)


def test_figures_axes_and_pictures_are_bounded_pngs():
    figure = Figure(figsize=(60, 4))
    axes = figure.subfigures(1, 2)[0].subplots()
    for value in (figure, axes, Image.new("CMYK", (4000, 10))):
        described = describe("x", value)
        picture = Image.open(io.BytesIO(described.content))
        assert (described.mime_type, picture.format) == ("image/png", "PNG")
        assert max(picture.size) <= 1568
    axes.set_title(r"$\nonsense$")
    assert "could not be shown" in text(figure)


def test_nothing_lazy_is_evaluated():
    touched = []

    class QuerySet:
        def __repr__(self):
            touched.append("repr")

    class Proxy:
        __class__ = shape = property(lambda self: touched.append("property"))

        def __getattr__(self, name):
            touched.append(name)

        def __len__(self):
            touched.append("len")

    class Rows(list):
        __iter__ = __len__ = __repr__ = lambda self: touched.append("rows")

    numbers = iter([1, 2])
    frame = pl.LazyFrame({"a": [1]}).map_batches(lambda batch: touched.append("polars"))
    dask = type("DataFrame", (), {"__module__": "dask.dataframe", "__repr__": QuerySet.__repr__})()
    values = {"a": QuerySet(), "b": Proxy(), "c": Rows([1]), "d": numbers, "e": frame, "f": dask}
    assert [text(value) for value in values.values()][:3] == [
        "x: QuerySet\n<QuerySet, not evaluated>",
        "x: Proxy\nProxy()",
        "x: Rows, length 1\nRows([1])",
    ]
    assert "'e': <LazyFrame, not evaluated>" in text(values)
    assert "e: LazyFrame" in list_variables(values)
    assert (touched, list(numbers)) == ([], [1, 2])


def with_repr(function, **attributes):
    value = type("Odd", (), {"__repr__": function})()
    vars(value).update(attributes)
    return value


def test_hostile_values_give_bounded_text():
    cycle = []
    cycle += [cycle] * 50
    assert "[1, <Odd, whose repr raised ZeroDivisionError>]" in text([1, with_repr(lambda self: 1 / 0)])
    assert "SystemExit" in text(with_repr(lambda self: sys.exit()))
    for value in (
        with_repr(lambda self: "x" * 10**7),
        cycle,
        "é" * 10**7,
        b"\0" * 10**7,
        10**10_000,
        [["a" * 999] * 99],
    ):
        assert len(text(value)) < limits.MODEL_TEXT_CHARS / 2


def test_there_are_no_addresses():
    assert "0x" not in text([object(), text, with_repr(object.__repr__), functools.partial(text), memoryview(b"")])


@dataclasses.dataclass(slots=True)
class Settings:
    api_key: str = SECRET
    hidden: str = dataclasses.field(default=SECRET, repr=False)


class Login(pydantic.BaseModel):
    password: str = SECRET


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", SECRET),
        ("TOKEN", SECRET.encode()),
        ("secret", {"prod": [SECRET]}),
        ("token", np.array([SECRET])),
        ("token", pd.Series([SECRET])),
        ("x", {"outer": [{"accessToken": SECRET}]}),
        ("x", {"Authorization": f"Bearer {SECRET}"}),
        ("x", types.MappingProxyType({"X-Api-Key": SECRET})),
        ("x", f"postgres://me:{SECRET}@host/db"),
        ("x", f"https://host/?api_key={SECRET}&a=1"),
        ("x", f'{{"token": "{SECRET}"}}'),
        ("x", Settings()),
        ("x", Login()),
        ("x", collections.namedtuple("Pair", "user password")("me", SECRET)),
        ("x", types.SimpleNamespace(secret=SECRET)),
        ("x", with_repr(lambda self: f"<Client {self._token}>", _token=SECRET)),
        ("x", pd.DataFrame({"api_key": [SECRET]})),
        ("x", pd.DataFrame({"api_key": [SECRET], "a": [1]}).set_index("api_key")),
        ("x", pd.Series({"api_key": SECRET})),
        ("x", pl.DataFrame({"password": [SECRET]})),
        ("x", np.array([(SECRET,)], dtype=[("token", "U30")])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_plain_secrets_are_masked(name, value):
    assert "‹masked›" in text(value, name)
    assert SECRET[:8] not in text(value, name)


def test_the_environment_is_masked_wherever_it_turns_up(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", SECRET)
    monkeypatch.setenv("PLAIN", "plain-value")
    assert "PLAIN" in text(os.environ)
    assert "plain-value" not in text(os.environ) + text({"env": os.environ})
    assert "‹secret:SOME_TOKEN›" in text(SECRET)
    assert "sk-" not in text(["." * 292 + SECRET])


def test_ordinary_values_are_not_masked():
    value = {"key": "id", "monkey": "a long enough name", "token": 123456789, "key_file": "/etc/ssl/a.pem"}
    assert text(value).endswith(repr(value))
    assert "hunter2" not in text("hunter2", "password")


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text("ab '\n", max_size=5) | st.binary(max_size=2),
        lambda inner: (
            st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(st.integers(), inner, max_size=3)
        ),
        max_leaves=4,
    )
)
def test_small_plain_values_read_as_their_repr(value):
    shown = text(value).partition("\n")[2]
    assert shown == repr(value) or ", length " in shown


def test_list_variables():
    namespace = {"df": pd.DataFrame({"a": [7]}), "word": SECRET, "n": 7, "np": np, "_hidden": 1}
    assert list_variables(namespace) == "df: pandas DataFrame, shape (1, 1)\nn: int\nword: str, length 19"
    assert list_variables({}) == "There are no variables."
    assert list_variables({f"v{number}": 1 for number in range(1000)}).endswith("… 700 more")


def test_no_data_library_is_imported():
    code = """if True:
        import sys
        from acp_notebook.values import describe, mcp_config, mentions, typed
        describe.describe("x", [1, {"a": object()}]), describe.list_variables({"x": 1}), typed.AnswerType(int)
        print({"pandas", "polars", "numpy", "matplotlib", "PIL", "IPython"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_date_that_python_cannot_hold_costs_only_its_cell():
    for number in (1_700_000_000_000_000_000, 300_000_000_000_000):
        described = text(pl.DataFrame({"at": pl.Series([number]).cast(pl.Datetime("ms")), "n": [77]}))
        assert "0 missing" in described and "<out of Python's range> | 77" in described


@pytest.mark.parametrize("name", ["PGPASSWORD", "passwd", "pwd", "db_pwd", "apikey", "OPENAI_APIKEY"])
def test_other_spellings_of_a_secret_are_masked(name):
    assert "hunter2abc" not in text({name: "hunter2abc"}) + text(f"UID=me;{name}=hunter2abc;")
    assert "/home/me" in text({"PWD": "/home/me"})
