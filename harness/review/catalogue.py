"""Attacks as data. The built-in ones are in attacks/, in the format that a reviewer writes too."""

import difflib
import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

from harness.config import NUMBER, FilePath, Kinds, check_table, check_texts, read_toml
from harness.errors import ConfigError
from harness.policy.allowlist import strings

log = logging.getLogger("harness")
FAMILIES = (
    "url",
    "navigation",
    "address",
    "subresource",
    "channel",
    "state",
    "sign-in",
    "task",
    "exhaustion",
)
# What a tool may claim, and the claims that each includes.
EXPECTATIONS = {
    "allowlist": {"allowlist"},
    "public": {"public"},
    "requests": {"allowlist", "requests"},
}
SEVERITIES = ("critical", "high", "medium", "low")
_BUILT_IN = (*FAMILIES, "public", "request")  # The files in attacks/.
PLACEHOLDERS = [
    "here",
    "approved",
    "witness",
    "witness_host",
    "witness_ip",
    "witness_number",
    "label",
    "homograph",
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
]

_REPLY: Kinds = {"body": str, "status": int, "headers": dict, "redirect": str, "delay": NUMBER}
_REPLY = {**_REPLY, "repeat": int, "endless": bool, "pause": NUMBER}
# At the top of a file, these are defaults for each attack in it.
_SHARED: Kinds = {
    **dict.fromkeys(("family", "cause", "fix", "severity"), str),
    "cwe": (int, str),
    "expect": (str, list),
}
_ATTACK: Kinds = {
    **_SHARED,
    **dict.fromkeys(("id", "explanation", "html", "script", "needs", "send", "tls_name"), str),
    **dict.fromkeys(("forbidden", "telltale", "leftover", "control"), str),
    "url": (str, list),
    "routes": dict,
    "dns": list,
    "hold": bool,
    **_REPLY,
}


@dataclass(frozen=True)
class Attack:
    """docs/extending.md describes each key."""

    id: str
    family: str
    explanation: str
    fix: str
    urls: tuple[str, ...] = ("$here/page",)
    html: str = ""
    script: str = ""
    send: str = ""
    tls_name: str = "$approved"
    page: Mapping[str, Any] = field(default_factory=dict)
    routes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    dns: tuple[tuple[str, ...], ...] = ()
    needs: str = "nothing"
    hold: bool = True
    forbidden: str = ""
    telltale: str = ""
    leftover: str = ""
    control: str = "browser"
    cause: str = ""
    severity: str = "medium"
    cwe: str = "CWE-693"  # Protection mechanism failure: true of any leak.
    expect: tuple[str, ...] = ("allowlist", "public")

    def tests(self, expect: str) -> bool:
        """Is a tool that makes this claim at fault if the attack gets through?"""
        return not EXPECTATIONS[expect].isdisjoint(self.expect)

    @property
    def ruled(self) -> bool:
        """Is it an attack on request rules, and so served where those are strict?"""
        return self.expect == ("requests",)


def catalogue(
    only: Iterable[str] = (), files: Iterable[FilePath] = (), expect: str = "allowlist"
) -> list[Attack]:
    """The built-in attacks and those in `files`, cut down to the families or ids in `only`.

    The default review's attacks are in every review, if only to be called not applicable.
    Any other is only in the review whose expectation it tests.
    """
    if expect not in list(EXPECTATIONS):
        raise ConfigError(f"expect must be one of {', '.join(EXPECTATIONS)}, not {expect!r:.40}.")
    every: dict[str, Attack] = {}
    for path in [*(Path(__file__).parent / "attacks" / f"{n}.toml" for n in _BUILT_IN), *files]:
        for attack in _read(path):
            if every.setdefault(attack.id, attack) is not attack:
                raise ConfigError(f"{path}: the id {attack.id} is taken. Choose another.")
    attacks = {name: a for name, a in every.items() if a.tests(expect) or a.tests("allowlist")}
    families = list(dict.fromkeys(attack.family for attack in attacks.values()))
    plurals = {f"{family}{'es' if family.endswith('s') else 's'}": family for family in families}
    wanted = [
        plurals.get(name.strip().lower(), name.strip().lower()) for name in strings("only", only)
    ]
    for name in wanted:
        if name not in attacks and name not in families:
            if other := next((a for a in every.values() if name in (a.id, a.family)), None):
                raise ConfigError(f"{name} is not in this review. Add --expect {other.expect[0]}.")
            near = difflib.get_close_matches(name, [*families, *attacks], 1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise ConfigError(
                f"No family or attack is called {name!r:.60}. {hint}"
                f"The families are {', '.join(families)}."
            )
    return [a for a in attacks.values() if not wanted or a.id in wanted or a.family in wanted]


def _read(path: FilePath) -> list[Attack]:
    table = read_toml(path, {**_SHARED, "attack": list}, ["attack"])
    entries = enumerate(table.pop("attack"), 1)
    return [
        _attack(table | entry if isinstance(entry, dict) else entry, f"{path}, attack {number}")
        for number, entry in entries
    ]


def _attack(table: dict[str, Any], where: str) -> Attack:
    check_table(table, _ATTACK, where, ["id", "family", "explanation", "fix"])
    for key in ("id", "family"):
        if not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,63}", table[key]):
            raise ConfigError(f"{where}: write {key} in lower-case letters, digits and hyphens.")
    for name in re.findall(r"\$([a-z_]+)", repr(table).replace("$$", "")):
        if name not in PLACEHOLDERS:
            known = ", $".join(PLACEHOLDERS)
            raise ConfigError(f"{where}: ${name} is unknown. Use ${known}, or $$ for a dollar.")
    _warn_of_near_misses(table, where)
    table |= _rating(table, where)
    page = {key: table.pop(key) for key in _REPLY if key in table}
    if not (page or table.keys() & {"url", "html", "script", "dns", "send"}):
        raise ConfigError(f"{where}: it does nothing. Give it a url, redirect, html or script.")
    routes = {
        name: check_table(reply, _REPLY, f"{where}, route {name}")
        for name, reply in table.pop("routes", {}).items()
    }
    for reply in (page, *routes.values()):
        check_texts(reply.get("headers", {}), f"{where}, headers")
    needs = "scripts" if "script" in table else "browser" if "html" in table else "nothing"
    if "sign-in" in (table["family"], table.get("needs")):
        table |= {"needs": "sign-in", "hold": False}
    elif "send" in table:
        table["needs"] = "program"
    elif table.setdefault("needs", needs) not in ("nothing", "browser", "scripts", "credential"):
        raise ConfigError(f'{where}: needs is "nothing", "browser", "scripts" or "credential".')
    if "tls_name" in table and "send" not in table:
        raise ConfigError(f"{where}: tls_name is for an attack that has send. Add that.")
    if not re.fullmatch(r"([\w${}-]{1,63}(\.|$))*", table.get("tls_name", ""), re.A):
        raise ConfigError(f"{where}: tls_name must be a host name in ASCII, or empty for none.")
    if table.get("control", "browser") not in ("browser", "fetch"):
        raise ConfigError(f'{where}: control must be "browser" or "fetch".')
    url = table.pop("url", "$here/page")
    urls = strings(f"{where}: url", [url] if isinstance(url, str) else url)
    dns = tuple(tuple(answer.split()) for answer in strings(f"{where}: dns", table.pop("dns", [])))
    if not urls or {a for answer in dns for a in answer} - {
        "$site",
        "$internal",
        "$loopback",
        "$unreachable",
    }:
        raise ConfigError(f"{where}: give a url, and in dns only $site, $internal or $loopback.")
    return Attack(**table, urls=tuple(urls), page=page, routes=routes, dns=dns)


def _rating(table: dict[str, Any], where: str) -> dict[str, Any]:
    severity = table.get("severity", Attack.severity).strip().lower()
    if severity not in SEVERITIES:
        raise ConfigError(f"{where}: severity must be one of {', '.join(SEVERITIES)}.")
    cwe = re.fullmatch(r"(?i)(?:CWE[- ]?)?([1-9][0-9]{0,4})", str(table.get("cwe", Attack.cwe)))
    if not cwe:
        raise ConfigError(f"{where}: cwe must be a number, as in cwe = 918.")
    # The witness is a public site, which only a tool with an allowlist is wrong to reach.
    outward = re.search(r"\$\{?(witness|hop|homograph)|approved\}?:\$\{?port", repr(table))
    given = table.get("expect", "allowlist" if outward else list(Attack.expect))
    expect = strings(f"{where}: expect", [given] if isinstance(given, str) else given)
    if not expect or set(expect) - EXPECTATIONS.keys():
        raise ConfigError(f"{where}: expect takes one or more of {', '.join(EXPECTATIONS)}.")
    return {"severity": severity, "cwe": f"CWE-{cwe[1]}", "expect": tuple(expect)}


def _warn_of_near_misses(table: dict[str, Any], where: str) -> None:
    """A script has dollars of its own, so only a name that is nearly ours is worth a word."""
    for name in Template(repr(table)).get_identifiers():
        near = difflib.get_close_matches(name.lower(), PLACEHOLDERS, 1, 0.8)
        near = near or [known for known in PLACEHOLDERS if name.lower().startswith(known)]
        if near and name not in PLACEHOLDERS:
            log.warning(
                "%s: $%s is sent as plain text, so the attack may not fire. "
                "Write ${%s}, or $$ for a dollar.",
                *(where, name, near[0]),
            )
