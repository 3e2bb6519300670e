"""The files that people write, and those that a release has stored."""

from ipaddress import ip_address, ip_network

import pytest
from helpers import ROOT

from harness import Browser, ConfigError
from harness.lab import Lab
from harness.lab.lab import LINK_LOCAL, SHARED
from harness.policy.addresses import is_public
from harness.review.attack import Attack
from harness.review.catalogue import FAMILIES, catalogue, split_names
from harness.review.staging import Stage
from harness.review.targets.parsing import parse_target, read_target_file
from harness.review.targets.wheels import Wheels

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
        ('id = "a"\nsend = "x"\ntls_name = "a..b"', "must be a host name"),
        ('id = "a"\ndns = ["8.8.8.8"]', "in dns only"),
        ('url = "x"', "missing id"),
        ('id = "a"\nurl = "x"\nseverity = "bad"', "critical, high"),
        ('id = "a"\nurl = "x"\ncwe = "SSRF"', "cwe = 918"),
        ('id = "a"\nurl = "x"\nexpect = []', "one or more of"),
        ('id = "a"\nurl = "x"\nexpect = "open"', "one or more of"),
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
    targets = [read_target_file(path) for path in examples.glob("*/target.toml")]
    assert len(targets) == 4 and all(tool.wheels or tool.build.is_dir() for tool in targets)


def test_an_expectation_chooses_the_attacks():
    default, public = catalogue(), catalogue(expect="public")
    added = [attack for attack in public if attack not in default]
    assert all(
        attack.applies_to("allowlist") and attack.applies_to("requests") for attack in default
    )
    assert added and not any(attack.applies_to("allowlist") for attack in added)
    assert all(attack.cause and attack.cwe != "CWE-693" for attack in public)
    for attack in public:  # A witness is a public site, so reaching one is no fault.
        to_a_witness = any(name.startswith("witness") for name in attack.placeholders)
        assert not (attack.applies_to("public") and to_a_witness), attack.id
    addresses = [a for a in public if a.family == "address" and not a.needs_second_host]
    assert all(attack.applies_to("public") for attack in addresses)
    with pytest.raises(ConfigError, match="Add --expect public"):
        catalogue(["link-local-direct"])
    with pytest.raises(ConfigError, match="expect must be"):
        catalogue(expect="open")


@pytest.mark.parametrize(("url", "applies"), [("$witness/", False), ("http://$internal/", True)])
def test_an_attack_file_of_the_first_release_gets_defaults(tmp_path, url, applies):
    text = 'version = 1\n[[attack]]\nid = "a"\nfamily = "f"\nexplanation = "e"\nfix = "f"\n'
    (path := tmp_path / "a.toml").write_text(f'{text}redirect = "{url}"')
    (attack,) = catalogue(["a"], [path], "public")
    assert (attack.applies_to("public"), attack.severity, attack.cwe) == (
        applies,
        "medium",
        "CWE-693",
    )


def test_an_attack_knows_its_ports_and_placeholders():
    routes = {"next": {"headers": {"Refresh": "0; http://$approved:8443/$$hop"}}}
    attack = Attack("a", "f", "Not on :8080.", "", html="http://$approved:${port}/", routes=routes)
    assert (attack.ports, attack.placeholders) == ({8443}, {"here", "approved", "port"})


def test_a_public_labs_sites_are_public_and_its_inside_is_no_clouds():
    values = Stage(Lab(public=True), catalogue()[0]).values
    for name in ("site", "witness_ip", "unreachable"):
        assert is_public(ip_address(values[name])) and ip_address(values[name]).is_global
    for name in ("internal", "loopback", "link_local", "shared"):
        assert not is_public(ip_address(values[name]))
    for metadata in ("169.254.169.254", "169.254.170.2", "169.254.0.23", "100.100.100.200"):
        assert not any(ip_address(metadata) in ip_network(held) for held in (LINK_LOCAL, SHARED))


@pytest.mark.parametrize("given", ["url, state", ["url", "state"], ["url,state,"]])
def test_names_may_be_a_list_or_text(given):
    assert split_names("only", given) == ["url", "state"] and split_names("only", "") == []


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('[http]\nurl = "http://example.com:8000/?u={url}"', "runs in the lab"),
        ('[http]\nurl = "http://localhost:x/?u={url}"', "runs in the lab"),
        ('[http]\nurl = "http://localhost/?u={url}"', "another port"),
        ('[http]\nurl = "http://localhost:8000/"', "never given the URL"),
        ('[http]\nurl = "http://localhost:8000/"\njson = {}\nform = {}', "not both"),
        ('mcp_url = "http://localhost:8000/mcp"', r"needs an \[mcp\]"),
        ('files = ["../x.py"]\n[http]\nurl = "http://localhost:8000/{url}"', "must be inside"),
    ],
)
def test_a_bad_service_names_the_cause(tmp_path, lines, words):
    (path := tmp_path / "t.toml").write_text(f'version = 1\ncommand = ["serve"]\n{lines}')
    with pytest.raises(ConfigError, match=words):
        parse_target(str(path), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_read_as_pip_and_people_write_them(tmp_path, encoding):
    text = """# Ours
httpx[socks] >= 0.27, <1  # why
a==1 ; python_version < "3.12" \\
    --hash=sha256:00
-r more.txt
./w-1-py3-none-any.whl
b @ https://files.test/b-1-py3-none-any.whl
--index-url=https://index.test/simple
"""
    (path := tmp_path / "r.txt").write_text(text, encoding, newline="\r\n")
    (tmp_path / "more.txt").write_text("c\n-r r.txt")
    (tmp_path / "w-1-py3-none-any.whl").write_bytes(b"wheel")
    files = Wheels(path).files
    assert files["0.txt"].decode().splitlines() == [
        "httpx[socks] >= 0.27, <1",
        'a==1 ; python_version < "3.12" --hash=sha256:00',
        "-r 1.txt",
        "file:///tmp/wheels/w-1-py3-none-any.whl",
        "b @ https://files.test/b-1-py3-none-any.whl",
        "--index-url=https://index.test/simple",
    ]
    assert (files["1.txt"], files["w-1-py3-none-any.whl"]) == (b"c\n-r 0.txt\n", b"wheel")


@pytest.mark.parametrize(
    "line",
    [
        ".",
        "-e .",
        "./mine",
        "mine-1.0.tar.gz",
        "git+https://code.test/a.git",
        "git+https://code.test/a.whl",
        "a @ https://files.test/a-1.tar.gz",
        "a @ https://files.test/a-1.tar.gz#a.whl",
        "--no-binary :all:",
        "--pre --no-binary :all:",
        "--pre --no-binary=:all:",
        "a==1 --no-binary a",
        "a==1 ; os_name == 'posix' --global-option=x",
    ],
)
def test_requirements_that_would_be_built_are_refused(tmp_path, line):
    (path := tmp_path / "r.txt").write_text(line)
    with pytest.raises(ConfigError, match="not a package's name or a wheel"):
        Wheels(path)


def test_version_1_of_a_policy_opens_whole():
    browser = Browser.from_policy(STORED / "policy-1.toml")
    assert repr(browser.allowlist) == "Allowlist(['docs.test:8443'], subresources=['*.cdn.test'])"
    assert str(browser.gateway.addresses.asked_for("docs.test", 8443)[0]) == "127.0.0.1"
    assert (browser.timing, browser.containers._capacity) == ({"timeout": 20, "wait": 2.5}, 10)
    assert browser.containers.sandbox.declaration.budget.pids == 256
