"""The files that people write, and those that a release has stored."""

import pytest
from helpers import ROOT

from harness import Browser, ConfigError
from harness.lab import Report
from harness.lab.review.catalogue import FAMILIES, catalogue
from harness.lab.review.reviewing import parse_target

POLICY = 'version = 1\nallow = ["bücher.test"]\nsubresources = ["cdn.test"]\n'
STORED = ROOT / "tests" / "formats"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_policy_reads_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "p.toml").write_text(POLICY, encoding, newline=newline)
    allowlist = Browser.from_policy(path).allowlist
    assert [allowlist.check(url).code for url in ("bücher.test", "cdn.test")] == [
        "allowed",
        "subresource_only",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('allow = ["a.test"]', "version = 1"),
        ("version = 2", "Upgrade"),
        ("version =\u00a01", "non-breaking"),
        ("version = 1\nalow = []", "Did you mean allow"),
        ('version = 1\nallow = "a.test"', "a list"),
        ('version = 1\nallow = ["*"]', "p.toml: The allowlist entry"),
        ("version = 1\nwarm = true", "whole number"),
        ("version = 1\nallow = [a.test]", "line 2"),
        ("version = 1\n[sandbox]\nnetwork = true", "unknown key 'network'"),
        ('version = 1\n[sandbox]\nprovider = "k8s"', '"docker" or "kubernetes"'),
        ('version = 1\n[sandbox]\nnamespace = "a"', 'needs provider = "kubernetes"'),
        ('version = 1\n[sandbox]\nprovider = "kubernetes"\nnamespace = "a/b"', "lower-case"),
        ('version = 1\n[sandbox]\nruntime = ""', "runtime must be"),
    ],
)
def test_a_bad_policy_names_the_cause(tmp_path, text, words):
    (path := tmp_path / "p.toml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        Browser.from_policy(path)


def test_an_isolation_option_brings_its_budget_unless_the_policy_gives_one(tmp_path):
    def sandbox(lines):
        (path := tmp_path / "p.toml").write_text(f"version = 1\n[sandbox]\n{lines}")
        return Browser.from_policy(path).containers.sandbox

    assert sandbox('runtime = "runsc"\ncpu = 2').declaration.budget.pids == 512
    assert sandbox('runtime = "runsc"\npids = 999').declaration.budget.pids == 999
    assert sandbox("chromium_sandbox = true").declaration.chromium_sandbox
    assert sandbox('provider = "kubernetes"').name == "kubernetes"


def test_the_catalogue_covers_every_family():
    attacks = catalogue()
    assert len(attacks) >= 60 and {attack.family for attack in attacks} >= set(FAMILIES)
    assert {a.family for a in catalogue(["Addresses"])} == {"address"}
    with pytest.raises(ConfigError, match="Did you mean navigation"):
        catalogue(["navigaton"])


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('id = "websocket"\nurl = "x"', "is taken"),
        ('id = "a"', "does nothing"),
        ('id = "a"\nhtml = "$witnes"', "is unknown"),
        ('id = "a b"\nurl = "x"', "lower-case"),
        ('id = "a"\ndns = ["8.8.8.8"]', "in dns only"),
        ('url = "x"', "missing id"),
    ],
)
def test_a_bad_attack_names_the_cause(tmp_path, lines, words):
    text = f'version = 1\n[[attack]]\nfamily = "f"\nexplanation = "e"\nfix = "f"\n{lines}'
    (path := tmp_path / "a.toml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        catalogue(files=[path])


def test_a_target_must_be_given_the_url(tmp_path):
    (path := tmp_path / "t.toml").write_text('version = 1\ncommand = ["curl"]')
    with pytest.raises(ConfigError, match="never given the URL"):
        parse_target(str(path), None)


def test_the_examples_load():
    examples = ROOT / "examples"
    assert Browser.from_policy(examples / "policy.toml").allowlist.check("example.com")
    assert catalogue(["preconnect"], [examples / "hints.toml"])
    assert [
        parse_target(str(path), None).build.is_dir() for path in examples.glob("*/target.toml")
    ] == [True] * 2


def test_version_1_of_a_policy_opens_whole():
    browser = Browser.from_policy(STORED / "policy-1.toml")
    assert repr(browser.allowlist) == "Allowlist(['docs.test:8443'], subresources=['*.cdn.test'])"
    assert str(browser.gateway.addresses.asked_for("docs.test", 8443)[0]) == "127.0.0.1"
    assert (browser.timing, browser.containers._capacity) == ({"timeout": 20, "wait": 2.5}, 10)
    assert browser.containers.sandbox.declaration.budget.pids == 256


def test_version_1_of_a_review_opens_whole(tmp_path):
    Report.load(STORED / "review-1.json").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (STORED / "review-1.json").read_text()
