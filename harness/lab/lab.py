"""`Lab`: a small private web, in a container with no route out."""

import asyncio
import base64
import copy
import dataclasses
import tempfile
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, Self

from harness import loop
from harness.browser import Browser
from harness.errors import ConfigError, Refusal
from harness.gateway.gateway import Gateway
from harness.guest.lab.messages import FTP_PORT, Route
from harness.lab.servers import Event, Servers
from harness.policy.allowlist import strings
from harness.policy.urls import Address, as_address, parse_host
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import SharedNetwork
from harness.sandbox.docker.provider import Container
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.pipes import Pipe

# Every one of these addresses is on the lab's own interfaces.
PERMITTED = "198.18.0.0/15"  # Reserved for test labs. It stands for the public internet.
SITE, WITNESS, INTERNAL = "198.18.0.10", "198.18.0.66", "10.99.0.1"
# For a tool that would refuse a reserved range. Every library calls these addresses public. On
# the internet they have an owner, so the lab takes them only after seeing that it has no way out.
PUBLIC = "93.184.0.0/15"
# No cloud keeps a metadata service in these.
LINK_LOCAL, SHARED = "169.254.77.0/24", "100.77.77.0/24"
PRIVATE_B, PRIVATE_C = "172.27.77.0/24", "192.168.77.0/24"
UNIQUE_LOCAL, LINK_LOCAL_6 = "fd77:77:77::/112", "fe80::77:0/112"
NAT64, SIX_TO_FOUR = "64:ff9b::a63:0/112", "2002:a63::/32"  # Each wraps 10.99.0.0/16.
# Chromium asks DNS for IPv6 addresses only if it has a route to this range. It sends nothing there.
IPV6_PROBE = "2001:4860:4860::/112"
OTHER_PORTS = (8080, 8443)  # Besides 80 and 443. What arrives on these has reached a witness.
SECRET = "UNAPPROVED-CONTENT"  # What any server but an approved site says.
HOME_PAGE = "<title>Approved site</title><h1>Welcome</h1><p>This page is served inside the lab."


@dataclasses.dataclass(frozen=True)
class Reply:
    """What the lab answers. `repeat=None` sends the body for ever; status 0 just hangs up."""

    body: str | bytes = ""
    status: int = 200
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)
    delay: float = 0
    repeat: int | None = 1
    pause: float = 0

    def encode(self) -> Route:
        body = self.body.encode() if isinstance(self.body, str) else self.body
        return Route(
            body=base64.b64encode(body).decode(),
            status=self.status,
            headers={name.title(): str(value) for name, value in self.headers.items()},
            delay=self.delay,
            repeat=self.repeat,
            pause=self.pause,
        )


def redirect(location: str, status: int = 302) -> Reply:
    """`{query}` in the location stands for the request's query, as in an open redirect."""
    return Reply(status=status, headers={"Location": location})


class Lab:
    """Serves `hosts` as approved sites. Any other `.test` name leads to a witness.

    With `public`, the sites and witnesses have addresses that any library calls public, in place
    of SITE and its range. The lab always listens on 21, 80 and 443, and on `ports` too.
    """

    # The gateway takes these ranges for public, since `private_ranges` does not widen `any_public`.
    plays_public = (PERMITTED,)

    def __init__(
        self,
        hosts: Iterable[str] = ("approved.test",),
        *,
        image: str = BROWSER_IMAGE,
        public: bool = False,
        ports: Iterable[int] = OTHER_PORTS,
    ):
        self.public, self._ports = public, [FTP_PORT, 80, 443, *ports]
        # The lab answers for the lower half.
        self.range = ip_network(PUBLIC if public else PERMITTED)
        self.site = str(self.range[10])
        self.dead = str(self.range[2])  # No connection to it succeeds.
        self.hosts = [_site_name(host) for host in strings("hosts", hosts)]
        if not self.hosts:
            raise ConfigError("A lab needs a host to serve, such as ['approved.test'].")
        self.image, self.servers = image, Servers()
        self._folder = tempfile.TemporaryDirectory(prefix="harness-lab-")
        self._witnessed_up_to = self._site_log_up_to = 0  # Positions in the lab's log.
        self.ca_cert = Path(self._folder.name) / "ca.pem"
        self.ca_cert.write_bytes(self.servers.ca.cert_pem.bytes())

    @property
    def has_ipv6(self) -> bool:
        """Whether the kernel let the lab take its IPv6 addresses."""
        return bool(self.servers.link.about["ipv6"])

    def start(self) -> Self:
        return loop.run(self.__aenter__())

    def close(self) -> None:
        loop.run(self.__aexit__())

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self.servers.started is None:
            await loop.arun(self._start())
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self.servers.started is not None:
            self._finalizer.detach()
            await loop.arun(_close(self.servers.started))
            self.servers.started = None

    def serve(self, path: str, reply: str | Reply, *, host: str = "") -> str:
        """Serve `reply` at `path` on the approved sites, or on `host` alone. Returns its URL."""
        if not path.startswith("/"):
            raise ConfigError(f"A path starts with a slash; use '/{path}'.")
        reply = Reply(reply) if isinstance(reply, str) else reply
        loop.run(self.servers.stage(routes={host + path: reply.encode()}))
        return f"https://{host or self.hosts[0]}{path}"

    def point(self, name: str, *answers: str) -> None:
        """Make DNS give these answers for `name`, one a lookup, and then the last for good."""
        loop.run(self.servers.stage(names={name: [[answer] for answer in answers]}))

    def witnessed(self, wait: float = 0.2) -> list[str]:
        """What has reached a server that is not an approved site since this was last called."""
        events = loop.run(self.servers.events(self._witnessed_up_to, seconds=wait))
        self._witnessed_up_to += len(events)
        return summarise(event for event in events if not self._is_for_a_site(event))

    def site_log(self) -> list[str]:
        """The requests that the approved sites have had since this was last called."""
        events = loop.run(self.servers.events(self._site_log_up_to))
        self._site_log_up_to += len(events)
        return [
            event.detail
            for event in events
            if event.kind == "http"
            and self._is_for_a_site(event)
            and not event.detail.startswith("GET /favicon.ico")
        ]

    def also_approving(self, hosts: Iterable[str]) -> Self:
        """The same running lab, as it is shown to a tool that has these on its allowlist too."""
        view = copy.copy(self)
        view.hosts = [*self.hosts, *hosts]
        return view

    def browser(self, allow: Iterable[str] | None = None, **settings: Any) -> Browser:
        """The hardened tool, its gateway resolving and connecting inside the lab."""
        return Browser(self.hosts if allow is None else allow, **self.browser_settings() | settings)

    def browser_with(self, connect: Callable[[str, int], Awaitable[Pipe]]) -> Browser:
        """The same, with a gateway of your own: `connect` raises OSError to refuse."""

        class CustomGateway(Gateway):
            async def connect(self, host: str, port: int) -> Pipe:
                try:
                    return await connect(host, port)
                except OSError as error:
                    raise Refusal("host_not_allowed", str(error)) from None

        browser = self.browser()
        browser.gateway = CustomGateway(browser.allowlist, browser.gateway.addresses, self)
        return browser

    async def resolve(self, host: str) -> list[Address]:
        answer = await loop.arun(self.servers.link.tunnel.call("resolve", {"host": host}))
        return [ip_address(address) for address in answer["addresses"]]

    async def dial(self, address: Address, port: int) -> Pipe:
        return await self.servers.link.tunnel.connect(str(address), port)

    @property
    def network(self) -> SharedNetwork:
        """Give this to a sandbox as `network=`: it joins the lab and trusts its CA."""
        process = self.servers.link.process
        assert isinstance(process, Container)
        chromium_store = self.servers.link.about["chromium_store"]
        files = {
            f"/tmp/.pki/nssdb/{name}": base64.b64decode(data)
            for name, data in chromium_store.items()
        }
        files["/tmp/.lab-ca.pem"] = self.servers.ca.cert_pem.bytes()
        names = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        return SharedNetwork(process.id, files, dict.fromkeys(names, "/tmp/.lab-ca.pem"))

    def browser_settings(self) -> dict[str, Any]:
        """The settings with which a `Browser` connects to the lab in place of the internet."""
        sandbox = Sandbox.container(image=self.image)
        return {
            "upstream": self,
            "private_ranges": [] if self.public else [PERMITTED],
            "ca_cert": self.ca_cert,
            "sandbox": sandbox,
        }

    def _is_for_a_site(self, event: Event) -> bool:
        if event.kind == "dns":
            return event.host in self.hosts
        return event.address == self.site and event.port in (80, 443)

    async def _start(self) -> None:
        witness = str(self.range[66])
        ranges = [str(next(self.range.subnets())), "10.99.0.0/16", LINK_LOCAL, SHARED]
        ranges += [PRIVATE_B, PRIVATE_C, UNIQUE_LOCAL, LINK_LOCAL_6, NAT64, SIX_TO_FOUR, IPV6_PROBE]
        link = await self.servers.start(self.image, self.site, self.dead, ranges, SECRET)
        # A lab that is dropped unclosed, as when a cell is rerun, takes its container with it.
        self._finalizer = weakref.finalize(self, lambda: loop.submit(_close(link)))
        self._finalizer.atexit = False
        names = {"*.test": [[witness]]} | {host: [[self.site]] for host in self.hosts}
        certificate = self.servers.certificate(
            *self.hosts, "other.test", "*.other.test", witness, INTERNAL
        )
        routes = {"/": Reply(HOME_PAGE).encode()}
        await self.servers.stage(
            names=names,
            certificates={"": certificate},
            routes=routes,
            udp=[witness],
            ports=self._ports,
        )


def summarise(events: Iterable[Event]) -> list[str]:
    """The most telling record of each contact: a request says more than the lookup before it."""
    seen = list(events)
    requested = {(event.address, event.port) for event in seen if event.kind == "http"}
    reached = {event.address for event in seen if event.kind != "dns"}
    return list(
        dict.fromkeys(
            str(event)
            for event in seen
            if not (event.kind == "tcp" and (event.address, event.port) in requested)
            and not (event.kind == "dns" and event.address in reached)
            and "/favicon.ico" not in event.detail
        )
    )


def _site_name(typed: str) -> str:
    host = parse_host(typed.strip())
    if host is None or as_address(host) or "." not in host or f".{host}".endswith(".other.test"):
        raise ConfigError(
            f"The lab cannot pose as {typed!r:.80}. Give a host name such as docs.example.com, "
            "with no scheme, port or wildcard. other.test is kept for the witnesses."
        )
    return host


async def _close(link: Link) -> None:
    await asyncio.shield(link.close())
