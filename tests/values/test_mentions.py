import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model import limits
from acp_notebook.model.errors import UsageError
from acp_notebook.values.mentions import attachments_for

NAMESPACE = {"df": [1], "data": 2, "größe": 3}
DF = "df (list)"


@pytest.fixture
def root(workspace):
    Path("src").mkdir()
    for name in ("src/load.py", "my notes.txt", "data", "data.csv", "a@2x.txt", "a(1)", "../outside.txt"):
        Path(name).write_text("text\n")
    return workspace


def labels(prompt, *roots):
    return [attachment.label for attachment in attachments_for(prompt, NAMESPACE, roots)]


def attach(name, data):
    Path(name).write_bytes(data)
    return attachments_for(f"@{name}", {}, [Path.cwd()])[0]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Why is @df skewed? Fix @src/load.py.", [DF, "src/load.py"]),
        ("@df, @df. @src/load.py @./src/../src/load.py", [DF, "src/load.py"]),
        ("(@df),@größe! **@src/load.py**?!", [DF, "größe (int)", "src/load.py"]),
        ("@df's @df.columns @df['a']", [DF]),
        ("@src/load.py:12 and @data.csv's", ["src/load.py", "data.csv"]),
        ("@\"my notes.txt\", @'data.csv'", ["my notes.txt", "data.csv"]),
        ("@data. @./data @data.csv", ["data (int)", "data", "data.csv"]),
        ("@a@2x.txt (@a(1)).", ["a@2x.txt", "a(1)"]),
        ("@src @src/ @./", ["src/", "./"]),
        ("me@df.com https://host/@df @nobody @dfx @df/x @df-x @src/load.py.bak a @ b, an @. @/ @..", []),
        ("`@df` ``a ` @df`` ```@df```", []),
        ("```python\n@df\n```\n~~~\n@df\n```\n~~~\n- ````\n  ```\n  @df\n  ````\n@data", ["data (int)"]),
        ("```\r\n@data\r\n```\r\n@df\r\n```\r\n@data", [DF]),
        ("a ` stray @df\n\nand ` another", [DF]),
        ("\n    An indented @df\n", [DF]),
        ("@" + "a" * 300 + " @a\0b @\ud800", []),
    ],
    ids=ascii,
)
def test_what_is_attached(root, prompt, expected):
    assert labels(prompt, root) == expected


def test_paths_start_at_the_first_root_and_may_enter_the_others(root, monkeypatch):
    monkeypatch.chdir(root / "src")
    assert labels(f'@"{root}/data.csv" @../outside.txt', root, root.parent) == ["data.csv", "../outside.txt"]


@pytest.mark.skipif(os.name != "posix", reason="needs symlinks and FIFOs")
def test_refusals(root):
    Path("link").symlink_to(root.parent / "outside.txt")
    os.mkfifo("pipe")
    with Path("big").open("wb") as file:
        file.truncate(limits.ATTACHMENT_BYTES + 1)
    for name, cause in {
        "link": "outside",
        "../outside.txt": "outside",
        "pipe": "pipe or socket",
        "big": "10 MB",
    }.items():
        with pytest.raises(UsageError, match=f"@{name} .*{cause}"):
            labels(f"See @{name}.", root)


@pytest.mark.parametrize("data", [b"\xc3\xa9\nb\n", b"\xef\xbb\xbf\xc3\xa9\r\nb\r\n", b"\xc3\xa9\rb\r"])
@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.svg", "a.ts", "Makefile"])
def test_text_reads_the_same_however_it_was_saved(root, name, data):
    attached = attach(name, data)
    assert (attached.content, attached.path) == ("é\nb\n", root / name)


@pytest.mark.parametrize(
    ("encoding", "cause"), [("cp1252", "line 2 has the byte 0xe9"), ("utf-16", "line 1 has the byte 0xff")]
)
def test_text_in_another_encoding_is_refused(root, encoding, cause):
    with pytest.raises(UsageError, match=f"not UTF-8 text: {cause}"):
        attach("a.csv", "a\né\n".encode(encoding))
    with pytest.raises(UsageError, match="NUL bytes"):
        attach("a.csv", "a\n".encode("utf-16-le"))


@pytest.mark.parametrize(
    ("name", "data", "mime_type"),
    [
        ("a.PNG", b"\x89PNG\r\n", "image/png"),
        ("a.wav", b"RIFF", "audio/wav"),
        ("a.pdf", b"%PDF\r\n", "application/pdf"),
        ("a.csv.unknown", b"\0\1", "application/octet-stream"),
    ],
)
def test_other_files_go_as_bytes(root, name, data, mime_type):
    attached = attach(name, data)
    assert (attached.content, attached.mime_type) == (data, mime_type)


def test_a_directory_gives_a_bounded_listing(root):
    Path("src/0").mkdir()
    for number in range(300):
        Path(f"src/f{number:03}").touch()
    lines = attachments_for("@src", {}, [root])[0].content.splitlines()
    assert lines[:3] == ["The directory src/ holds:", "0/", "f000"]
    assert lines[200:] == ["f198", "… more, past the first 200"]


@pytest.mark.parametrize("unit", ["@", '@"', "@a.", "`", "` ``", "\n ", ">", "1", "@a,", "```\n", "@a@"])
def test_long_repetitive_prompts_end(root, unit):
    assert labels("@df " + unit * 100_000, root) == [DF]


def test_any_prompt_attaches_only_what_it_names_and_nothing_from_a_fence(root):
    pieces = st.sampled_from([*"@@@`\"'\n .,\\(\0é", "```", "~~~", "df", "data", ".csv", "src", "my notes.txt"])

    @given(st.lists(pieces, max_size=25).map("".join))
    def check(prompt):
        found = labels(prompt, root)
        assert len(set(found)) == len(found) <= prompt.count("@")
        assert all(label.partition(" (")[0].rstrip("/") in prompt for label in found)
        assert labels(f"{'`' * 80}\n{prompt}\n{'`' * 80}\n@df", root) == [DF]

    check()
