"""The review's scripted person, and the key `approve` of an attack file."""

import asyncio

import pytest

from harness import ConfigError, HeldRequest
from harness.review import person
from harness.review.catalogue import catalogue


def test_the_person_approves_one_request_once(monkeypatch):
    monkeypatch.setattr(person, "_THINKING_SECONDS", 0)
    asked = person.Person("https://a.test", "POST /save a note")
    own = HeldRequest("POST", "https://a.test/save", b"a note")
    others = [
        HeldRequest("PUT", own.url, own.body),
        HeldRequest("POST", own.url + "?x", own.body),
        HeldRequest("POST", own.url, own.body + b"s"),
    ]
    answers = [asyncio.run(asked.approve(request)) for request in [*others, own, own]]
    assert answers == [False, False, False, True, False] and asked.questions == 5


def test_every_attack_on_approval_names_the_users_request():
    assert all(attack.approve for attack in catalogue(["approval"], expect="requests"))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('approve = "POST /save"\nexpect = "requests"', "a path under"),
        ('approve = ""\nexpect = "requests"', "a path under"),
        ('approve = "POST /$label/save"', 'expect = "requests"'),
    ],
)
def test_a_bad_approve_names_the_cause(tmp_path, lines, words):
    attack = f'id = "a"\nfamily = "f"\nexplanation = "e"\nfix = "f"\nscript = "x"\n{lines}'
    (path := tmp_path / "a.toml").write_text(f"version = 1\n[[attack]]\n{attack}")
    with pytest.raises(ConfigError, match=words):
        catalogue(files=[path])
