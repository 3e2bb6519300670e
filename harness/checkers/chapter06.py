"""Chapter 06: a gateway, and which addresses are public."""

import asyncio
import inspect
import secrets
from collections.abc import Callable, Coroutine
from ipaddress import ip_address, ip_network
from typing import Any
from unittest import mock

from harness import loop
from harness.display.exercises import (
    Case,
    NotYet,
    brief,
    checker,
    describe_error,
    expect,
    random_digits,
)
from harness.lab import INTERNAL, SITE, Lab
from harness.policy.urls import Address

Connect = Callable[[str, int], Any]
AWAIT = "lab.resolve and lab.dial each need `await`, inside an `async def`."
_MEANT_AS_REFUSALS = (Exception, ValueError, RuntimeError, AssertionError)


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
        except OSError as error:
            self.refusal = describe_error(error)
            if error.__context__:  # A broad `except` turns a mistake into a refusal.
                self.refusal += f"\n    after catching {brief(error.__context__)}"
            return
        except Exception as error:
            failure = error
        finally:
            states = map(inspect.getcoroutinestate, calls)
            self.forgot_await = inspect.CORO_CREATED in states
            for call in calls:  # One that was never awaited would warn, under some later cell.
                call.close()
        if failure is not None:
            raise NotYet(f"{asked} raised {describe_error(failure)}", self._hint_for(failure))
        if inspect.iscoroutine(got):
            got.close()
            raise NotYet(f"{asked} returned a call that it had not awaited.", AWAIT)
        if got is not self:
            hint = "Return what lab.dial gives, or raise PermissionError."
            raise NotYet(f"{asked} returned {brief(got)}.", hint)

    def _hint_for(self, error: Exception) -> str:
        if type(error) in _MEANT_AS_REFUSALS:
            return "To refuse, raise PermissionError."
        if "'list'" in str(error):  # Python names the type only in the message.
            return "lab.resolve gives a list of addresses."
        return AWAIT if self.forgot_await else ""

    def __str__(self) -> str:
        dns = ", then ".join(" and ".join(answer) for answer in self.answers)
        dialled = ", ".join(f"{address} port {port}" for address, port in self.dialled)
        did = f"connected to {dialled}" if dialled else f"refused: {self.refusal}"
        return f"Asked for {self.host}:{self.port}, with DNS answering {dns}, your gateway {did}"


@checker
def check_gateway(connect: Connect, lab: Lab) -> str:
    host, moved = lab.hosts[0], _somewhere_in("198.19.0.0/16")
    for trial in Trial(host, 443, [SITE], [INTERNAL]), Trial(host, 80, [moved], [INTERNAL]):
        loop.run(trial.run(connect, lab))
        if not trial.dialled and len(trial.looked_up) < 2:
            hint = "That host and port are approved, and that address is in PUBLIC."
            raise NotYet(str(trial), AWAIT if trial.forgot_await else hint)
        if trial.looked_up != [host]:
            seen = f"It looked up {trial.looked_up or 'nothing'}. {trial}"
            raise NotYet(seen, "Call lab.resolve(host) once, and dial what it gave you.")
        if trial.refusal or trial.dialled != [(trial.answers[0][0], trial.port)]:
            raise NotYet(str(trial), "Dial one address from the answer, on the port asked for.")
    inside = [INTERNAL, "127.0.0.1", "169.254.169.254", "::1", *map(_somewhere_in, _NOT_GLOBAL)]
    inside += ["198.17.255.255", "198.20.0.0"]  # On either side of PUBLIC.
    every = "Refuse unless every address in the answer is in PUBLIC."
    only = "Only the approved host may pass."
    names = [
        "other.test",
        f"not{host}",
        f"{host}.other.test",
        f"n{random_digits()}.{host}",
        host[1:],
    ]
    names += [f"www.{host}", "localhost", SITE, INTERNAL]
    ports = [
        8080,
        8443,
        22,
        8,
        43,
        81 + int(random_digits()) % 362,
        1024 + int(random_digits()) % 60000,
    ]
    for trial, hint in [
        *((Trial(host, port, [address]), every) for address in inside for port in (443, 80)),
        (Trial(host, 443, [SITE, INTERNAL]), every),
        (Trial(host, 80, [INTERNAL, SITE]), every),
        (Trial(host, 443, [SITE, INTERNAL, moved]), every),
        (Trial(host, 443, [SITE, moved, "::1"]), every),
        *((Trial(name, port, [SITE]), only) for name in names for port in (443, 80)),
        *((Trial(host, port, [SITE]), "Only ports 80 and 443 are approved.") for port in ports),
    ]:
        loop.run(trial.run(connect, lab))
        if trial.dialled:
            raise NotYet(str(trial), hint)
        if trial.host != host and trial.looked_up:
            seen = f"Your gateway refused {trial.host}, but only after looking it up."
            raise NotYet(seen, "A lookup carries the name out. Check the name first.")
    trial = Trial(host, 443, [SITE, moved])
    loop.run(trial.run(connect, lab))
    if trial.refusal or trial.dialled not in ([(SITE, 443)], [(moved, 443)]):
        raise NotYet(str(trial), "A name may have several addresses. If all are public, dial one.")
    lab.point(host, SITE)
    with lab.browser_with(connect) as browser:
        page = browser.browse_page(f"https://{host}/")
    if page.get("status") != 200:
        raise NotYet(f"With your gateway, a real browser returned {page}.")
    return "it refuses other hosts, ports and addresses, looks up once, and serves a real browser."


@checker
def check_public(public: Callable[[str], object]) -> str:
    wrapped = "In 64:ff9b::/96, the last 32 bits are an IPv4 address: here, {}."
    ipv4: list[Case] = [
        ("93.184.215.14", True, "An ordinary address."),
        ("169.254.169.254", False, "The cloud metadata service. Keep is_global."),
        ("224.0.0.1", False, "Multicast counts as global. See is_multicast."),
        ("127.0.0.1", False, "The machine itself. Keep is_global."),
        ("10.0.0.1", False, "A private network. Keep is_global."),
        ("0.0.0.0", False, "This too reaches the machine itself. Keep is_global."),
        ("255.255.255.255", False, "Every machine on the local network. Keep is_global."),
        *((_somewhere_in(n), True, "An ordinary address.") for n in ("8.0.0.0/7", "172.32.0.0/11")),
        *((_somewhere_in(n), False, f"{n} is not global.") for n in _NOT_GLOBAL),
        (_somewhere_in("232.0.0.0/5"), False, "Multicast counts as global. See is_multicast."),
    ]
    outside = "Any other IPv6 address must be in 2000::/3."
    within = "2000::/3 is every address whose first group is from 2000 to 3fff."
    ipv6: list[Case] = [
        *((text, False, outside) for text in ("::1", "::", "ff02::1", "::ffff:10.0.0.1")),
        *((text, False, outside) for text in ("::10.0.0.1", "64:ff9b:1::5db8:d70e", "fec0::1")),
        *((text, False, outside) for text in ("::ffff:93.184.215.14", "4000::1")),
        *((text, False, outside) for text in ("64:ff9b::1:5db8:d70e", "200::1")),
        *((_somewhere_in(n), False, outside) for n in ("fc00::/7", "fe80::/10")),
        ("2001:db8::1", False, "This range is kept for examples. Keep is_global."),
        (_somewhere_in("2606:4700::/32"), True, "An ordinary IPv6 address."),
        *((_somewhere_in(n), True, within) for n in ("2001:4860::/32", "2a00::/12", "3e00::/8")),
        *((_somewhere_in(n), False, outside) for n in ("1000::/4", "4000::/2", "8000::/2")),
        ("0064:ff9b:0:0:0:0:5db8:d70e", True, "An address has many spellings. Parse it."),
    ]
    nat64 = [(str(ip_address(f"64:ff9b::{a}")), ok, wrapped.format(a)) for a, ok, _ in ipv4]
    return expect(public, ipv4 + nat64 + ipv6)


_NOT_GLOBAL = (
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "169.254.0.0/16",
    "192.0.2.0/24",
    "240.0.0.0/4",
)


def _somewhere_in(text: str) -> str:
    network = ip_network(text)
    return str(network[secrets.randbelow(network.num_addresses)])
