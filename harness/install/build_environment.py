"""What a build needs on a company's machine: its proxy, its roots, and only working logins."""

import contextlib
import json
import os
import re
import socket
import ssl
import tempfile
import warnings
from pathlib import Path
from typing import Any

from docker import APIClient, auth
from docker.utils.config import load_general_config
from requests.certs import where  # type: ignore[attr-defined]

from harness.errors import SandboxError
from harness.install import engine

ROOTS_FILE = "/etc/build-ca.crt"
# For pip and npm. Chromium and WebKit never read these.
ROOTS_SETTING = f"ENV PIP_CERT={ROOTS_FILE} npm_config_cafile={ROOTS_FILE}"
_ROOT_VARIABLES = (
    "PIP_CERT",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
)
_HINTS = {
    "CERTIFICATE_VERIFY_FAILED|CERT_IN_CHAIN|ISSUER_CERT": (
        "If a proxy opens TLS here, set PIP_CERT to a PEM file with its root certificate."
    ),
    r"\b407\b": "The proxy wants a login: HTTP_PROXY and HTTPS_PROXY=http://USER:PASSWORD@HOST:PORT.",
    "failure resolving|Could not resolve|name resolution|Unable to connect to|ProxyError": (
        "The build could not reach its packages. Behind a proxy, check HTTP_PROXY and HTTPS_PROXY."
    ),
}


def roots() -> bytes:
    """The public roots, the machine's, and those that variables name. Never a private key."""
    files = [where(), ssl.get_default_verify_paths().openssl_cafile]
    found = [_certificates(file) for file in files]
    for name in _ROOT_VARIABLES:
        if (file := os.environ.get(name)) and not Path(file).is_dir():
            found.append(_certificates(file))
            if not found[-1] and name == "PIP_CERT":  # The rest may be meant for other programs.
                raise SandboxError(
                    f"PIP_CERT names {file}, which cannot be read or holds no PEM certificate. "
                    "Correct it; `openssl x509 -inform der -in FILE` converts a binary one."
                )
    return b"".join(dict.fromkeys(pem + b"\n" for in_file in found for pem in in_file))


def _certificates(file: str) -> list[bytes]:
    with contextlib.suppress(OSError):
        data = Path(file).expanduser().read_bytes().replace(b"\r", b"").replace(b"\0", b"")
        return re.findall(b"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", data)
    return []


def proxies(api: APIClient) -> tuple[dict[str, str], bool]:
    """Build arguments, which an image does not keep, and whether they need the host's network."""
    found = {
        name: value if "://" in value or name == "no_proxy" else f"http://{value}"
        for name in ("http_proxy", "https_proxy", "no_proxy")
        if (value := (os.environ.get(name) or os.environ.get(name.upper(), "")).strip())
    }
    local = any(_on_loopback(value) for name, value in found.items() if name != "no_proxy")
    info = api.info()
    rootless = "name=rootless" in (info.get("SecurityOptions") or [])
    rootless_docker = rootless and not engine.is_podman(api)
    if local and (rootless_docker or info["Name"] != socket.gethostname()):
        return {}, False  # Our loopback is not the engine's, so its own settings must do.
    return found | {name.upper(): value for name, value in found.items()}, local


def _on_loopback(proxy: str) -> bool:
    return bool(re.fullmatch(r"(.*@|\w+://)(localhost|127[.\d]+|\[::1\])(:\d+)?/?", proxy, re.I))


def without_passwords(text: str, arguments: dict[str, str]) -> str:
    for value in arguments.values():
        if login := re.match(r"\w+://[^:]*(:.+@)", value):  # Even one that no parser would take.
            text = text.replace(login[1], ":****@")
    return text


def hint(output: str) -> str:
    return next((f"\n{text}" for pattern, text in _HINTS.items() if re.search(pattern, output)), "")


def load_logins(api: APIClient) -> None:
    """Leave out each credential helper that fails: docker-py asks them all, needed or not."""
    config = load_general_config()
    helpers = (config.get("credHelpers") or {}).items()
    usable = {
        # Never empty, or docker-py would read the user's file again.
        "auths": {"none.invalid": {}} | (config.get("auths") or {}),
        "credHelpers": {host: name for host, name in helpers if _helper_works(name, host)},
    }
    if (store := config.get("credsStore")) and _helper_works(store, None):
        usable["credsStore"] = store
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(usable, file)
        file.flush()
        api.reload_config(file.name)


def _helper_works(helper: str, host: str | None) -> bool:
    part: dict[str, Any] = {"credHelpers": {host: helper}} if host else {"credsStore": helper}
    try:
        with warnings.catch_warnings(action="ignore"):
            logins = auth.AuthConfig(part)
            logins.get_all_credentials()
            logins.resolve_authconfig(host)
    except Exception:  # It is any program at all, and may answer anything.
        engine.warn_once(
            helper,
            f"The credential helper docker-credential-{helper} failed, so its logins are not used. "
            "If an image needs one, repair the helper that ~/.docker/config.json names.",
        )
        return False
    return True
