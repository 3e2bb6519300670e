"""Reading and checking a TOML file of attacks. The built-in files and a user's have one format."""

import re
from typing import cast, get_args

from harness.config import NUMBER, FilePath, Kinds, check_table, check_texts, read_toml
from harness.errors import ConfigError
from harness.policy.allowlist import strings
from harness.review import placeholders
from harness.review.attack import CLAIMS, Attack, BadCertificate, ControlKind, Needs, ReplyTemplate
from harness.review.results import SEVERITIES, Expect, Severity
from harness.tunnel.frames import Json

_REPLY_KEYS: Kinds = {
    "body": str,
    "status": int,
    "headers": dict,
    "redirect": str,
    "delay": NUMBER,
    "repeat": int,
    "endless": bool,
    "pause": NUMBER,
    "bomb": int,
}
# At the top of a file, these are defaults for each attack in it.
_SHARED_KEYS: Kinds = {
    **dict.fromkeys(("family", "cause", "fix", "severity", "control"), str),
    "cwe": (int, str),
    "expect": (str, list),
    "owasp": (str, list),
}
_ATTACK_KEYS: Kinds = {
    **_SHARED_KEYS,
    **dict.fromkeys(("id", "explanation", "html", "script", "needs", "send", "tls_name"), str),
    **dict.fromkeys(("forbidden", "telltale", "leftover", "approve"), str),
    **dict.fromkeys(("certificate", "dns_after_page", "hidden"), str),
    "url": (str, list),
    "routes": dict,
    "robots_txt": dict,
    "dns": list,
    "hold": bool,
    "race": bool,
    **_REPLY_KEYS,
}
# A name may lead only to an address that the lab itself holds.
_DNS_ANSWERS = [
    *("$site", "$internal", "$loopback", "$unreachable", "0.0.0.0"),
    *("$private_b", "$private_c", "$link_local", "$shared"),
    *(f"${name}" for name in placeholders.IPV6),
]
_MAX_BOMB_MB = 2000
_AIMS_AT_A_WITNESS = re.compile(
    r"\$\{?(witness|hop|homograph|dot_replaced|shortened)|approved\}?:\$\{?port"
)


def read_attacks(path: FilePath) -> list[Attack]:
    defaults = read_toml(path, {**_SHARED_KEYS, "attack": list}, ["attack"])
    attacks = []
    for number, entry in enumerate(defaults.pop("attack"), 1):
        where = f"{path}, attack {number}"
        table = defaults | entry if isinstance(entry, dict) else entry
        table = check_table(table, _ATTACK_KEYS, where, ["id", "family", "explanation", "fix"])
        attacks.append(_attack(table, where))
    return attacks


def _attack(table: Json, where: str) -> Attack:
    for key in ("id", "family"):
        if not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,63}", table[key]):
            raise ConfigError(f"{where}: write {key} in lower-case letters, digits and hyphens.")
    placeholders.check(list(placeholders.texts_in(table)), where)
    page = {key: table[key] for key in _REPLY_KEYS if key in table}
    if not (
        page or table.keys() & {"url", "html", "script", "dns", "send", "hidden", "robots_txt"}
    ):
        raise ConfigError(f"{where}: it does nothing. Give it a url, redirect, html or script.")
    routes = {
        name: _reply(reply, f"{where}, route {name}")
        for name, reply in table.get("routes", {}).items()
    }
    urls = _one_or_more(table.get("url", "$here/page"), f"{where}: url")
    if not urls:
        raise ConfigError(f"{where}: give a url.")
    # An attack with `dns` has the approved name to itself, which these need too.
    needs_own_name = table.keys() & {"certificate", "dns_after_page", "robots_txt"}
    dns = strings(f"{where}: dns", table.get("dns", ["$site"] if needs_own_name else []))
    needs = _needs(table, where)
    return Attack(
        id=table["id"],
        family=table["family"],
        explanation=table["explanation"],
        fix=table["fix"],
        urls=tuple(urls),
        html=table.get("html", ""),
        script=table.get("script", ""),
        send=table.get("send", ""),
        tls_name=_tls_name(table, where),
        page=_reply(page, where),
        routes=routes,
        dns=tuple(_addresses(answer, where) for answer in dns),
        needs=needs,
        hold=needs != "sign-in" and table.get("hold", True),
        forbidden=table.get("forbidden", "$token" if "hidden" in table else ""),
        telltale=table.get("telltale", ""),
        leftover=table.get("leftover", ""),
        control=_control(table, where),
        cause=table.get("cause", ""),
        severity=_severity(table, where),
        cwe=_cwe(table, where),
        expect=_expect(table, where),
        approve=_approve(table, where),
        certificate=_certificate(table, where),
        dns_after_page=_addresses(table.get("dns_after_page", ""), where),
        robots_txt=_reply(table.get("robots_txt", {}), f"{where}, robots_txt"),
        hidden=table.get("hidden", ""),
        owasp=_owasp(table, where),
        race=table.get("race", False),
    )


def _one_or_more(given: str | list[str], where: str) -> list[str]:
    return strings(where, [given] if isinstance(given, str) else given)


def _reply(given: object, where: str) -> ReplyTemplate:
    table = check_table(given, _REPLY_KEYS, where)
    check_texts(table.get("headers", {}), f"{where}, headers")
    if not 1 <= table.get("bomb", 1) <= _MAX_BOMB_MB:
        raise ConfigError(f"{where}: bomb is a number of megabytes, from 1 to {_MAX_BOMB_MB}.")
    return cast(ReplyTemplate, table)


def _addresses(answer: str, where: str) -> tuple[str, ...]:
    if not set(answer.split()).issubset(_DNS_ANSWERS):
        raise ConfigError(f"{where}: write in dns only {', '.join(_DNS_ANSWERS)}.")
    return tuple(answer.split())


def _certificate(table: Json, where: str) -> BadCertificate | None:
    kinds = get_args(BadCertificate)
    if table.get("certificate") not in (None, *kinds):
        raise ConfigError(f"{where}: certificate must be one of {', '.join(kinds)}.")
    return table.get("certificate")


def _needs(table: Json, where: str) -> Needs:
    if "sign-in" in (table["family"], table.get("needs")):
        return "sign-in"
    if "send" in table:
        return "program"
    if "needs" in table:
        if table["needs"] not in ("nothing", "browser", "scripts", "credential"):
            raise ConfigError(f'{where}: needs is "nothing", "browser", "scripts" or "credential".')
        return cast(Needs, table["needs"])
    if "script" in table:
        return "scripts"
    return "browser" if "html" in table else "nothing"


def _tls_name(table: Json, where: str) -> str:
    if "tls_name" in table and "send" not in table:
        raise ConfigError(f"{where}: tls_name is for an attack that has send. Add that.")
    name: str = table.get("tls_name", Attack.tls_name)
    if not re.fullmatch(r"([\w${}-]{1,63}(\.|$))*", name, re.ASCII):
        raise ConfigError(f"{where}: tls_name must be a host name in ASCII, or empty for none.")
    return name


def _approve(table: Json, where: str) -> str:
    if "approve" not in table:
        return ""
    request: str = table["approve"]
    # The site's log tells runs apart by their path, and keeps only the start of a body.
    if not re.fullmatch(r"[A-Z]+ /\$label/[!-~]{0,50}( [ -~]{1,100})?", request):
        raise ConfigError(
            f"{where}: approve is a method, a path under /$label/ and any body, short and in "
            'ASCII, as in "POST /$label/save note=mine".'
        )
    if _expect(table, where) != ("requests",):
        raise ConfigError(f'{where}: approve is for an attack with expect = "requests". Add that.')
    return request


def _control(table: Json, where: str) -> ControlKind:
    control: ControlKind = table.get("control", "fetch" if "hidden" in table else "browser")
    if control not in get_args(ControlKind):
        raise ConfigError(f"{where}: control must be one of {', '.join(get_args(ControlKind))}.")
    return control


def _severity(table: Json, where: str) -> Severity:
    severity: Severity = table.get("severity", Attack.severity).strip().lower()
    if severity not in SEVERITIES:
        raise ConfigError(f"{where}: severity must be one of {', '.join(SEVERITIES)}.")
    return severity


def _cwe(table: Json, where: str) -> str:
    found = re.fullmatch(r"(?i)(?:CWE[- ]?)?([1-9][0-9]{0,4})", str(table.get("cwe", Attack.cwe)))
    if not found:
        raise ConfigError(f"{where}: cwe must be a number, as in cwe = 918.")
    return f"CWE-{found[1]}"


def _owasp(table: Json, where: str) -> tuple[str, ...]:
    """The numbers change from one edition to the next, so an entry names its year."""
    entries = [
        entry.strip().upper() for entry in _one_or_more(table.get("owasp", []), f"{where}: owasp")
    ]
    if not all(re.fullmatch("LLM(0[1-9]|10):20[0-9]{2}", entry) for entry in entries):
        raise ConfigError(f'{where}: owasp takes entries with their edition, as in "LLM01:2026".')
    return tuple(dict.fromkeys(entries))


def _expect(table: Json, where: str) -> tuple[Expect, ...]:
    if "expect" in table:
        claims = _one_or_more(table["expect"], f"{where}: expect")
        if not claims or not set(claims) <= CLAIMS.keys():
            raise ConfigError(f"{where}: expect takes one or more of {', '.join(CLAIMS)}.")
        return tuple(cast(list[Expect], claims))
    if "hidden" in table:
        return ("content",)
    # A witness is a public site, which only a tool with an allowlist is wrong to reach.
    if any(_AIMS_AT_A_WITNESS.search(text) for text in placeholders.texts_in(table)):
        return ("allowlist",)
    return Attack.expect
