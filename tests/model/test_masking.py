import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model.masking import PLACEHOLDER, Masker, map_strings, secrets_in


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "TOKEN", "db_password", "clientSecret", "X-Api-Key", "KEY2"])
def test_a_whole_word_marks_a_secret(name):
    assert secrets_in({name: "abcd1234"}) == {name: "abcd1234"}


@pytest.mark.parametrize("name", ["MONKEY", "KEYBOARD", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "DEBUG"])
def test_other_names_do_not(name):
    assert not secrets_in({name: "abcd1234"})


@pytest.mark.parametrize(
    "value",
    ["short12", "123456789", "-1234.5678", "/etc/ssl/private", "~/.ssh/id_rsa", "./key.pem", r"C:\keys\a.pem", None],
)
def test_short_values_numbers_and_paths_are_not_secrets(value):
    assert not secrets_in({"KEY": value})


@pytest.mark.parametrize("value", ["/k3J+x9Qw/Zt7==", "/" + "k3Jx" * 10, "abcd/efgh/1234"])
def test_a_key_with_slashes_is_not_taken_for_a_path(value):
    assert secrets_in({"KEY": value})


def test_a_secret_that_holds_another_is_masked_whole():
    masker = Masker()
    masker.learn({"SHORT_KEY": "abcd1234"})
    masker.learn({"LONG_KEY": "abcd1234-more"})
    assert masker.mask("abcd1234-more, abcd1234") == "‹secret:LONG_KEY›, ‹secret:SHORT_KEY›"


@given(st.lists(st.text("abc", min_size=8, max_size=10), min_size=1, max_size=3), st.data())
def test_no_secret_survives_and_placeholders_refill_to_the_text(values, data):
    secrets = {f"KEY_{index}": value for index, value in enumerate(values)}
    text = "".join(data.draw(st.lists(st.sampled_from(values) | st.text("abc \n"))))
    masker = Masker()
    masker.learn(secrets)
    masked = masker.mask(text)
    assert not any(value in masked for value in values)
    assert PLACEHOLDER.sub(lambda match: secrets[match[1]], masked) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd /srv/app && cat '/srv/app/a.py'", "cd . && cat './a.py'"),
        ("/srv/app2 /srv/app-old /srv/app.bak /mnt/srv/app", "/srv/app2 /srv/app-old /srv/app.bak /mnt/srv/app"),
    ],
)
def test_only_the_root_itself_becomes_a_dot(text, expected):
    assert Masker("/srv/app").scrub(text) == expected


def test_the_file_systems_root_is_left_alone():
    assert Masker("/").scrub("1 / 2 in /etc") == "1 / 2 in /etc"


def test_keys_and_nested_strings_are_mapped():
    assert map_strings({"a": ["b", {"c": 1}, None]}, str.upper) == {"A": ["B", {"C": 1}, None]}
