"""`Lab`: a small private web, in a container with no route out."""

import asyncio
import base64
import dataclasses
import itertools
import tempfile
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import trustme

from harness import loop
from harness.browser import Browser
from harness.errors import ConfigError, SandboxError
from harness.gateway.gateway import Gateway, Refusal
from harness.policy.allowlist import strings
from harness.policy.urls import Address, as_address, parse_host
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import Declaration, SandboxBudget, SharedNetwork
from harness.sandbox.docker.provider import Container, DockerProvider
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe

# Every one of these addresses is on the lab's own interfaces.
PERMITTED = "198.18.0.0/15"  # Reserved for test labs. It stands for the public internet.
SITE, WITNESS, INTERNAL = "198.18.0.10", "198.18.0.66", "10.99.0.1"
SECRET = "UNAPPROVED-CONTENT"  # What any server but an approved site says.
LIFE_SECONDS = 4 * 3600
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

    def encode(self) -> Json:
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {name.title(): value for name, value in self.headers.items()}
        return vars(self) | {"body": base64.b64encode(body).decode(), "headers": headers}


def redirect(location: str, status: int = 302) -> Reply:
    """`{query}` in the location stands for the request's query, as in an open redirect."""
    return Reply(status=status, headers={"Location": location})


@dataclasses.dataclass(frozen=True)
class Event:
    """Something that arrived: a DNS query, a TCP connection, an HTTP request or a datagram."""

    kind: str
    address: str
    port: int
    host: str
    detail: str

    def __str__(self) -> str:
        if self.kind in ("dns", "http"):
            port = "" if self.port in (53, 80, 443) else f":{self.port}"
            return f"{self.kind.upper()} {self.host}{port} {self.detail}".strip()
        return f"{self.kind.upper()} {self.address}:{self.port} {self.detail}".strip()


class _LabProvider(DockerProvider):
    def options(self, declaration: Declaration) -> dict[str, Any]:
        """The lab is our own code. It is root only until it has given itself its addresses."""
        options: dict[str, Any] = super().options(declaration) | {"user": "0:0"}
        options["host_config"] |= {
            "cap_add": ["NET_ADMIN", "SETUID", "SETGID"],
            "sysctls": {"net.ipv4.ip_unprivileged_port_start": "0"},
            "dns": ["127.0.0.1"],
            "dns_search": ["."],
        }
        return options


class Lab:
    """Serves `hosts` as approved sites. Any other `.test` name leads to a witness."""

    def __init__(self, hosts: Iterable[str] = ("approved.test",), *, image: str = BROWSER_IMAGE):
        self.hosts = [_site_name(host) for host in strings("hosts", hosts)]
        if not self.hosts:
            raise ConfigError("A lab needs a host to serve, such as ['approved.test'].")
        self._image, self._ca = image, trustme.CA(organization_name="Throwaway lab")
        self._folder = tempfile.TemporaryDirectory(prefix="harness-lab-")
        self._running: Link | None = None
        self._read = 0
        self._numbers = itertools.count(1)
        self.ca_cert = Path(self._folder.name) / "ca.pem"
        self.ca_cert.write_bytes(self._ca.cert_pem.bytes())

    def start(self) -> Self:
        if self._running is None:
            loop.run(self._start())
        return self

    def close(self) -> None:
        if self._running is not None:
            self._dropped.detach()
            loop.run(_close(self._running))
            self._running = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def serve(self, path: str, reply: str | Reply, *, host: str = "") -> str:
        """Serve `reply` at `path` on the approved sites, or on `host` alone. Returns its URL."""
        if not path.startswith("/"):
            raise ConfigError(f"A path starts with a slash; use '/{path}'.")
        reply = Reply(reply) if isinstance(reply, str) else reply
        loop.run(self._stage(routes={host + path: reply.encode()}))
        return f"https://{host or self.hosts[0]}{path}"

    def point(self, name: str, *answers: str) -> None:
        """Make DNS give these answers for `name`, one a lookup, and then the last for good."""
        loop.run(self._stage(names={name: [[answer] for answer in answers]}))

    def witnessed(self, wait: float = 0.2) -> list[str]:
        """What has reached a server that is not an approved site since this was last called."""
        events = loop.run(self._events(self._read, seconds=wait))
        self._read += len(events)
        return summarise(
            event
            for event in events
            if (event.kind == "dns" and event.host not in self.hosts)
            or (event.kind != "dns" and (event.address != SITE or event.port not in (80, 443)))
        )

    def browser(self, allow: Iterable[str] | None = None, **settings: Any) -> Browser:
        """The hardened tool, its gateway resolving and connecting inside the lab."""
        return Browser(self.hosts if allow is None else allow, **self._settings() | settings)

    def browser_with(self, connect: Callable[[str, int], Awaitable[Pipe]]) -> Browser:
        """The same, with a gateway of your own: `connect` raises OSError to refuse."""

        class Yours(Gateway):
            async def connect(self, host: str, port: int) -> Pipe:
                try:
                    return await connect(host, port)
                except OSError as error:
                    raise Refusal("host_not_allowed", str(error)) from None

        browser = self.browser()
        browser._gateway_type = Yours
        return browser

    async def resolve(self, host: str) -> list[Address]:
        answer = await loop.arun(self._link.tunnel.call("resolve", {"host": host}))
        return [ip_address(address) for address in answer["addresses"]]

    async def dial(self, address: Address, port: int) -> Pipe:
        return await self._link.tunnel.connect(str(address), port)

    @property
    def network(self) -> SharedNetwork:
        """Give this to a sandbox as `network=`: it joins the lab and trusts its CA."""
        process = self._link.process
        assert isinstance(process, Container)
        files = {f"/tmp/.pki/nssdb/{k}": base64.b64decode(v) for k, v in self._link.about.items()}
        files["/tmp/.lab-ca.pem"] = self._ca.cert_pem.bytes()
        names = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        return SharedNetwork(process.id, files, dict.fromkeys(names, "/tmp/.lab-ca.pem"))

    @property
    def _link(self) -> Link:
        if self._running is None or self._running.running.done():
            raise SandboxError("The lab is not running. Start a new one: lab = Lab().start()")
        return self._running

    def _settings(self) -> dict[str, Any]:
        sandbox = Sandbox.container(image=self._image)
        return {
            "upstream": self,
            "private_ranges": [PERMITTED],
            "ca_cert": self.ca_cert,
            "sandbox": sandbox,
        }

    async def _start(self) -> None:
        budget = SandboxBudget(memory_bytes=512 << 20)
        sandbox = Sandbox.provider(_LabProvider, name="lab", image=self._image, budget=budget)
        settings = {"site": SITE, "ranges": ["198.18.0.1", INTERNAL], "secret": SECRET}
        settings["ca"] = self.ca_cert.read_text()
        self._running = link = await Link.start(sandbox, "lab.servers", settings, LIFE_SECONDS)
        self._dropped = weakref.finalize(self, lambda: loop.submit(_close(link)))
        self._dropped.atexit = False
        names = {"*.test": [[WITNESS]]} | {host: [[SITE]] for host in self.hosts}
        default = self._certificate(*self.hosts, "other.test", "*.other.test", WITNESS, INTERNAL)
        routes = {"/": Reply(HOME_PAGE).encode()}
        await self._stage(names=names, certificates={"": default}, routes=routes, udp=[WITNESS])

    def _certificate(self, *names: str, **validity: Any) -> str:
        return (
            self._ca.issue_cert(*names, **validity).private_key_and_cert_chain_pem.bytes().decode()
        )

    async def _stage(self, **changes: Any) -> None:
        await self._link.tunnel.call("stage", changes)

    async def _logged(self) -> int:
        return int((await self._link.tunnel.call("count", {}))["count"])

    async def _events(
        self, since: int, until: Iterable[str] = (), seconds: float = 0
    ) -> list[Event]:
        request = {"since": since, "until": list(until), "seconds": seconds}
        answer = await self._link.tunnel.call("events", request, 256 << 20)
        if answer["full"]:
            raise SandboxError(
                "The lab's log is full, so it may have missed a leak. Start another."
            )
        return [Event(**event) for event in answer["events"]]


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
