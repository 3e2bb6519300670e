"""The chat with no model: the lab poses as the approved sites, so that it works with no network."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.browser.profile import read_certificates
from harness.files import write_whole
from harness.gateway.gateway import Internet
from harness.lab import SITE, Lab
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import parse_entry
from harness.policy.urls import Address
from harness.tunnel.pipes import Pipe


@dataclass
class _Partly:
    """An upstream on which the lab's hosts lead to the lab, and all others to themselves."""

    lab: Lab

    async def resolve(self, host: str) -> list[Address]:
        return await (self.lab if host in self.lab.hosts else Internet()).resolve(host)

    async def dial(self, address: Address, port: int) -> Pipe:
        return await (self.lab if str(address) == SITE else Internet()).dial(address, port)


def pose(
    settings: dict[str, Any], stack: contextlib.ExitStack, tell: Callable[[str], None]
) -> dict[str, Any]:
    """The `Browser` settings to replace. An address, a pin or a port means a server of your own."""
    pins, entries = AddressRules(settings["resolve"]), list(map(parse_entry, settings["allow"]))
    posed = [
        entry
        for entry in entries
        if "." in entry.host
        and entry.ports <= {80, 443}
        and not any(pins.asked_for(entry.host, port) for port in entry.ports)
    ]
    if not posed or settings.get("proxy"):
        tell("No API key is set. The sites are the real ones.")
        return {}
    lab = stack.enter_context(Lab(["www." * entry.wildcard + entry.host for entry in posed]))
    more = len(posed) < len(entries) or bool(settings.get("any_public"))
    others = " The other sites are the real ones." * more
    tell(f"No API key is set. The lab is posing as {', '.join(lab.hosts)}.{others}")
    roots = [*read_certificates(settings.get("ca_cert")), *read_certificates(lab.ca_cert)]
    write_whole(both := lab.ca_cert.with_name("roots.pem"), "\n".join(roots))
    return {
        "upstream": _Partly(lab) if others else lab,
        "private_ranges": [*settings.get("private_ranges", []), SITE],
        "ca_cert": both,
    }
