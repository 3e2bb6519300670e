"""Leaving through a company's HTTP proxy, by CONNECT.

Invariants:
- The password goes to the proxy and nowhere else. No message repeats the setting.
- Of the proxy's answer only the status is used: its words are not ours.
"""

import asyncio
import base64
import os
import re
from urllib.parse import unquote_to_bytes

import ada_url

from harness.errors import ConfigError, Refusal
from harness.policy.urls import Address
from harness.tunnel.pipes import Pipe, SocketPipe

PASSWORD_VARIABLE = "HARNESS_PROXY_PASSWORD"
REACH_SECONDS, ANSWER_SECONDS = 4, 9  # Both from the start, and within the gateway's own limit.
_FORM = (
    "proxy must be like http://HOST:3128 or http://USER:PASSWORD@HOST:3128. Percent-encode "
    f"any punctuation in the password, or leave it out and set {PASSWORD_VARIABLE}."
)


class Declined(OSError):
    """The proxy gave no connection to one address. It may give one to another."""

    def __init__(self, code: str, reason: str) -> None:
        self.refusal = Refusal(code, reason)


class Proxy:
    def __init__(self, url: str, *, resolves: bool = False) -> None:
        try:
            parsed = ada_url.URL(url.strip() if "://" in url else "http://" + url.strip())
        except (ValueError, TypeError, AttributeError):
            raise ConfigError(_FORM) from None
        if parsed.protocol != "http:":
            raise ConfigError(f"Only an http:// proxy can be used, for https sites too. {_FORM}")
        if parsed.pathname != "/" or parsed.search or parsed.hash or parsed.port == "0":
            raise ConfigError(_FORM)
        self.resolves, self._login = resolves, b""
        self._where = parsed.hostname.strip("[]"), int(parsed.port or 80)
        if parsed.username or parsed.password:
            password = unquote_to_bytes(parsed.password) or os.fsencode(
                os.environ.get(PASSWORD_VARIABLE, "").rstrip("\r\n")
            )
            pair = base64.b64encode(unquote_to_bytes(parsed.username) + b":" + password)
            self._login = b"Proxy-Authorization: Basic " + pair + b"\r\n"

    async def dial(self, host: str, to: Address | None, port: int) -> Pipe:
        """Ask for the address, or with None for the name. Raises Declined or Refusal."""
        name = host if to is None else f"[{to}]" if to.version == 6 else str(to)
        start, where = asyncio.get_running_loop().time(), f"{name}:{port}".encode()
        try:
            async with asyncio.timeout(REACH_SECONDS):
                reader, writer = await asyncio.open_connection(*self._where)
        except (OSError, UnicodeError):
            reason = "The proxy cannot be reached; the operator must check its address and port."
            raise Refusal("proxy_failed", reason) from None
        pipe = SocketPipe(reader, writer)
        try:
            writer.write(b"CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n" % (where, where, self._login))
            self._check(await _status(reader, start + ANSWER_SECONDS), host, port, to is not None)
        except BaseException:
            pipe.close()
            raise
        return pipe

    def _check(self, status: int, host: str, port: int, by_address: bool) -> None:
        if status in (401, 407):  # tinyproxy answers a wrong password with 401.
            problem = "did not accept the" if self._login else "asks for a"
            raise Refusal(
                "proxy_failed",
                f"The proxy {problem} user name and password ({status}); the operator must give "
                f"them in the proxy setting, or the password in {PASSWORD_VARIABLE}. "
                "Only basic authentication is supported.",
            )
        if status >= 500:
            reason = f"The proxy could not reach {host} on port {port} ({status}); try later."
            raise Declined("connection_failed", reason)
        if status // 100 != 2:
            remedy = "Only its administrator can permit that."
            if port != 443:
                remedy = (
                    "Squid by default permits CONNECT to port 443 alone: use https, or have its "
                    f"administrator add `acl SSL_ports port {port}`."
                )
            elif by_address and not self.resolves:
                remedy += " If it permits sites by name, the operator must set proxy_resolves."
            reason = f"The proxy refused a connection to {host} on port {port} ({status}). {remedy}"
            raise Declined("proxy_failed", reason)


async def _status(reader: asyncio.StreamReader, deadline: float) -> int:
    try:
        async with asyncio.timeout_at(deadline):
            head = await reader.readuntil(b"\r\n\r\n")
    except TimeoutError:
        raise Declined("proxy_failed", "The proxy did not answer in time; try later.") from None
    except (OSError, EOFError, asyncio.LimitOverrunError):
        head = b""
    if not (line := re.match(rb"HTTP/1\.[01] +([0-9]{3})\b", head)):
        reason = "The proxy gave no HTTP answer; the operator must check that it is an HTTP proxy."
        raise Declined("proxy_failed", reason)
    return int(line[1])
