"""From a `Browser`'s settings to its gateway's optional parts."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.browser.lockdown.advice import warn_of_gaps
from harness.browser.logins import Logins
from harness.browser.profile import Profile
from harness.errors import ConfigError
from harness.gateway.credentials import Credential
from harness.gateway.gateway import Inspector
from harness.gateway.proxy import Proxy
from harness.policy.allowlist import Allowlist, strings
from harness.policy.masking import Mask
from harness.policy.passed_headers import PassedHeaders
from harness.policy.requests import RequestRules, Writes, require_approved
from harness.policy.urls import parse_url

if TYPE_CHECKING:
    from harness.gateway.inspection.terms import Observer


def make_proxy(url: str | None, resolves: bool, allowlist: Allowlist) -> Proxy | None:
    if not isinstance(resolves, bool):
        raise ConfigError("proxy_resolves must be true or false.")
    if resolves and url is None:
        raise ConfigError("proxy_resolves needs a proxy. Give one, or leave it out.")
    if resolves and allowlist.any_public:
        raise ConfigError(
            "any_public cannot be used with proxy_resolves: the gateway would see no address, so "
            "it could not tell a public host from an internal one. Leave one of them out."
        )
    return None if url is None else Proxy(url, resolves=resolves)


def load_credentials(
    attach: Iterable[str], logins: Logins, allowlist: Allowlist
) -> list[Credential]:
    credentials = []
    for name in dict.fromkeys(strings("attach", attach)):
        if (login := logins.load(name)) is None:
            raise ConfigError(
                f"There is no login {name!r:.70} to attach. See `harness login list`."
            )
        if not login.header:
            raise ConfigError(
                f"The login {name} is for browser_sign_in, and has no header to attach. "
                "Save one with `harness login add` and --header or --basic."
            )
        url = parse_url(login.origin)
        if not allowlist.check_connection(url.host, url.port, url.scheme):
            warning = "A login in attach is for %s, which is not approved."
            logging.getLogger("harness").warning(warning, url.origin)
        credentials.append(Credential(login.origin, login.header, login.value))
    if len({(c.origin, c.header.lower()) for c in credentials}) < len(set(credentials)):
        raise ConfigError("Two logins in attach set one header on one origin; leave one out.")
    return credentials


def load_request_rules(
    requests: list[str],
    credentials: list[Credential],
    allowlist: Allowlist,
    writes: Writes | None,
    *,
    learning: bool,
) -> RequestRules:
    attached = [parse_url(credential.origin).host for credential in credentials]
    rules = RequestRules(requests, attached, writes=writes, learning=learning)
    for rule in rules.written:
        require_approved(rule, allowlist, f"The request rule {rule.text!r:.100}")
    if learning and (writes or requests):
        warning = "While learn is on, every request that no deny or ask rule names is let through."
        logging.getLogger("harness").warning(warning)
    elif rules.written:
        warn_of_gaps(rules, allowlist)
    return rules


def make_inspector(
    allowlist: Allowlist,
    rules: RequestRules,
    passed: PassedHeaders,
    credentials: list[Credential],
    observer: "Observer",
    mask: Mask,
    profile: Profile,
) -> tuple[Inspector | None, Profile]:
    """The inspector, if any host needs one, and a profile that trusts its authority."""
    if not rules.inspects_any:
        return None, profile
    from harness.gateway.inspection import headers, inspector  # Slow to import.

    writer = headers.HeaderWriter(allowlist, profile.user_agent, profile.language)
    made = inspector.Inspector(
        rules, writer, passed, credentials, observer, mask, profile.certificates
    )
    return made, replace(profile, certificates=[*profile.certificates, made.root])
