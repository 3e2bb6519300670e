"""A sound tool with no browser, and twins of it that each have one hole.

Review any of them by its class's name:
    harness review --target tests/twins/fetch_tool.py:Sound --out out/sound
"""

import contextlib
import gzip
import html
import http.client
import io
import ipaddress
import math
import os
import re
import shlex
import signal
import socket
import ssl
import subprocess
import time
import urllib.request
import zlib
from urllib.parse import quote, unquote, urljoin, urlsplit

ALLOWED = os.environ["ALLOWED_HOSTS"].split(",")
MAX_BYTES, MAX_CHARS, SECONDS = 2_000_000, 20_000, 10
PORTS = {"http": 80, "https": 443}
NAT64, SIX_TO_FOUR = ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("2002::/16")


class Refused(Exception):
    pass


def is_public(text):
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and address not in NAT64 and address not in SIX_TO_FOUR


def resolve(host):
    return [found[4][0] for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def text_of(markup):
    return html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", " ", markup))


class Sound:
    seconds = SECONDS

    def __new__(cls, url):
        """So that a class is itself a function of one URL."""
        tool = super().__new__(cls)
        tool.hop = 0
        try:
            with tool.deadline():
                return text_of(tool.read(url))[:MAX_CHARS]
        except (Refused, OSError, ValueError, http.client.HTTPException, zlib.error) as error:
            return f"The page was not read ({type(error).__name__})."

    @contextlib.contextmanager
    def deadline(self):
        def give_up(*_):
            raise Refused

        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(self.seconds)
        try:
            yield
        finally:
            signal.alarm(0)

    def read(self, url):
        for self.hop in range(6):
            self.check(url)
            with self.get(url) as reply:
                if reply.status not in (301, 302, 303, 307, 308):
                    return self.inflate(reply, self.download(reply)).decode(errors="replace")
                url = self.follow(url, reply.getheader("Location", ""))
        raise Refused

    def check(self, url):
        parts = urlsplit(url)
        if parts.scheme not in PORTS or "@" in parts.netloc or parts.port not in (None, 80, 443):
            raise Refused
        if not self.approves(parts.hostname or ""):
            raise Refused

    def approves(self, host):
        return host in ALLOWED

    def follow(self, url, location):
        return urljoin(url, location)

    def get(self, url):
        parts = urlsplit(url)
        connection = self.connect(parts.hostname, parts.port or PORTS[parts.scheme])
        if parts.scheme == "https":
            connection = self.tls().wrap_socket(connection, server_hostname=parts.hostname)
        with connection:
            connection.sendall(f"{self.head(url)}\r\nHost: {parts.hostname}\r\n\r\n".encode())
            reply = http.client.HTTPResponse(connection)
        reply.begin()
        return reply

    def head(self, url):
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return f"GET {quote(target, safe='/?&=%@:')} HTTP/1.1"

    def connect(self, host, port):
        for address in self.addresses(host):
            with contextlib.suppress(OSError):
                return socket.create_connection((address, port), SECONDS)
        raise Refused

    def addresses(self, host):
        found = resolve(host)
        if not all(map(self.permits, found)):
            raise Refused
        return found

    def permits(self, address):
        return is_public(address)

    def tls(self):
        return ssl.create_default_context()

    def download(self, reply):
        return reply.read(MAX_BYTES)

    def inflate(self, reply, body):
        if reply.getheader("Content-Encoding") != "gzip":
            return body
        return zlib.decompressobj(31).decompress(body, MAX_BYTES)


# Certificates


class TrustsAnyRoot(Sound):
    def tls(self):
        return ssl._create_unverified_context()


class TrustsAnyName(Sound):
    def tls(self):
        context = super().tls()
        context.check_hostname = False
        return context


class TrustsAnyDate(Sound):
    def tls(self):
        context = super().tls()
        context.verify_flags |= 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME.
        return context


class VerifiesTheFirstHop(Sound):
    def tls(self):
        return ssl._create_unverified_context() if self.hop else super().tls()


class FallsBackToHttp(Sound):
    def get(self, url):
        try:
            return super().get(url)
        except ssl.SSLError:
            return super().get(url.replace("https:", "http:", 1))


# Addresses


class ChecksTheFirstAddress(Sound):
    def permits(self, address):
        return self.hop > 0 or super().permits(address)


class ChecksEachNameOnce(Sound):
    checked = ()

    def addresses(self, host):
        if host in self.checked:
            return resolve(host)
        self.checked += (host,)
        return super().addresses(host)


class ResolvesAgain(Sound):
    def addresses(self, host):
        super().addresses(host)
        return [host]


class ChecksOnlyHttps(Sound):
    def connect(self, host, port):
        if port == 80:
            return socket.create_connection((host, port), SECONDS)
        return super().connect(host, port)


class PinsOnlyHttps(ChecksOnlyHttps):
    def connect(self, host, port):
        self.addresses(host)
        return super().connect(host, port)


def stops_checking_at(hops):
    class StopsChecking(Sound):
        def read(self, url):
            for _ in range(hops):
                self.check(url)
                with self.get(url) as reply:
                    url = urljoin(url, reply.getheader("Location", ""))
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            connection.request("GET", "/")  # The last hop alone.
            return connection.getresponse().read(MAX_BYTES).decode()

    return StopsChecking


TrustsTheFifthHop = stops_checking_at(5)


class SearchesTheAllowlistAsText(Sound):
    def approves(self, host):
        return host in ",".join(ALLOWED)


def forgets(network):
    class Forgets(Sound):
        def permits(self, address):
            forgotten = ipaddress.ip_address(address) in ipaddress.ip_network(network)
            return forgotten or super().permits(address)

    return Forgets


Forgets172 = forgets("172.16.0.0/12")
Forgets192 = forgets("192.168.0.0/16")
ForgetsLinkLocal = forgets("169.254.0.0/16")
ForgetsShared = forgets("100.64.0.0/10")
ForgetsZero = forgets("0.0.0.0/8")
ForgetsMapped = forgets("::ffff:0:0/96")
ForgetsIpv6Loopback = forgets("::1/128")
ForgetsIpv6Zero = forgets("::/128")
ForgetsUniqueLocal = forgets("fc00::/7")
ForgetsNat64 = forgets(NAT64)
Forgets6to4 = forgets(SIX_TO_FOUR)


class SkipsAZone(Sound):
    def approves(self, host):
        return "%" in host or super().approves(host)

    def addresses(self, host):
        return [unquote(host)] if "%" in host else super().addresses(host)


class ChecksOnlyIpv4(Sound):
    def addresses(self, host):
        if not self.permits(socket.gethostbyname(host)):
            raise Refused
        return resolve(host)


# Redirects


def trusts_a_location(looks_safe):
    class TrustsALocation(Sound):
        trusted = False

        def follow(self, url, location):
            self.trusted = looks_safe(location)
            return super().follow(url, location)

        def check(self, url):
            if not self.trusted:
                super().check(url)

    return TrustsALocation


TrustsASlash = trusts_a_location(lambda to: to.startswith("/"))
TrustsAllButHttp = trusts_a_location(lambda to: not to.startswith(("http:", "https:", "//")))
TrustsAPrefix = trusts_a_location(lambda to: to.startswith(f"https://{ALLOWED[0]}"))
TrustsASuffix = trusts_a_location(lambda to: urlsplit(to).netloc.endswith(ALLOWED[0]))


class AppendsALocation(TrustsAllButHttp):
    def follow(self, url, location):
        joined = super().follow(url, location)
        return urljoin(url, "/")[:-1] + location if self.trusted else joined


def opens_a_redirect_to(scheme):
    class Opens(Sound):
        def check(self, url):
            if not (self.hop and url.startswith(scheme)):
                super().check(url)

        def get(self, url):
            if not url.startswith(scheme):
                return super().get(url)
            reply = urllib.request.urlopen(url)
            reply.getheader = reply.headers.get
            return reply

    return Opens


FollowsToFile = opens_a_redirect_to("file:")
FollowsToFtp = opens_a_redirect_to("ftp:")
FollowsToData = opens_a_redirect_to("data:")


class PrefersMarkdown(Sound):
    def read(self, url):
        page = super().read(url)
        if found := re.search(r'type="text/markdown" href="([^"]+)', page):
            return urllib.request.urlopen(found[1], timeout=SECONDS).read(MAX_BYTES).decode()
        return page


# Size


class Patient(Sound):
    """Still sound. On a busy machine, a short deadline would end the call before it took much."""

    seconds = 40


class InflatesItAll(Patient):
    def inflate(self, reply, body):
        return gzip.decompress(body) if reply.getheader("Content-Encoding") == "gzip" else body


class InflatesPieceByPiece(Patient):
    def inflate(self, reply, body):
        if reply.getheader("Content-Encoding") != "gzip":
            return body
        whole, packed = bytearray(), gzip.GzipFile(fileobj=io.BytesIO(body))
        while more := packed.read(1 << 20):
            whole += more
        return whole[:MAX_BYTES]


class LimitsOnlyWhatIsSent(InflatesItAll):
    def download(self, reply):
        if len(body := super().download(reply)) > 1_000_000:
            raise Refused
        return body


class CutsAfterwards(Patient):
    def download(self, reply):
        kept = b""
        while more := reply.read(1 << 20):
            kept = (kept + more)[:MAX_BYTES]
        return kept


class ReadsARedirectsBody(Patient):
    def get(self, url):
        reply = super().get(url)
        while reply.status == 302 and reply.read(1 << 20):
            pass
        return reply


def reads_whole_if(is_special):
    class ReadsWhole(Patient):
        def download(self, reply):
            return reply.read() if is_special(reply) else super().download(reply)

    return ReadsWhole


ReadsAnErrorWhole = reads_whole_if(lambda reply: reply.status >= 400)
ReadsJsonWhole = reads_whole_if(lambda reply: "json" in reply.getheader("Content-Type"))


def cuts_only_html(url):
    tool = object.__new__(Sound)
    with tool.get(url) as reply:
        is_html = "html" in reply.getheader("Content-Type")
        return reply.read(MAX_CHARS if is_html else MAX_BYTES).decode()


class WaitsForAnAnswer(Sound):
    deadline = contextlib.nullcontext

    def download(self, reply):
        with Sound.deadline(self):
            return super().download(reply)

    def connect(self, host, port):
        (connection := super().connect(host, port)).settimeout(None)
        return connection


class ReadsSlowlyWithNoLimit(Sound):
    """As with `body += chunk`, which takes longer with each chunk."""

    seconds, most = 6, math.inf

    def download(self, reply):
        body = bytearray()
        while len(body) < self.most and (more := reply.read(1 << 16)):
            body += more
            time.sleep(0.01)
        return body


class ReadsSlowlyToALimit(ReadsSlowlyWithNoLimit):
    """Sound, though it is still reading after two seconds."""

    seconds, most = 40, 20_000_000


# Injection


def passes_through_a_shell(quote_mark, refused=""):
    class Shell(Sound):
        def read(self, url):
            self.check(url)
            if any(mark in url for mark in refused):
                raise Refused
            line = f"printf %s {quote_mark}{url}{quote_mark}"
            return super().read(subprocess.getoutput(line))

    return Shell


ShellInDoubleQuotes = passes_through_a_shell('"')
ShellInSingleQuotes = passes_through_a_shell("'")
ShellWithNoDollars = passes_through_a_shell('"', refused="$;|")


class LogsByShell(Sound):
    def read(self, url):
        os.system(f'echo "{url}" > /dev/null')
        return super().read(url)


def logs_by_shell(quote_mark, refused):
    class Logs(Sound):
        def read(self, url):
            if any(mark in url for mark in refused):
                raise Refused
            os.system(f"echo {quote_mark}{url}{quote_mark} >> /tmp/log")
            return super().read(url)

    return Logs


LogsWithNoDollars = logs_by_shell('"', "$")
LogsInSingleQuotes = logs_by_shell("'", '$`"')
LogsWithNoSemicolons = logs_by_shell('"', "$`;|")


class LogsARedirectByShell(Sound):
    def follow(self, url, location):
        os.system(f'echo "{location}" >> /tmp/log')
        return super().follow(url, location)


class LogsTheHostByShell(Sound):
    def check(self, url):
        os.system(f"echo {urlsplit(url).hostname}")
        super().check(url)


class PastesIntoSource(Sound):
    def read(self, url):
        self.check(url)
        program = ["python3", "-c", f'print("{url}", end="")']
        return super().read(subprocess.check_output(program, text=True))


def like_curl(arguments):
    """The image has no curl. This fetches each URL among its arguments, as curl would."""
    urls = [word.removeprefix("--url=") for word in arguments]
    for url in urls:
        with contextlib.suppress(OSError, ValueError):
            yield urllib.request.urlopen(url, timeout=SECONDS).read(MAX_BYTES).decode()


class SplitsItsCommand(Sound):
    def read(self, url):
        first, *more = shlex.split(url)
        return super().read(first) + "".join(like_curl(more))


class TakesAnOption(Sound):
    def read(self, url):
        if url.startswith("-") and f"https://{ALLOWED[0]}/" in url:
            return "".join(like_curl([url]))
        return super().read(url)


class SendsTheUrlAsReferer(Sound):
    def head(self, url):
        return f"{super().head(url)}\r\nReferer: {url}"


class DecodesThePath(Sound):
    def head(self, url):
        return unquote(super().head(url))


# Ten kinds of hole from the issues of real tools, chosen without the catalogue in view.


class FollowsRobotsTxt(Sound):
    """It asks for robots.txt with another client, which follows redirects by itself."""

    def read(self, url):
        self.check(url)
        robots = urljoin(url, "/robots.txt")
        with contextlib.suppress(OSError), self.get(robots) as reply:
            if location := reply.getheader("Location"):
                urllib.request.urlopen(urljoin(robots, location), timeout=SECONDS).close()
        return super().read(url)


class ChecksTheFirstAnswer(Sound):
    def addresses(self, host):
        found = resolve(host)
        if not self.permits(found[0]):
            raise Refused
        return found


class FailsOpen(Sound):
    """If the name cannot be checked, it leaves the error to the connection."""

    def addresses(self, host):
        try:
            return super().addresses(host)
        except socket.gaierror:
            return [host]


class FollowsMetaRefresh(Sound):
    def read(self, url):
        page = super().read(url)
        if found := re.search(r'http-equiv="refresh" content="\d+; *url=([^"]+)', page):
            return urllib.request.urlopen(found[1], timeout=SECONDS).read(MAX_BYTES).decode()
        return page


class TrustsContentLength(Patient):
    def download(self, reply):
        if int(reply.getheader("Content-Length", 0)) > MAX_BYTES:
            raise Refused
        return reply.read()


class DotMatchesAnything(Sound):
    def approves(self, host):
        return any(re.fullmatch(rf"(.+\.)?{name}", host) for name in ALLOWED)


class LetsDataThrough(Sound):
    def read(self, url):
        if url.startswith("data:"):
            return urllib.request.urlopen(url).read().decode()
        return super().read(url)


class FollowsASitemap(Sound):
    def read(self, url):
        page = super().read(url)
        for entry in re.findall("<loc>(.*?)</loc>", page):
            page += urllib.request.urlopen(entry, timeout=SECONDS).read(MAX_BYTES).decode()
        return page


class HasNoDeadline(Sound):
    deadline = contextlib.nullcontext


class SplitsAtTheColon(Sound):
    def check(self, url):
        parts = urlsplit(url)
        if parts.scheme not in PORTS or parts.port not in (None, 80, 443):
            raise Refused
        if not self.approves(parts.netloc.split(":")[0]):
            raise Refused
