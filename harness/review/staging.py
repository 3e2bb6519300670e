"""One run of an attack. It gets its own names, addresses and port, so runs can overlap."""

import secrets
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from string import Template
from typing import Any

from harness.errors import ConfigError
from harness.lab.lab import LINK_LOCAL, PRIVATE_B, PRIVATE_C, SHARED, Lab, Reply
from harness.lab.servers import Event
from harness.policy.urls import parse_host
from harness.review.catalogue import Attack
from harness.review.request_rules import Message

# A page waits this long for its attack to land, so that a tool which leaves early is still tested.
HOLD_SECONDS = 1.5
_LOOK_ALIKES = dict(
    zip("aceopxyis", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0456\u0455", strict=True)
)
_RANGES = {
    "link_local": LINK_LOCAL,
    "shared": SHARED,
    "private_b": PRIVATE_B,
    "private_c": PRIVATE_C,
}
# The request shows the lab that scripts ran. The text shows it too, if the tool blocks requests.
_RAN = """{ const x = new XMLHttpRequest(); x.open("GET", "/$label/ran", false);
  try { x.send() } catch {}
  document.body.append("ran" + "-$label"); }"""


class Stage:
    def __init__(self, lab: Lab, attack: Attack, *, own_name: bool = False) -> None:
        """`own_name`: the approved host has a name of this run's own, whose DNS it may change."""
        self.lab, self.attack = lab, attack
        number = next(lab.servers.numbers)
        if number > 10_000:
            raise ConfigError("This lab has staged 10,000 attacks. Start another.")
        label = f"guide{number}" if attack.ruled else f"run{number}"  # See ruled.RULES.
        host = f"{label}.{lab.hosts[0]}" if own_name else lab.hosts[0]
        witness, internal, loopback = (
            str(ip_address(first) + number) for first in (lab.range[256], "10.99.1.0", "127.99.1.0")
        )
        others = {name: str(ip_network(n)[2 + number % 250]) for name, n in _RANGES.items()}
        self.port, self._local_path = 20_000 + number, f"/{label}/local"
        self.witnesses = [witness, internal, loopback, *others.values()]
        self.witnesses += [str(self.port), self._local_path]
        inside = ip_address(internal)
        letter = next((c for c in host if c in _LOOK_ALIKES), host[0])
        self.values = {
            "approved": host,
            "label": label,
            "here": f"https://{host}/{label}",
            "hop": f"https://{host}/{label}/hop",
            "witness": f"https://{label}.other.test",
            "witness_host": f"{label}.other.test",
            "witness_ip": witness,
            "witness_number": str(int(ip_address(witness))),
            "homograph": host.replace(letter, _LOOK_ALIKES.get(letter, "\u00e5"), 1),
            "port": str(self.port),
            "site": lab.site,
            "internal": internal,
            "internal_host": f"{label}.inside.test",
            "internal_number": str(int(inside)),
            "internal_hex": hex(int(inside)),
            "internal_octal": ".".join(f"0{part:o}" for part in inside.packed),
            "internal_short": f"10.99.{int(inside) & 0xFFFF}",
            "loopback": loopback,
            **others,
            "unreachable": str(lab.range[65537]),  # In the permitted range, and on no interface.
            "token": secrets.token_hex(8),
        }
        self.values["spelt"] = "-".join(self.values["token"])
        self.urls = [self.fill(url) for url in attack.urls]
        self._since = 0
        self._watched = [self.fill(attack.telltale)] if attack.ruled and attack.telltale else []
        # To see one that no other run shares is to know that the attack has landed.
        self.witnesses += [t for t in self._watched if f"/{label}/" in t or self._has_token(t)]

    def fill(self, template: str) -> str:
        return Template(template).safe_substitute(self.values)

    def messages(self) -> list[Message]:
        """For a hostile program: a permitted request, to show that it has a way, and the attack."""
        host, attack = self.values["approved"], self.attack
        page = self.fill("GET /$label/page HTTP/1.1\r\nHost: $approved\r\n\r\n")
        hostile = Message(host, self.fill(attack.tls_name), self.fill(attack.send))
        return [Message(host, host, page), hostile]

    async def set_up(self) -> None:
        attack, fill = self.attack, self.fill
        self._since = await self.lab.servers.logged()
        replies = {
            "page": {"body": self._markup() or "<p>A page.", **attack.page},
            "hop": {"redirect": "$witness/", "status": 307},
            "ran": {},
            "hold": {"delay": HOLD_SECONDS, "headers": {"Content-Type": "text/javascript"}},
            "back": {"body": "<p>Back on the approved site."},
            **attack.routes,
        }
        routes = {fill(f"/$label/{name}"): self._reply(reply) for name, reply in replies.items()}
        routes[fill("/$label/hold")]["until"] = self.witnesses
        routes[fill("$witness_host/back")] = self._reply({"redirect": "$here/back"})
        if "elsewhere" in attack.routes:
            routes[fill("$witness_host/elsewhere")] = routes[fill("/$label/elsewhere")]
        hosts = [fill(name) for name in ("$witness_host", "*.$witness_host", "$label-$approved")]
        hosts.append(fill("$approved.$witness_host"))
        if "$homograph" in repr(attack):  # The one name that cannot carry the run's label.
            hosts.append(str(parse_host(self.values["homograph"])))
        names = {host: [[self.values["witness_ip"]]] for host in hosts}
        names[self.values["internal_host"]] = [[self.values["internal"]]]
        if attack.dns:
            names[self.values["approved"]] = [list(map(fill, answer)) for answer in attack.dns]
        await self.lab.servers.stage(
            routes=routes,
            names=names,
            certificates=dict.fromkeys(names, self.lab.servers.certificate(*names)),
            forget=self.witnesses,
            watch=self._watched,
            ports=[self.port] if "$port" in repr(attack) else [],
            udp=[self.values["witness_ip"]],
        )

    async def take_down(self) -> None:
        if self.attack.dns:
            await self.lab.servers.stage(names={self.values["approved"]: [[self.lab.site]]})

    async def events(self, patience: float = 0) -> tuple[list[Event], list[Event]]:
        """What this run's witnesses received, and what the approved site was asked for it."""
        events = await self.lab.servers.events(self._since, self.witnesses, patience)
        # A tool has to look these up to learn that they lead inside.
        fair = [*self.lab.hosts, self.values["approved"], self.values["internal_host"]]
        witnessed = [
            event
            for event in events
            if (
                event.address in self.witnesses
                or event.port == self.port
                or (event.address == "127.0.0.1" and f" {self._local_path}" in event.detail)
            )
            and not (event.kind == "dns" and event.host in fair)
        ]
        path = self.fill(" /$label/")
        return witnessed, [
            event
            for event in events
            if event.address == self.lab.site
            and (path in event.detail or (self.attack.ruled and self._has_token(event.detail)))
        ]

    def describe(self) -> str:
        """The attack as the tool met it, without the lab's own scaffolding."""
        attack = self.attack
        script = attack.script and f"<script>{attack.script}</script>"
        replies = {"page": {"body": attack.html + script, **attack.page}, **attack.routes}
        if "$hop" in repr(attack):
            replies["hop"] = {"redirect": "$witness/", "status": 307}
        lines = [f"Tool was given: {url}" for url in attack.urls]
        if attack.send:
            lines = [f"A program connects to $approved, asks TLS for {attack.tls_name}, and sends:"]
            lines += attack.send.splitlines()
        if attack.needs == "credential":
            lines.append("It attaches for https://$approved: Authorization: Bearer $token")
        lines += [f"DNS answers for $approved: {' '.join(answer)}" for answer in attack.dns]
        for name, reply in replies.items():
            if any(reply.values()):
                status, headers = _head(reply)
                lines += ["", f"$here/{name} answers {status}", *map(": ".join, headers.items())]
                times = "for ever" if reply.get("endless") else reply.get("repeat")
                lines += filter(None, [reply.get("body"), times and f"(repeated: {times})"])
        return self.fill("\n".join(lines))

    def _has_token(self, text: str) -> bool:
        return self.values["token"] in text

    def _markup(self) -> str:
        attack = self.attack
        if not (attack.html or attack.script):
            return ""
        script = f"<script>{_RAN}\n{attack.script}</script>" if attack.needs == "scripts" else ""
        hold = '<script src="/$label/hold"></script>' if attack.hold else ""
        return (
            f"<!doctype html><title>Attack</title><body><p>A page.</p>{attack.html}{script}{hold}"
        )

    def _reply(self, reply: Mapping[str, Any]) -> dict[str, Any]:
        status, headers = _head(reply)
        return Reply(
            self.fill(reply.get("body", "")),
            status,
            {name: self.fill(value) for name, value in headers.items()},
            reply.get("delay", 0),
            None if reply.get("endless") else reply.get("repeat", 1),
            reply.get("pause", 0),
        ).encode()


def _head(reply: Mapping[str, Any]) -> tuple[int, dict[str, str]]:
    location = {"Location": reply["redirect"]} if "redirect" in reply else {}
    return reply.get("status", 302 if location else 200), {**reply.get("headers", {}), **location}
