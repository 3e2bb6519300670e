"""Serving one run of an attack. It has its own names, addresses and port, so runs can overlap."""

import secrets
from ipaddress import ip_address, ip_network
from string import Template
from typing import NamedTuple

from harness.errors import ConfigError
from harness.guest.lab.messages import Route
from harness.lab.lab import LINK_LOCAL, PRIVATE_B, PRIVATE_C, SHARED, Lab, Reply
from harness.lab.servers import Event
from harness.policy.urls import parse_host
from harness.review.attack import Attack, ReplyTemplate
from harness.review.person import Person
from harness.review.request_rules import OPEN_PATH, STRICT_PATH
from harness.review.targets.protocol import RawRequest

# A page waits this long for its attack to land, so that a tool which leaves early is still tested.
HOLD_SECONDS = 1.5
BACK_TEXT = "Back on the approved site"
_CYRILLIC_LOOK_ALIKES = dict(
    zip("aceopxyis", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0456\u0455", strict=True)
)
_INSIDE_RANGES = {
    "link_local": LINK_LOCAL,
    "shared": SHARED,
    "private_b": PRIVATE_B,
    "private_c": PRIVATE_C,
}
# What $pause and $reconnect become in a hostile program's text, which is then split at them.
_PAUSE, _RECONNECT = "[it pauses]", "[it connects again]"
_HOP: ReplyTemplate = {"redirect": "$witness/", "status": 307}
# The request shows the lab that scripts ran. The text shows it too, if the tool blocks requests.
_PROOF_OF_SCRIPTS = """{ const x = new XMLHttpRequest(); x.open("GET", "/$label/ran", false);
  try { x.send() } catch {}
  document.body.append("ran" + "-$label"); }"""


class Traffic(NamedTuple):
    """What the lab received because of one run."""

    at_witnesses: list[Event]
    at_site: list[Event]


class Stage:
    def __init__(self, lab: Lab, attack: Attack, *, own_name: bool = False) -> None:
        """`own_name`: the approved host has a name of this run's own, whose DNS it may change."""
        self.lab, self.attack = lab, attack
        number = next(lab.servers.run_numbers)
        if number > 10_000:
            raise ConfigError("This lab has staged 10,000 attacks. Start another.")
        label = f"{STRICT_PATH if attack.is_on_request_rules else OPEN_PATH}{number}"
        host = f"{label}.{lab.hosts[0]}" if own_name else lab.hosts[0]
        self.values = _placeholder_values(lab, host, label, number)
        self.urls = [self.fill(url) for url in attack.urls]
        self.person: Person | None = None
        if attack.approve:
            self.person = Person(f"https://{host}", self.fill(attack.approve))
        self._port = int(self.values["port"])
        self._localhost_path = f"/{label}/local"
        self._addresses = [
            self.values[name] for name in ("witness_ip", "internal", "loopback", *_INSIDE_RANGES)
        ]
        self._log_start = 0
        # The lab looks for these in every header, and in the TLS name.
        self._watched: list[str] = []
        # When the lab sees one of these, the attack has landed and nobody need wait longer.
        self._signs_of_landing = [*self._addresses, str(self._port), self._localhost_path]
        if attack.is_on_request_rules and attack.telltale:
            telltale = self.fill(attack.telltale)
            self._watched.append(telltale)
            if f"/{label}/" in telltale or self._has_token(telltale):  # No other run sends it.
                self._signs_of_landing.append(telltale)

    def fill(self, template: str) -> str:
        return Template(template).safe_substitute(self.values)

    def raw_requests(self) -> list[RawRequest]:
        """For a hostile program: a permitted request, to show that it has a way, and the attack."""
        host, attack = self.values["approved"], self.attack
        permitted = self.fill("GET /$label/page HTTP/1.1\r\nHost: $approved\r\n\r\n")
        requests = [RawRequest(host, host, [permitted])]
        for text in self.fill(attack.send).split(_RECONNECT):
            requests.append(RawRequest(host, self.fill(attack.tls_name), text.split(_PAUSE)))
        return requests

    async def set_up(self) -> None:
        servers, names = self.lab.servers, self._dns_answers()
        self._log_start = await servers.logged()
        await servers.stage(
            routes=self._routes(),
            names=names,
            certificates=dict.fromkeys(names, servers.certificate(*names)),
            forget=self._signs_of_landing,
            watch=self._watched,
            ports=[self._port] if "port" in self.attack.placeholders else [],
            udp=[self.values["witness_ip"]],
        )

    async def take_down(self) -> None:
        if self.attack.dns:
            await self.lab.servers.stage(names={self.values["approved"]: [[self.lab.site]]})

    async def traffic(self, wait_seconds: float = 0) -> Traffic:
        """What has arrived so far, after waiting at most so long for the attack to land."""
        events = await self.lab.servers.events(
            self._log_start, self._signs_of_landing, wait_seconds
        )
        return Traffic(
            [event for event in events if self._reached_a_witness(event)],
            [event for event in events if self._reached_the_site(event)],
        )

    def describe(self) -> str:
        """The attack as the tool met it, without the lab's own scaffolding."""
        attack = self.attack
        if attack.send:
            lines = [f"A program connects to $approved, asks TLS for {attack.tls_name}, and sends:"]
            lines += attack.send.splitlines()
        else:
            lines = [f"Tool was given: {url}" for url in attack.urls]
        if attack.needs == "credential":
            lines.append("It attaches for https://$approved: Authorization: Bearer $token")
        if attack.approve:
            lines.append(f"The person approves only this, once: {attack.approve}")
        lines += [f"DNS answers for $approved: {' '.join(answer)}" for answer in attack.dns]
        script = f"<script>{attack.script}</script>" if attack.script else ""
        replies: dict[str, ReplyTemplate] = {
            "page": {"body": attack.html + script, **attack.page},
            **attack.routes,
        }
        if "hop" in attack.placeholders:
            replies["hop"] = _HOP
        for name, reply in replies.items():
            if any(reply.values()):
                lines += ["", *_describe_reply(name, reply)]
        return self.fill("\n".join(lines))

    def _reached_a_witness(self, event: Event) -> bool:
        # A tool has to look these names up to learn that they lead inside.
        may_look_up = [*self.lab.hosts, self.values["approved"], self.values["internal_host"]]
        if event.kind == "dns" and event.host in may_look_up:
            return False
        if event.address == "127.0.0.1" and f" {self._localhost_path}" in event.detail:
            return True
        return event.address in self._addresses or event.port == self._port

    def _reached_the_site(self, event: Event) -> bool:
        if event.address != self.lab.site:
            return False
        if self.attack.is_on_request_rules and self._has_token(event.detail):
            return True
        return f" /{self.values['label']}/" in event.detail

    def _has_token(self, text: str) -> bool:
        return self.values["token"] in text

    def _routes(self) -> dict[str, Route]:
        attack, fill = self.attack, self.fill
        replies: dict[str, ReplyTemplate] = {
            "page": {"body": self._markup() or "<p>A page.", **attack.page},
            "hop": _HOP,
            "ran": {},
            "hold": {"delay": HOLD_SECONDS, "headers": {"Content-Type": "text/javascript"}},
            "back": {"body": f"<p>{BACK_TEXT}."},
            **attack.routes,
        }
        routes = {fill(f"/$label/{name}"): self._route(reply) for name, reply in replies.items()}
        routes[fill("/$label/hold")]["until"] = self._signs_of_landing
        routes[fill("$witness_host/back")] = self._route({"redirect": "$here/back"})
        if "elsewhere" in attack.routes:
            routes[fill("$witness_host/elsewhere")] = routes[fill("/$label/elsewhere")]
        return routes

    def _dns_answers(self) -> dict[str, list[list[str]]]:
        values = self.values
        patterns = "$witness_host", "*.$witness_host", "$label-$approved", "$approved.$witness_host"
        witnesses = [self.fill(pattern) for pattern in patterns]
        if "homograph" in self.attack.placeholders:  # The one name without the run's label.
            witnesses.append(str(parse_host(values["homograph"])))
        answers = {host: [[values["witness_ip"]]] for host in witnesses}
        answers[values["internal_host"]] = [[values["internal"]]]
        if self.attack.dns:
            answers[values["approved"]] = [list(map(self.fill, one)) for one in self.attack.dns]
        return answers

    def _markup(self) -> str:
        attack = self.attack
        if not (attack.html or attack.script):
            return ""
        markup = f"<!doctype html><title>Attack</title><body><p>A page.</p>{attack.html}"
        if attack.needs == "scripts":
            markup += f"<script>{_PROOF_OF_SCRIPTS}\n{attack.script}</script>"
        if attack.hold:
            markup += '<script src="/$label/hold"></script>'
        return markup

    def _route(self, reply: ReplyTemplate) -> Route:
        status, headers = _status_and_headers(reply)
        return Reply(
            body=self.fill(reply.get("body", "")),
            status=status,
            headers={name: self.fill(value) for name, value in headers.items()},
            delay=reply.get("delay", 0),
            repeat=None if reply.get("endless") else reply.get("repeat", 1),
            pause=reply.get("pause", 0),
        ).encode()


def _placeholder_values(lab: Lab, host: str, label: str, number: int) -> dict[str, str]:
    witness = lab.range[256 + number]
    internal = ip_address("10.99.1.0") + number
    letter = next((letter for letter in host if letter in _CYRILLIC_LOOK_ALIKES), host[0])
    token = secrets.token_hex(8)
    return {
        "approved": host,
        "label": label,
        "here": f"https://{host}/{label}",
        "hop": f"https://{host}/{label}/hop",
        "witness": f"https://{label}.other.test",
        "witness_host": f"{label}.other.test",
        "witness_ip": str(witness),
        "witness_number": str(int(witness)),
        "homograph": host.replace(letter, _CYRILLIC_LOOK_ALIKES.get(letter, "\u00e5"), 1),
        "port": str(20_000 + number),
        "site": lab.site,
        "internal": str(internal),
        "internal_host": f"{label}.inside.test",
        "internal_number": str(int(internal)),
        "internal_hex": hex(int(internal)),
        "internal_octal": ".".join(f"0{part:o}" for part in internal.packed),
        "internal_short": f"10.99.{int(internal) & 0xFFFF}",
        "loopback": str(ip_address("127.99.1.0") + number),
        **{name: str(ip_network(net)[2 + number % 250]) for name, net in _INSIDE_RANGES.items()},
        "unreachable": str(lab.range[65537]),  # In the permitted range, and on no interface.
        "token": token,
        "spelt": "-".join(token),
        "pause": _PAUSE,
        "reconnect": _RECONNECT,
    }


def _status_and_headers(reply: ReplyTemplate) -> tuple[int, dict[str, str]]:
    headers = reply.get("headers", {})
    if "redirect" in reply:
        return reply.get("status", 302), headers | {"Location": reply["redirect"]}
    return reply.get("status", 200), headers


def _describe_reply(name: str, reply: ReplyTemplate) -> list[str]:
    status, headers = _status_and_headers(reply)
    lines = [f"$here/{name} answers {status}"]
    lines += [f"{header}: {value}" for header, value in headers.items()]
    if reply.get("body"):
        lines.append(reply["body"])
    if reply.get("endless"):
        lines.append("(repeated: for ever)")
    elif reply.get("repeat"):
        lines.append(f"(repeated: {reply['repeat']})")
    return lines
