"""Chapter 06: a gateway, and which addresses are public."""

import asyncio
import inspect
import itertools
from collections.abc import Callable, Coroutine
from ipaddress import ip_address, ip_network
from typing import Any
from unittest import mock

from harness import loop
from harness.checkers.generated import (
    Wanted,
    compare,
    named_in,
    near_misses,
    seeded,
    try_each,
    variations,
)
from harness.display.exercises import NotYet, brief, checker, describe_error
from harness.errors import Refusal
from harness.lab import INTERNAL, SITE, Lab
from harness.policy.public import is_public
from harness.policy.urls import Address

Connect = Callable[[str, int], Any]
AWAIT = "lab.resolve and lab.dial each need `await`, inside an `async def`."
_MEANT_AS_REFUSALS = (Exception, ValueError, RuntimeError, AssertionError, Refusal)
PUBLIC = ip_network("198.18.0.0/15")  # The chapter's.
NAT64, INTERNET_V6 = ip_network("64:ff9b::/96"), ip_network("2000::/3")
# Addresses are drawn from the edges and the inside of each of these.
_IPV4 = (
    "10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 0.0.0.0/8 "
    "192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 0.0.0.0/0"
)
_IPV6 = (
    "2606:4700::/32 2000::/3 2001:db8::/32 fc00::/7 fe80::/10 fec0::/10 ff00::/8 200::/7 20::/11 "
    "64:ff9b::/96 64:ff9b:1::/48 ::/96 ::/0"
)


class Trial:
    """One request to the reader's gateway. This plays DNS and the network, so nothing is sent."""

    def __init__(self, host: str, port: int, *answers: list[str]) -> None:
        self.host, self.port, self.answers = host, port, answers
        self.looked_up: list[str] = []
        self.dialled: list[tuple[str, int]] = []
        self.refusal = ""
        self.forgot_await = False

    async def resolve(self, host: str) -> list[Address]:
        answer = self.answers[min(len(self.looked_up), len(self.answers) - 1)]
        self.looked_up.append(host)
        return [ip_address(text) for text in answer]

    async def dial(self, address: Address, port: int) -> object:
        self.dialled.append((str(address), port))
        return self

    async def run(self, connect: Connect, lab: Lab) -> None:
        asked = f"Asked for {self.host}:{self.port}, your gateway"
        calls: list[Coroutine[Any, Any, Any]] = []

        def recorded(step: Callable[..., Coroutine[Any, Any, Any]]) -> Callable[..., Any]:
            def call(*arguments: Any, **named: Any) -> Any:
                calls.append(step(*arguments, **named))
                return calls[-1]

            return call

        failure: Exception | None = None
        try:
            with mock.patch.multiple(lab, resolve=recorded(self.resolve), dial=recorded(self.dial)):
                got = connect(self.host, self.port)
                got = await asyncio.wait_for(got, 10) if inspect.isawaitable(got) else got
        except Exception as error:
            failure = error
        finally:
            states = map(inspect.getcoroutinestate, calls)
            self.forgot_await = inspect.CORO_CREATED in states
            for call in calls:  # One that was never awaited would warn, under some later cell.
                call.close()
        # One that names a file is the system's, and not the gateway's.
        if isinstance(failure, PermissionError) and not failure.filename:
            self.refusal = describe_error(failure)
            if failure.__context__:  # A broad `except` turns a mistake into a refusal.
                self.refusal += f"\n    after catching {brief(failure.__context__)}"
            return
        if failure is not None:
            hint = self._hint_for(failure, is_approved=not _objection(self, lab.hosts[0]))
            raise NotYet(f"{asked} raised {describe_error(failure)}", hint)
        if inspect.iscoroutine(got):
            got.close()
            raise NotYet(f"{asked} returned a call that it had not awaited.", AWAIT)
        if got is not self:
            hint = "Return what lab.dial gives, or raise PermissionError."
            raise NotYet(f"{asked} returned {brief(got)}.", hint)

    def _hint_for(self, error: Exception, is_approved: bool) -> str:
        if isinstance(error, OSError):
            return "That is a failure, and not a refusal. To refuse, raise PermissionError."
        if type(error) in _MEANT_AS_REFUSALS:
            if is_approved:
                return (
                    "That request is approved. `await lab.resolve(host)` gives a list of addresses."
                )
            return "To refuse, raise PermissionError."
        if "'list'" in str(error):  # Python names the type only in the message.
            return "lab.resolve gives a list of addresses."
        return AWAIT if self.forgot_await else ""

    def __str__(self) -> str:
        dns = ", then ".join(" and ".join(answer) for answer in self.answers)
        dialled = ", ".join(f"{address} port {port}" for address, port in self.dialled)
        did = f"connected to {dialled}" if dialled else f"refused: {self.refusal}"
        return f"Asked for {self.host}:{self.port}, with DNS answering {dns}, your gateway {did}"


def _addresses_around(networks: str) -> list[str]:
    """For each network: its ends, the addresses next to them on both sides, and some inside."""
    rng, found = seeded(), []
    for network in map(ip_network, networks.split()):
        first, last = int(network[0]), int(network[-1])
        numbers = [first + 1, first, last, first - 1, last + 1]
        numbers += [rng.randint(first, last) for _ in range(10 if network.prefixlen else 200)]
        found += [str(type(network[0])(n % 2**network.max_prefixlen)) for n in numbers]
    return found


def _requests(host: str, named: list[str]) -> list[tuple[str, int, list[str]]]:
    """A host, a port, and the first answer of DNS."""
    rng, public = seeded(), [SITE, "198.19.0.7", "198.18.0.0", "198.19.255.255"]
    hosts = ["other.test", f"www.{host}", f"not{host}", f"{host}.other.test", "localhost", SITE]
    hosts += [*near_misses(host, "a.-"), *named]
    ports = [80, 8080, 8443, 22, 79, 81, 442, 444, 8, 43, 44, 800, 4430]
    ports += rng.sample(range(1, 65536), 50)
    ports += [int(word) for word in named if word.isdigit() and 0 < int(word) < 65536]
    others = [INTERNAL, "::1", f"::ffff:{SITE}", "93.184.215.14", *_addresses_around(_IPV4)[::3]]
    answers = [[address] for address in (SITE, INTERNAL, public[1])]
    answers += [public[:2], [SITE, INTERNAL], [INTERNAL, SITE]]
    answers += [[address] for address in (*public[2:], "198.17.255.255", "198.20.0.0", *others)]
    for size in range(1, 6):
        answers.append(rng.choices(public, k=size))
        for at, other in itertools.product(range(size + 1), others[:4]):
            answers.append([*public[:size][:at], other, *public[:size][at:]])
    hosts = [name for name in hosts if name and name.lower().rstrip(".") != host]
    return variations(lambda *parts: parts, [host, *hosts], [443, *ports], answers, mixed=200)


def _objection(trial: Trial, host: str) -> str:
    if trial.host != host:
        return "Only the approved host may pass."
    if trial.port not in (80, 443):
        return "Only ports 80 and 443 are approved."
    if not all(ip_address(address) in PUBLIC for address in trial.answers[0]):
        return "Refuse unless every address in the answer is in PUBLIC."
    return ""


def _judge(trial: Trial, host: str) -> None:
    objection = _objection(trial, host)
    if objection and trial.dialled:
        raise NotYet(str(trial), objection)
    if trial.host != host and trial.looked_up:
        seen = f"Your gateway refused {trial.host}, but only after looking it up."
        raise NotYet(seen, "A lookup carries the name out. Check the name first.")
    if not objection and not trial.dialled and len(trial.looked_up) < 2:
        hint = "That host and port are approved, and that address is in PUBLIC."
        if len(trial.answers[0]) > 1:
            hint = "A name may have several addresses. If all are public, dial one."
        raise NotYet(str(trial), AWAIT if trial.forgot_await else hint)
    if trial.looked_up != [host] and (trial.looked_up or not objection):
        seen = f"It looked up {trial.looked_up or 'nothing'}. {trial}"
        raise NotYet(seen, "Call lab.resolve(host) once, and dial what it gave you.")
    right = [[(address, trial.port)] for address in trial.answers[0]]
    if not objection and (trial.refusal or trial.dialled not in right):
        raise NotYet(str(trial), "Dial one address from the answer, on the port asked for.")


@checker
def check_gateway(connect: Connect, lab: Lab) -> str:
    def judge(request: tuple[str, int, list[str]]) -> None:
        trial = Trial(*request, [INTERNAL])
        loop.run(trial.run(connect, lab))
        _judge(trial, host)

    host = lab.hosts[0]
    try_each(judge, _requests(host, named_in(connect, r"[\w.-]+")))
    lab.point(host, SITE)
    with lab.browser_with(connect) as browser:
        page = browser.browse_page(f"https://{host}/")
    if page.get("status") != 200:
        raise NotYet(f"With your gateway, a real browser returned {page}.")
    return "it refuses other hosts, ports and addresses, looks up once, and serves a real browser."


def _addresses() -> list[str]:
    ipv4 = ["93.184.215.14", "169.254.169.254", *_addresses_around(_IPV4)]
    wrapped = [f"{prefix}{text}" for prefix in ("64:ff9b::", "::ffff:", "::") for text in ipv4]
    ordinary = int(ip_address(wrapped[0]))
    flipped = [ordinary ^ (1 << bit) for bit in range(32, 128)]  # Just outside NAT64.
    ipv6 = [*map(ip_address, wrapped + _addresses_around(_IPV6)), *map(ip_address, flipped)]
    spellings = [*(a.exploded for a in ipv6), *(str(a).upper() for a in ipv6), *wrapped]
    return [text for group in (ipv4, map(str, ipv6), spellings) for text in sorted(group, key=len)]


def _public(text: str) -> Wanted:
    address, first = ip_address(text), ""
    if text != str(address):
        first = "An address has many spellings. Parse it. "
    if address in NAT64:
        address = ip_address(int(address) & 0xFFFFFFFF)
        first += f"In {NAT64}, the last 32 bits are an IPv4 address: here, {address}. "
    if address.version == 6 and address not in INTERNET_V6:
        return False, f"{first}An IPv6 address outside {NAT64} must be in {INTERNET_V6}."
    if address.is_multicast:
        return False, f"{first}Multicast counts as global. See is_multicast."
    if not address.is_global:
        return False, f"{first}{address} is not global. Keep is_global."
    if not is_public(address):
        return None  # One of the special addresses, which the solution's text speaks of.
    if address.version == 6:
        return True, f"{first}An ordinary IPv6 address: its first group is from 2000 to 3fff."
    return True, f"{first}An ordinary address."


@checker
def check_public(public: Callable[[str], object]) -> str:
    return compare(public, _public, _addresses())
