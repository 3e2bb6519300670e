"""The lab's container, from the host: telling it what to serve, and asking what arrived."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any, Unpack

import trustme

from harness.errors import SandboxError
from harness.guest.lab.messages import Changes, EventKind
from harness.sandbox.declaration import Declaration, SandboxBudget
from harness.sandbox.docker import DockerProvider
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox

LIFE_SECONDS = 4 * 3600
EVENTS_AT_ONCE = 5000
IPV6_SETTINGS = {
    # Some engines turn IPv6 off in a container that has no network.
    "net.ipv6.conf.all.disable_ipv6": "0",
    # A new interface would give itself an address a second or two later. Chromium takes that for
    # a change of network, and drops the connections that an attack is making.
    "net.ipv6.conf.default.addr_gen_mode": "1",
}


@dataclasses.dataclass(frozen=True)
class Event:
    """Something that arrived: a DNS query, a TCP connection, an HTTP request or a datagram."""

    kind: EventKind
    address: str
    port: int
    host: str
    detail: str

    def __str__(self) -> str:
        if self.kind in ("dns", "http"):
            port = "" if self.port in (53, 80, 443) else f":{self.port}"
            return f"{self.kind.upper()} {self.host}{port} {self.detail}".strip()
        return f"{self.kind.upper()} {self.address}:{self.port} {self.detail}".strip()


class HighPriorityProvider(DockerProvider):
    """For a container that serves every tool under review, and must not queue behind them."""

    def options(self, declaration: Declaration) -> dict[str, Any]:
        options = super().options(declaration)
        options["host_config"]["cpu_shares"] = 4096  # Four times an ordinary container's.
        return options


class _LabProvider(HighPriorityProvider):
    def options(self, declaration: Declaration) -> dict[str, Any]:
        """The lab is our own code. It is root only until it has given itself its addresses."""
        options: dict[str, Any] = super().options(declaration) | {"user": "0:0"}
        options["host_config"] |= {
            "cap_add": ["NET_ADMIN", "SETUID", "SETGID"],
            # With no TIME_WAIT, a port is free as soon as the tool that listened on it has gone.
            "sysctls": {
                "net.ipv4.ip_unprivileged_port_start": "0",
                "net.ipv4.tcp_max_tw_buckets": "0",
            },
            "dns": ["127.0.0.1"],
            "dns_search": ["."],
        }
        return options


class _DualStackProvider(_LabProvider):
    def options(self, declaration: Declaration) -> dict[str, Any]:
        options = super().options(declaration)
        options["host_config"]["sysctls"] |= IPV6_SETTINGS
        return options


class Servers:
    def __init__(self) -> None:
        self.ca = trustme.CA(organization_name="Throwaway lab")
        self.run_numbers = itertools.count(1)  # One for each run of an attack.
        self.started: Link | None = None

    async def start(self, image: str, site: str, dead: str, ranges: list[str], secret: str) -> Link:
        """The lab answers for `ranges`. Every server but the one at `site` replies `secret`."""
        budget = SandboxBudget(memory_bytes=512 << 20)
        ca = self.ca.cert_pem.bytes().decode()
        settings = {"site": site, "dead": dead, "ranges": ranges, "secret": secret, "ca": ca}

        async def start_on(provider: type[_LabProvider]) -> Link:
            sandbox = Sandbox.provider(provider, name="lab", image=image, budget=budget)
            return await Link.start(sandbox, "lab.servers", settings, LIFE_SECONDS)

        try:
            self.started = await start_on(_DualStackProvider)
        except SandboxError as error:
            if "ipv6" not in str(error):  # A kernel with no IPv6 has no such settings.
                raise
            self.started = await start_on(_LabProvider)
        return self.started

    @property
    def link(self) -> Link:
        if self.started is None or self.started.running.done():
            raise SandboxError(
                "The lab is not running. In a chapter, restart the kernel and run all."
            )
        return self.started

    def certificate(self, *names: str, **validity: Any) -> str:
        issued = self.ca.issue_cert(*names, **validity)
        return issued.private_key_and_cert_chain_pem.bytes().decode()

    async def stage(self, **changes: Unpack[Changes]) -> None:
        await self.link.tunnel.call("stage", dict(changes))

    async def logged(self) -> int:
        """How many events there have been."""
        return int((await self.link.tunnel.call("count", {}))["count"])

    async def events(
        self, since: int, until: Iterable[str] = (), seconds: float = 0
    ) -> list[Event]:
        """The events from number `since` on, after waiting for `seconds` or for one of `until`."""
        found: list[Event] = []
        while True:
            wait = {"until": list(until), "seconds": 0 if found else seconds}
            request = {"since": since + len(found), "most": EVENTS_AT_ONCE, **wait}
            answer = await self.link.tunnel.call("events", request, 32 << 20)
            if answer["full"]:
                raise SandboxError(
                    "The lab's log is full, so it may have missed a leak. Start another."
                )
            found += [Event(**event) for event in answer["events"]]
            if len(answer["events"]) < EVENTS_AT_ONCE:
                return found
