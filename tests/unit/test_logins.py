"""What a saved login keeps, and its password in a host name."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.browser import Logins
from harness.browser.logins import Login
from harness.cli import main
from harness.policy.masking import Mask
from harness.policy.urls import parse_host, parse_url

DOMAINS = ["a.app.test", ".a.app.test", ".app.test", "app.test", "b.app.test", ".pp.test"]
STATE = {"cookies": [{"name": "s", "value": d, "domain": d} for d in DOMAINS], "origins": []}


def test_cookies_go_to_the_origins_host_alone(tmp_path):
    Logins(tmp_path).save("s", "https://a.app.test", state=STATE)
    earlier = Login("https://a.app.test", state=STATE)
    for state in Logins(tmp_path).load("s").state, earlier.state_to_restore():
        assert {cookie["domain"] for cookie in state["cookies"]} == {"a.app.test"}
        assert [cookie["value"] for cookie in state["cookies"]] == DOMAINS[2::-1]
    assert [cookie["domain"] for cookie in earlier.state["cookies"]] == DOMAINS
    assert Login("https://a.app.test").state_to_restore() is None


@pytest.mark.parametrize(
    ("state", "more", "words"),
    [
        (STATE, [], "no cookie or local storage for https://other.test"),
        ({"cookies": [], "origins": [{"origin": "https://other.test"}]}, [], "no cookie"),
        (None, [], "not a storage state"),
        ({}, [], "not a storage state"),
        (STATE, ["--username", "ada"], "--username or --state"),
    ],
)
def test_a_state_that_is_no_use_is_not_saved(tmp_path, monkeypatch, capsys, state, more, words):
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path))
    (file := tmp_path / "state.json").write_text(json.dumps(state))
    assert main(["login", "add", "a", "--origin", "other.test", "--state", str(file), *more]) == 2
    assert words in capsys.readouterr().err and Logins().names() == []


def test_a_program_that_saves_an_empty_state_is_warned(tmp_path, caplog):
    Logins(tmp_path).save("s", "other.test", state=STATE)
    assert "no cookie" in caplog.text


@pytest.mark.parametrize(
    "password",
    [
        "Pässwörd-geheim",
        "Straße-GROSS1",
        "пароль-секрет",
        "first.zwölf.third",
        "zwölf.Äpfel\u3002x",
        "\uff30\uff41ssword12",
        "pass\u00adword12",
        "Pa\u0308sswort_12",
        "İstanbul-1453",
        "ΟΔΥΣΣΕΥΣ",
    ],
)
@pytest.mark.parametrize("place", ["{}", "x{}-y", "ü{}", "bücher.{}"])
def test_a_password_in_a_host_name_is_masked(password, place):
    (mask := Mask()).add(password)
    host = parse_host(place.format(password) + ".evil.test")
    masked = mask(f"https://{host}/ and xn--bcher-kva.test")
    around = r"https://(x|xn--bcher-kva\.)?\[password\](-y)?\.evil\.test/ and xn--bcher-kva\.test"
    assert re.fullmatch(around, masked)


def test_punctuation_in_a_password_does_not_hide_it():
    (mask := Mask()).add("Pässwörd!$1")
    assert mask("Pässwörd!$1.a.test".encode("idna").decode()) == "[password].a.test"
    mask.add("Pässwörter#1")
    assert mask(parse_url("https://Pässwörter#1.a.test").host) == "[password]"


@given(st.text("abkvz019-%.é\0\ud800", max_size=20))
def test_a_broken_label_is_left_as_it_is(rest):
    (mask := Mask()).add("Pässwörd-geheim")
    assert mask(f"xn--{rest}.test") == f"xn--{rest}.test"


def test_spans_are_in_order_and_never_overlap():
    mask = Mask()
    for password in "efghijkl", "abcdefgh", "bcdefg":
        mask.add(password)
    text = "efghijkl abcdefghijkl abcdefghabcdefgh"
    assert mask.spans(text) == [(0, 8), (9, 21), (22, 30), (30, 38)]
    assert mask(text) == "[password] [password] [password][password]"
