"""`pass_headers`: the page's own headers that the operator lets through to an inspected host."""

import re
from collections.abc import Iterable

from harness.errors import ConfigError
from harness.policy.allowlist import Allowlist, strings
from harness.policy.requests import require_approved
from harness.policy.rule_syntax import Hosts, parse_hosts

# These say where a request goes, where it ends or what its method is. The gateway judged those.
NEVER_PASSED = re.compile(
    r"host|connection|keep-alive|upgrade|expect|te|trailer|proxy-.*|content-length"
    r"|transfer-encoding|accept-encoding|http2-settings|sec-websocket-extensions"
    r"|forwarded|x-forwarded-.*|x-real-ip|x-host|x-(original|rewrite|override)-(url|uri|host)"
    r"|(.*-)?(http-method|method-override)(-.*)?|x-method"
)
ALL = "*"


class PassedHeaders:
    """Each entry is `HOST[:PORT] NAME[,NAME]`, and the name `*` stands for all."""

    def __init__(self, entries: Iterable[str], allowlist: Allowlist) -> None:
        self.entries = strings("pass_headers", entries)
        self._parsed = [_parse(entry, allowlist) for entry in self.entries]

    def names(self, host: str, port: int) -> set[str]:
        """In lower case."""
        return {n for hosts, names in self._parsed if hosts.reaches(host, port) for n in names}


def _parse(entry: str, allowlist: Allowlist) -> tuple[Hosts, list[str]]:
    def refuse(problem: str) -> ConfigError:
        # Not the entry itself: a whole header, with its secret, may have been pasted.
        return ConfigError(f"An entry of pass_headers {problem}.")

    host, *names = re.split(r"[\s,]+", entry.strip(" \t,"))
    names = [name.lower() for name in names]
    if not names or not all(re.fullmatch(r"\*|[a-z0-9_-]{1,64}", name) for name in names):
        raise refuse("is not HOST NAME[,NAME]; write it like 'example.com Authorization,Referer'")
    if never := [name for name in names if NEVER_PASSED.fullmatch(name.replace("_", "-"))]:
        raise refuse(f"names {never[0]}, which could undo the rules and never passes; leave it out")
    hosts = parse_hosts(host, refuse)
    require_approved(hosts, allowlist, f"The entry of pass_headers for {hosts.host}")
    return hosts, names
