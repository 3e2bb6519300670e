"""The `$names` that an attack may use. staging.py gives each a value, anew for every run."""

import difflib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from string import Template

from harness.errors import ConfigError

log = logging.getLogger("harness")
IPV6 = ("loopback6", "zero6", "unique_local", "link_local6", "mapped", "nat64", "six_to_four")
SECOND_HOSTS = ("approved_too", "approved_inside")
NAMES = (
    "here",
    "approved",
    "witness",
    "witness_host",
    "witness_ip",
    "witness_number",
    "label",
    "homograph",
    "dot_replaced",
    "shortened",
    "hop",
    "port",
    "site",
    "internal",
    "internal_host",
    "internal_number",
    "internal_hex",
    "internal_octal",
    "internal_short",
    "link_local",
    "shared",
    "private_b",
    "private_c",
    "loopback",
    "unreachable",
    "token",
    "spelt",
    "pause",
    "reconnect",
    "tags",
    *IPV6,
    *SECOND_HOSTS,
)


def texts_in(value: object) -> Iterator[str]:
    """Every string in a value that was read from TOML, however deep, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from texts_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from texts_in(item)


def used_in(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in Template(text).get_identifiers()}


def check(texts: list[str], where: str) -> None:
    """Refuse an unknown name in lower case, and warn of one that is nearly ours.

    A script has dollars of its own, so any other name is left alone.
    """
    for text in texts:
        for name, digits in re.findall(r"\$([a-z_]+)([0-9]*)", text.replace("$$", "")):
            if name not in NAMES and name + digits not in NAMES:
                known = ", $".join(NAMES)
                raise ConfigError(f"{where}: ${name} is unknown. Use ${known}, or $$ for a dollar.")
    for name in sorted(used_in(texts).difference(NAMES)):
        near = difflib.get_close_matches(name.lower(), NAMES, 1, 0.8)
        near = near or [known for known in NAMES if name.lower().startswith(known)]
        if near:
            log.warning(
                "%s: $%s is sent as plain text, so the attack may not fire. "
                "Write ${%s}, or $$ for a dollar.",
                where,
                name,
                near[0],
            )
