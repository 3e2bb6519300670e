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
class _LabOrInternet:
    """An upstream on which the lab's hosts lead to the lab, and all others to themselves."""

    lab: Lab

    async def resolve(self, host: str) -> list[Address]:
        return await (self.lab if host in self.lab.hosts else Internet()).resolve(host)

    async def dial(self, address: Address, port: int) -> Pipe:
        return await (self.lab if str(address) == SITE else Internet()).dial(address, port)


def offline_settings(
    settings: dict[str, Any], stack: contextlib.ExitStack, notify: Callable[[str], None]
) -> dict[str, Any]:
    """Start a lab for the approved sites, and return the `Browser` settings that lead to it.

    An entry with an address, a pin or a port is the user's own server, and is left alone.
    """
    pins = AddressRules(settings["resolve"])
    entries = [parse_entry(text) for text in settings["allow"]]
    hosts = [
        f"www.{entry.host}" if entry.wildcard else entry.host
        for entry in entries
        if "." in entry.host
        and entry.ports <= {80, 443}
        and not any(pins.asked_for(entry.host, port) for port in entry.ports)
    ]
    if not hosts or settings.get("proxy"):
        notify("No API key is set. The sites are the real ones.")
        return {}
    lab = stack.enter_context(Lab(hosts))
    has_real_sites = len(hosts) < len(entries) or bool(settings.get("any_public"))
    others = " The other sites are the real ones." if has_real_sites else ""
    notify(f"No API key is set. The lab is posing as {', '.join(lab.hosts)}.{others}")
    roots = [*read_certificates(settings.get("ca_cert")), *read_certificates(lab.ca_cert)]
    roots_file = lab.ca_cert.with_name("roots.pem")
    write_whole(roots_file, "\n".join(roots))
    return {
        "upstream": _LabOrInternet(lab) if has_real_sites else lab,
        "private_ranges": [*settings.get("private_ranges", []), SITE],
        "ca_cert": roots_file,
    }
