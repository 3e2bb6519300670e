"""From a `Browser`'s settings to its gateway's optional parts."""

from collections.abc import Iterable
from dataclasses import replace

from harness.browser.logins import Logins
from harness.browser.profile import Profile
from harness.errors import ConfigError
from harness.gateway.gateway import Inspector
from harness.gateway.proxy import Proxy
from harness.policy.allowlist import Allowlist, strings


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


def make_inspector(
    allowlist: Allowlist,
    requests: Iterable[str],
    attach: Iterable[str],
    logins: Logins,
    profile: Profile,
) -> tuple[Inspector | None, Profile]:
    """The inspector, if one is asked for, and a profile that trusts its authority."""
    rules, names = strings("requests", requests), strings("attach", attach)
    if not rules and not names:
        return None, profile
    from harness.gateway.inspection import inspector
    from harness.gateway.inspection.credentials import Credential

    credentials = []
    for name in names:
        if (login := logins.load(name)) is None:
            raise ConfigError(
                f"There is no login {name!r:.70} to attach. See `harness login list`."
            )
        if not login.header:
            raise ConfigError(
                f"The login {name} is for browser_sign_in, and has no header to attach. "
                "Save one with `harness login add` and --header or --basic."
            )
        credentials.append(Credential(login.origin, login.header, login.value))
    made = inspector.Inspector(
        allowlist,
        rules,
        credentials,
        roots=profile.certificates,
        user_agent=profile.user_agent,
        language=profile.language,
    )
    return made, replace(profile, certificates=[*profile.certificates, made.root])
