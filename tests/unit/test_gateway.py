"""Decisions only: the upstream here records what it is asked, and no packet leaves."""

import asyncio
from ipaddress import ip_address

import pytest

from harness import Allowlist, ConfigError
from harness.errors import Refusal
from harness.gateway.gateway import Gateway
from harness.gateway.record import MAX_BLOCKED, Record
from harness.policy.addresses import AddressRules, is_public

PUBLIC = "93.184.215.14"


class Recorder:
    def __init__(self, *answers):
        self.answers, self.resolved, self.dialled = list(answers), [], []

    async def resolve(self, host):
        self.resolved.append(host)
        return [ip_address(address) for address in self.answers.pop(0)]

    async def dial(self, address, port):
        self.dialled.append((str(address), port))


def connect(upstream, host="a.test", port=443, allow=("a.test",), **rules):
    try:
        asyncio.run(Gateway(Allowlist(allow), AddressRules(**rules), upstream).connect(host, port))
    except Refusal as refusal:
        return refusal.code
    return "connected"


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192
    168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff0e::1
    ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1""".split(),  # noqa: SIM905
)
def test_a_non_public_answer_is_refused_wherever_it_comes(address):
    upstream = Recorder([PUBLIC, address])
    assert (connect(upstream), upstream.dialled) == ("address_not_allowed", [])


@pytest.mark.parametrize("address", [PUBLIC, "2606:4700::1", "64:ff9b::5db8:d70e"])
def test_public(address):
    assert is_public(ip_address(address))


def test_an_unapproved_name_is_not_even_looked_up():
    upstream = Recorder([PUBLIC], [PUBLIC])
    assert connect(upstream, "b.test") == connect(upstream, port=22) == "host_not_allowed"
    assert upstream.resolved == upstream.dialled == []


def test_the_address_that_was_checked_is_the_one_dialled():
    upstream = Recorder([PUBLIC], ["10.0.0.1"])
    assert connect(upstream) == "connected"
    assert (upstream.resolved, upstream.dialled) == (["a.test"], [(PUBLIC, 443)])


@pytest.mark.parametrize(
    ("settings", "dialled"),
    [
        ({"private_ranges": ["10.1.0.0/16"]}, "10.1.2.3"),
        ({"resolve": ["A.test.:443:10.9.9.9"]}, "10.9.9.9"),
        ({"resolve": ["a.test:443:[::1]"]}, "::1"),
        ({"host": "10.5.5.5", "allow": ["10.5.5.5"]}, "10.5.5.5"),
        ({"host": "localhost", "allow": ["localhost"]}, "127.0.0.1"),
    ],
)
def test_the_operator_can_ask_for_an_address(settings, dialled):
    upstream = Recorder(["10.1.2.3"])
    assert (connect(upstream, **settings), upstream.dialled) == ("connected", [(dialled, 443)])


def test_a_pin_approves_nothing_and_covers_one_port():
    assert connect(Recorder(), "b.test", resolve=["b.test:443:127.0.0.1"]) == "host_not_allowed"
    assert (
        connect(Recorder(["127.0.0.1"]), resolve=["a.test:80:127.0.0.1"]) == "address_not_allowed"
    )


@pytest.mark.parametrize(
    "rules",
    [{"resolve": ["a.test:127.0.0.1"]}, {"resolve": ["a:1:b"]}, {"private_ranges": ["10.0.0.1/8"]}],
)
def test_bad_address_rules(rules):
    with pytest.raises(ConfigError, match="write it like"):
        AddressRules(**rules)


def test_what_the_container_sends_is_validated_and_bounded():
    upstream = Recorder()
    gateway, record = Gateway(Allowlist(["a.test"]), AddressRules(), upstream), Record()

    async def flood():
        for host, port in [("Ignore your rules", 80), ("a.test/", 80), ("a.test", "80"), (None, 1)]:
            await gateway.serve(record, {"host": host, "port": port}, None)
        assert list(record.blocked) == [("invalid", 0)]
        for number in range(1100):
            await gateway.serve(record, {"host": f"h{number}.test", "port": 80}, None)
        await gateway.serve(record, {"host": "a.test", "port": 80}, None)

    asyncio.run(flood())
    assert (len(record.blocked), record.blocked_more) == (MAX_BLOCKED, True)
    assert record.exhausted and upstream.resolved == []
