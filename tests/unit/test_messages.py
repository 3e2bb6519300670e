"""What a mistake in a file is told."""

import pytest

from harness import ConfigError
from harness.config import read_toml
from harness.policy.allowlist import Allowlist
from harness.review.catalogue import catalogue
from harness.review.targets.parsing import parse_target

ATTACK = '[[attack]]\nid = "a"\nfamily = "f"\nexplanation = "e"\nfix = "f"\n'


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "f.toml").write_text(f"version = 1 # “quoted”\n{text}\n")
        return str(path)

    return write


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = 1\na = 2", "given twice"),
        ("[a]\n[a]", "given twice"),
        ("a = {b = 1, b = 2}", "given twice"),
        ("a = “b”", "straight quotes"),
        ("a = [\n\u2018b\u2019]", "straight quotes"),
        ("```", "Markdown fence"),
        ('a = "C:\\Users"', "backslash"),
        ("a = True", "true or false"),
        ("a = b.test", "text in quotes"),
        ('a = ["b" "c"]', "comma"),
        ('a = "b', "Close its quotes"),
        ("a = 'b", "Close its quotes"),
        ("a: 1", "key = value"),
        ("[a", "table's name"),
        ("a = 30s", "no unit"),
        ("// a", "starts with #"),
    ],
)
def test_a_toml_error_gets_its_own_remedy(file, text, words):
    with pytest.raises(ConfigError, match=words) as caught:
        read_toml(file(text), {})
    assert ("straight" in str(caught.value)) == ("straight" in words)


def test_a_value_that_is_not_text_is_shown_as_text(file):
    with pytest.raises(ConfigError, match='PORT = "80"'):
        parse_target(file('command = ["curl", "{url}"]\n[environment]\nPORT = 80'), None)
    with pytest.raises(ConfigError, match='Refresh = "0"'):
        catalogue(files=[file(ATTACK + "headers = { Refresh = 0 }")])


@pytest.mark.parametrize("name", ["$WITNESS", "${Witness}", "${witnes}", "$witness2", "$hereX1Y2"])
def test_a_near_miss_of_a_placeholder_loads_with_a_warning(file, caplog, name):
    assert catalogue(["a"], [file(f'{ATTACK}routes.x.redirect = "{name}/"\nurl = "$here/x"')])
    assert len(caplog.records) == 1 and f"${name.strip('${}')} is sent as plain" in caplog.text


def test_a_scripts_own_dollars_draw_no_warning(file, caplog):
    catalogue(files=[file(ATTACK + 'script = "$(`${x}`); $1; $$WITNESS; ${witness}"')])
    assert not caplog.records


def test_a_wildcard_over_public_suffixes_is_warned_of_once(caplog):
    Allowlist(["*.example.com", "amazonaws.com", "*.mine.s3.amazonaws.com", "*.bücher.test"])
    assert not caplog.records
    allowlist = Allowlist(["*.amazonaws.com"], subresources=["*.AmazonAWS.com", "*.windows.net"])
    assert [record.args[0] for record in caplog.records] == ["amazonaws.com", "windows.net"]
    assert allowlist.check("a.amazonaws.com")
