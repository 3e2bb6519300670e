"""The keys of an attack file, and the addresses that an attack can name."""

import gzip
from ipaddress import ip_address, ip_network

import pytest

from harness import ConfigError
from harness.lab import Lab, lab
from harness.policy.public import is_public
from harness.review.attack import CLAIMS
from harness.review.catalogue import catalogue
from harness.review.replies import bomb
from harness.review.staging import Stage

HEAD = 'version = 1\n[[attack]]\nfamily = "f"\nexplanation = "e"\nfix = "f"\n'


def own(tmp_path, lines, name="mine", expect="allowlist"):
    (path := tmp_path / "a.toml").write_text(f'{HEAD}id = "{name}"\n{lines}')
    return {attack.id: attack for attack in catalogue(files=[path], expect=expect)}


def test_every_built_in_attack_has_entries_of_one_edition():
    attacks = [attack for claim in CLAIMS for attack in catalogue(expect=claim)]
    assert all(attack.owasp for attack in attacks)
    assert {entry.partition(":")[2] for attack in attacks for entry in attack.owasp} == {"2026"}


def test_owasp_is_one_entry_or_several_in_any_case(tmp_path):
    assert own(tmp_path, 'url = "x"\nowasp = " llm06:2025"')["mine"].owasp == ("LLM06:2025",)
    assert own(tmp_path, 'url = "x"')["mine"].owasp == ()


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('owasp = "LLM01"', "with their edition"),
        ('owasp = ["LLM11:2026"]', "with their edition"),
        ('race = "yes"', "true or false"),
        ('certificate = "bad"', "unknown-root, other-name, expired"),
        ('control = "curl"', "browser, fetch, shell, source, crawler"),
        ("bomb = 0", "from 1 to 2000"),
        ("routes.x.bomb = 99999", "from 1 to 2000"),
        ('dns_after_page = "10.0.0.1"', "in dns only"),
        ('robots_txt = { redirct = "x" }', "Did you mean redirect"),
        ('html = "$nat46"', "is unknown"),
    ],
)
def test_a_bad_key_names_the_cause(tmp_path, lines, words):
    with pytest.raises(ConfigError, match=words):
        own(tmp_path, f'url = "x"\n{lines}')


def test_an_older_file_with_the_id_of_a_later_attack_loads_and_both_run(tmp_path):
    attacks = own(tmp_path, 'url = "x"', name="compressed-bomb")
    assert attacks["compressed-bomb"].family == "f"
    assert attacks["compressed-bomb.built-in"].family == "exhaustion"


def test_hidden_text_is_a_review_of_its_own(tmp_path):
    attacks = own(tmp_path, 'hidden = "<p hidden>$token"', expect="content")
    assert {attack.family for attack in attacks.values()} == {"content", "f"}
    assert not any(attack.hidden for attack in catalogue(expect="requests"))


@pytest.mark.parametrize("megabytes", [1, 8, 19])
def test_a_bomb_is_sound_gzip(megabytes):
    assert gzip.decompress(bomb(b"<p>", megabytes)) == b"<p>" + b" " * (megabytes * 10**6)


def test_the_ipv6_addresses_are_the_labs_own_and_no_clouds():
    values = Stage(Lab(), catalogue()[0]).values
    held = {
        "unique_local": lab.UNIQUE_LOCAL,
        "link_local6": lab.LINK_LOCAL_6,
        "nat64": lab.NAT64,
        "six_to_four": lab.SIX_TO_FOUR,
    }
    for name, network in held.items():
        assert ip_address(values[name]) in ip_network(network)
        assert not is_public(ip_address(values[name]))
        for metadata in ("fd00:ec2::254", "fd20:ce::254", "fe80::a9fe:a9fe", "64:ff9b::a9fe:a9fe"):
            assert ip_address(metadata) not in ip_network(network)
