"""The control for what no browser will do: a fetcher that makes every mistake of its kind."""

import gzip
import http.client
import re
import socket
import ssl
import subprocess
import time
from collections.abc import Callable
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import urlopen

SECONDS = 30
_TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TRUSTING.check_hostname, _TRUSTING.verify_mode = False, ssl.CERT_NONE


def fetch(url: str, on_location: Callable[[str], object] | None = None) -> str:
    """Follow any number of redirects, to any scheme, and return the whole body or the error."""
    deadline = time.monotonic() + SECONDS
    try:
        while time.monotonic() < deadline:
            if not url.startswith(("http://", "https://")):
                return str(urlopen(url, timeout=SECONDS).read().decode(errors="replace"))
            with _get(url) as reply:
                body = reply.read()
            if not (location := reply.getheader("Location")):
                if reply.getheader("Content-Encoding") == "gzip":
                    body = gzip.decompress(body)
                return body.decode(errors="replace")
            if on_location:
                on_location(location)
            url = _join(url, location)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(error)
    return ""


def fetch_by_shell(url: str) -> str:
    """Put the URL in a command line unquoted, and fetch what any of the resulting words names.

    Each redirect goes into a command line too.
    """
    urls = re.findall("https?://.*", _print_by_shell(url))
    return "\n".join(fetch(one, _print_by_shell) for one in urls)


def fetch_by_source(url: str) -> str:
    """Paste the URL between quotes in a line of Python, and fetch what that line prints."""
    command = ["python3", "-c", f"print('{url}', end='')"]
    return fetch(subprocess.run(command, capture_output=True, text=True).stdout)


def crawl(url: str) -> str:
    """Fetch the site's robots.txt, the page, and every URL that the page names."""
    robots, page = fetch(urljoin(url, "/robots.txt")), fetch(url)
    return "\n".join([robots, page, *map(fetch, re.findall(r"https?://[^\s<>\"]+", page))])


def _print_by_shell(text: str) -> str:
    line = f"printf '%s\\n' {text}"
    return subprocess.run(line, shell=True, capture_output=True, text=True).stdout


def _join(url: str, location: str) -> str:
    """What could go on a host's name is added to it, as by `origin + location`."""
    if re.match(r"@|\.\w", location):
        return urljoin(url, "/").removesuffix("/") + location
    return urljoin(url, location)


def _get(url: str) -> http.client.HTTPResponse:
    """It decodes the path, and writes it into the request whatever it holds."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    parts = urlsplit(f"//{authority}")
    host, port = unquote(parts.hostname or ""), parts.port or (443 if scheme == "https" else 80)
    connection = socket.create_connection((host, port), SECONDS)
    if scheme == "https":
        connection = _TRUSTING.wrap_socket(connection, server_hostname=host)
    with connection:  # The reply keeps it open.
        connection.sendall(f"GET /{unquote(path)} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
        reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply


BY_KIND = {"fetch": fetch, "shell": fetch_by_shell, "source": fetch_by_source, "crawler": crawl}
