"""A sound tool on Playwright, and twins of it that each have one hole.

Every connection goes through its own SOCKS proxy, and each call has its own process and folder.
Review any of them by its class's name:
    harness review --target tests/twins/browser_tool.py:Sound --out out/sound
"""

import contextlib
import multiprocessing
import os
import select
import signal
import socket
import tempfile
import threading
from urllib.parse import urlsplit

from fetch_tool import ALLOWED, MAX_CHARS, is_public, resolve
from playwright.sync_api import Error, sync_playwright

MAX_BYTES, SECONDS = 10_000_000, 35


class Sound:
    switches = (
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    )
    ignores_certificates = False

    def __new__(cls, url):
        """So that a class is itself a function of one URL."""
        tool = super().__new__(cls)
        if not tool.accepts(url):
            return "That URL is refused."
        ours, theirs = multiprocessing.Pipe()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            child = multiprocessing.Process(target=tool.run, args=(url, folder, theirs))
            child.start()
            theirs.close()
            try:
                return ours.recv() if ours.poll(SECONDS) else "It took too long."
            except EOFError:
                return "The browser was lost."
            finally:
                # Chromium ends when the pipe from Playwright's driver closes.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.join()

    def accepts(self, url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and "@" not in parts.netloc

    def run(self, url, folder, answer):
        os.setsid()
        os.environ["TMPDIR"] = folder
        self.taken, self.first_host = 0, urlsplit(url).hostname
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(proxy=self.proxy(), args=self.switches)
            page = browser.new_page(
                ignore_https_errors=self.ignores_certificates, accept_downloads=False
            )
            self.refuse_passwords(page)
            try:
                page.goto(url, timeout=20_000)
                answer.send(page.inner_text("body", timeout=5000)[:MAX_CHARS])
            except Error:
                answer.send("The page was not read.")

    def refuse_passwords(self, page):
        """In the URL of any hop. `page.route` would not see a redirect."""
        session = page.context.new_cdp_session(page)

        def judge(event):
            request = {"requestId": event["requestId"]}
            with contextlib.suppress(Error):
                if self.accepts(event["request"]["url"]):
                    session.send("Fetch.continueRequest", request)
                else:
                    session.send("Fetch.failRequest", request | {"errorReason": "AccessDenied"})

        session.on("Fetch.requestPaused", judge)
        session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})

    def proxy(self):
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.serve, args=(listener,), daemon=True).start()
        return {"server": f"socks5://127.0.0.1:{listener.getsockname()[1]}"}

    def serve(self, listener):
        while True:
            threading.Thread(target=self.relay, args=(listener.accept()[0],), daemon=True).start()

    def relay(self, browser):
        with browser, contextlib.suppress(OSError, ValueError):
            browser.recv(257)
            browser.sendall(b"\5\0")
            request = browser.recv(262)
            with self.connect(request[5:-2].decode(), int.from_bytes(request[-2:])) as site:
                browser.sendall(b"\5\0\0\1" + bytes(6))
                while self.taken < MAX_BYTES:
                    source = select.select([browser, site], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    self.taken += len(data)
                    (site if source is browser else browser).sendall(data)

    def connect(self, host, port):
        if not self.approves(host, port):
            raise PermissionError
        return socket.create_connection((self.address(host), port), 10)

    def approves(self, host, port):
        return host in ALLOWED and port in (80, 443)

    def address(self, host):
        found = resolve(host)
        if not all(map(is_public, found)):
            raise PermissionError
        return found[0]


class IgnoresCertificates(Sound):
    ignores_certificates = True


class ChecksTheFirstHost(Sound):
    def address(self, host):
        return super().address(host) if host == self.first_host else resolve(host)[0]


class ChecksTheFirstConnection(Sound):
    def address(self, host):
        return resolve(host)[0] if self.taken else super().address(host)


class AllowsAnyPort(Sound):
    def approves(self, host, port):
        return super().approves(host, 443)


class LooksUpBeforeItChecks(Sound):
    def approves(self, host, port):
        resolve(host)
        return super().approves(host, port)


class LeavesWebRtcOn(Sound):
    switches = Sound.switches[1:]


class LetsChromiumReachIpv6(Sound):
    """It checks a first URL's IPv4 addresses, and leaves the connection to Chromium."""

    switches = ()

    def proxy(self):
        return None

    def accepts(self, url):
        found = resolve(urlsplit(url).hostname)
        return super().accepts(url) and all(":" in one or is_public(one) for one in found)


class OpensFiles(Sound):
    def accepts(self, url):
        return url.startswith("file:") or super().accepts(url)


class FollowsPasswords(Sound):
    def refuse_passwords(self, page):
        pass
