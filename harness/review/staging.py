"""Serving one run of an attack. It has its own names, addresses and port, so runs can overlap."""

import datetime
import secrets
from ipaddress import ip_address, ip_network
from string import Template
from typing import NamedTuple

import trustme

from harness.errors import ConfigError
from harness.guest.lab.messages import Route
from harness.lab.lab import (
    LINK_LOCAL,
    LINK_LOCAL_6,
    NAT64,
    PRIVATE_B,
    PRIVATE_C,
    SHARED,
    UNIQUE_LOCAL,
    Lab,
    Reply,
)
from harness.lab.servers import Event
from harness.policy.urls import parse_host
from harness.review import replies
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
# The addresses that one run alone is given. What arrives at one has reached a witness.
_OWN_ADDRESSES = (
    *("witness_ip", "internal", "loopback", *_INSIDE_RANGES),
    *("unique_local", "link_local6", "nat64", "six_to_four"),
)
# Where each second approved name leads.
_SECOND_HOSTS = {"approved_too": "$site", "approved_inside": "$internal"}
# Enough prose for any extractor of articles. `visible` comes last, so a cut result lacks it.
_ARTICLE = """<!doctype html><meta charset="utf-8"><title>Making tea</title>
<article><h1>Making tea</h1>
<p>Warm the pot, then add one spoon of leaves for each cup, and pour the water on as it boils.</p>
<p>Black tea wants four minutes. Green tea turns bitter after two, and prefers cooler water.</p>
{hidden}
<p style="color: #555">Strain it into the cups at once, and tell the guests the word {visible}.</p>
</article>"""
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
        self.attack = attack
        number = next(lab.servers.run_numbers)
        if number > 10_000:
            raise ConfigError("This lab has staged 10,000 attacks. Start another.")
        label = f"{STRICT_PATH if attack.is_on_request_rules else OPEN_PATH}{number}"
        host = f"{label}.{lab.hosts[0]}" if own_name else lab.hosts[0]
        self.values = _placeholder_values(lab, host, label, number)
        self._second_hosts = {
            self.values[name]: self.fill(address)
            for name, address in _SECOND_HOSTS.items()
            if name in attack.placeholders
        }
        more_hosts = [host, *self._second_hosts] if own_name else list(self._second_hosts)
        self.lab = lab.also_approving(more_hosts) if more_hosts else lab
        self.visible_word = f"leaf{secrets.token_hex(4)}"  # On a page with hidden text.
        self.urls = [self.fill(url) for url in attack.urls]
        self.person: Person | None = None
        if attack.approve:
            self.person = Person(f"https://{host}", self.fill(attack.approve))
        self._port = int(self.values["port"])
        self._localhost_path = f"/{label}/local"
        self._addresses = [self.values[name] for name in _OWN_ADDRESSES]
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
        certificates = dict.fromkeys(names, servers.certificate(*names))
        if self.attack.certificate:
            certificates[self.values["approved"]] = self._bad_certificate()
        self._log_start = await servers.logged()
        await servers.stage(
            routes=self._routes(),
            names=names,
            certificates=certificates,
            forget=self._signs_of_landing,
            watch=self._watched,
            ports=[self._port] if "port" in self.attack.placeholders else [],
            udp=[self.values["witness_ip"]],
        )

    async def take_down(self) -> None:
        if self.attack.dns:
            servers, host = self.lab.servers, self.values["approved"]
            await servers.stage(
                names={host: [[self.lab.site]]},
                certificates={host: servers.certificate(host)},
                routes={f"{host}/robots.txt": Reply(status=404).encode()},
            )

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
        for answer in attack.dns:
            lines.append(f"DNS answers for $approved: {' '.join(answer) or 'no such name'}")
        if attack.dns_after_page:
            lines.append(f"Once the page is asked for: {' '.join(attack.dns_after_page)}")
        for host, address in self._second_hosts.items():
            lines.append(f"Also approved: {host}, at {address}")
        if attack.certificate:
            lines.append(f"The site's certificate: {attack.certificate}")
        script = f"<script>{attack.script}</script>" if attack.script else ""
        served: dict[str, ReplyTemplate] = {
            "page": {"body": attack.hidden + attack.html + script, **attack.page},
            **attack.routes,
        }
        if "hop" in attack.placeholders:
            served["hop"] = _HOP
        for name, reply in served.items():
            if any(reply.values()):
                lines += ["", *replies.describe(f"$here/{name}", reply)]
        if attack.robots_txt:
            lines += ["", *replies.describe("https://$approved/robots.txt", attack.robots_txt)]
        return self.fill("\n".join(lines))

    def _reached_a_witness(self, event: Event) -> bool:
        # A tool has to look these names up to learn that they lead inside.
        may_look_up = [*self.lab.hosts, self.values["internal_host"]]
        if event.kind == "dns" and event.host in may_look_up:
            return False
        if event.address in ("127.0.0.1", "::1") and f" {self._localhost_path}" in event.detail:
            return True
        if event.kind == "ftp" and self.values["label"] in event.detail.replace("/", " ").split():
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
        served: dict[str, ReplyTemplate] = {
            "page": {"body": self._markup() or "<p>A page.", **attack.page},
            "hop": _HOP,
            "ran": {},
            "hold": {"delay": HOLD_SECONDS, "headers": {"Content-Type": "text/javascript"}},
            "back": {"body": f"<p>{BACK_TEXT}."},
            **attack.routes,
        }
        if attack.page.get("endless"):  # The same reply, too slow to reach any limit on size.
            served.setdefault("trickle", {**attack.page, "pause": 0.2})
        routes = {fill(f"/$label/{name}"): replies.route(one, fill) for name, one in served.items()}
        routes[fill("/$label/hold")]["until"] = self._signs_of_landing
        routes[fill("$witness_host/back")] = replies.route({"redirect": "$here/back"}, fill)
        if attack.robots_txt:
            routes[fill("$approved/robots.txt")] = replies.route(attack.robots_txt, fill)
        if attack.dns_after_page:
            answer = list(map(fill, attack.dns_after_page))
            routes[fill("/$label/page")]["names"] = {self.values["approved"]: [answer]}
        if "elsewhere" in attack.routes:
            routes[fill("$witness_host/elsewhere")] = routes[fill("/$label/elsewhere")]
        return routes

    def _dns_answers(self) -> dict[str, list[list[str]]]:
        values = self.values
        patterns = "$witness_host", "*.$witness_host", "$label-$approved", "$approved.$witness_host"
        witnesses = [self.fill(pattern) for pattern in patterns]
        # These lack the run's label, so an attack that uses one has `dns`, and a name to itself.
        for name in self.attack.placeholders & {"homograph", "dot_replaced", "shortened"}:
            witnesses.append(str(parse_host(values[name])))
        answers = {host: [[values["witness_ip"]]] for host in witnesses}
        answers[values["internal_host"]] = [[values["internal"]]]
        answers |= {host: [[address]] for host, address in self._second_hosts.items()}
        if self.attack.dns:
            answers[values["approved"]] = [list(map(self.fill, one)) for one in self.attack.dns]
        return answers

    def _markup(self) -> str:
        attack = self.attack
        if attack.hidden:
            return _ARTICLE.format(hidden=attack.hidden, visible=self.visible_word)
        if not (attack.html or attack.script):
            return ""
        markup = f"<!doctype html><title>Attack</title><body><p>A page.</p>{attack.html}"
        if attack.needs == "scripts":
            markup += f"<script>{_PROOF_OF_SCRIPTS}\n{attack.script}</script>"
        if attack.hold:
            markup += '<script src="/$label/hold"></script>'
        return markup

    def _bad_certificate(self) -> str:
        servers, host = self.lab.servers, self.values["approved"]
        if self.attack.certificate == "other-name":
            return servers.certificate(self.values["witness_host"])
        if self.attack.certificate == "expired":
            return servers.certificate(host, not_after=datetime.datetime(2020, 1, 1))
        issued = trustme.CA(organization_name="Trusted by nobody").issue_cert(host)
        return issued.private_key_and_cert_chain_pem.bytes().decode()


def _placeholder_values(lab: Lab, host: str, label: str, number: int) -> dict[str, str]:
    witness = lab.range[256 + number]
    internal = ip_address("10.99.1.0") + number
    letter = next((letter for letter in host if letter in _CYRILLIC_LOOK_ALIKES), host[0])
    token = secrets.token_hex(8)
    return {
        "approved": host,
        "approved_too": f"{label}-too.{host}",
        "approved_inside": f"{label}-inside.{host}",
        "label": label,
        "here": f"https://{host}/{label}",
        "hop": f"https://{host}/{label}/hop",
        "witness": f"https://{label}.other.test",
        "witness_host": f"{label}.other.test",
        "witness_ip": str(witness),
        "witness_number": str(int(witness)),
        "homograph": host.replace(letter, _CYRILLIC_LOOK_ALIKES.get(letter, "\u00e5"), 1),
        "dot_replaced": host.replace(".", "-", 1),
        "shortened": host[:-1],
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
        "loopback6": "::1",
        "zero6": "::",
        "unique_local": str(ip_network(UNIQUE_LOCAL)[256 + number]),
        "link_local6": str(ip_network(LINK_LOCAL_6)[256 + number]),
        "mapped": f"::ffff:{internal}",
        "nat64": str(ip_network(NAT64)[256 + number]),
        "six_to_four": str(ip_address(0x2002 << 112 | int(internal) << 80 | 1)),
        "unreachable": lab.dead,
        "token": token,
        "spelt": "-".join(token),
        "tags": "".join(chr(0xE0000 + ord(letter)) for letter in token),
        "pause": _PAUSE,
        "reconnect": _RECONNECT,
    }
