"""TLS on both sides of an inspected connection.

Invariants:
- The authority's key is made here, and is never written or sent anywhere.
- The real site must show a certificate for its name, from Mozilla's roots or the operator's.
- Only HTTP/1.1 is agreed, on either side.
"""

import asyncio
import contextlib
import datetime
import functools
import secrets
import ssl
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.policy.urls import as_address
from harness.tunnel.frames import MAX_FRAME
from harness.tunnel.pipes import Pipe

T = TypeVar("T")
# Those of TLS 1.2 that Chromium offers, which are more than Python's.
_CIPHERS = (
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE-RSA-AES128-SHA:ECDHE-RSA-AES256-SHA:ECDHE-ECDSA-AES128-SHA:"
    "ECDHE-ECDSA-AES256-SHA:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA"
)
_LEGACY_SERVER_CONNECT = 0x4  # Accept a server that has never heard of renegotiation's repair.
_PEM = serialization.Encoding.PEM


class _Session(ssl.SSLObject):
    asked_for: str | None = None


def _note_name(session: _Session, name: str | None, context: object) -> None:
    session.asked_for = name


def _context(protocol: int) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version, context.sslobject_class = ssl.TLSVersion.TLSv1_2, _Session
    context.options |= ssl.OP_NO_RENEGOTIATION
    context.set_alpn_protocols(["http/1.1"])
    return context


def verifier(roots: list[str]) -> ssl.SSLContext:
    context = _context(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where(), cadata="\n".join(roots) or None)
    context.set_ciphers(_CIPHERS)
    context.options |= _LEGACY_SERVER_CONNECT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Any in ca_cert is an anchor.
    context.check_hostname = False  # See `Tls.is_certified_for`.
    return context


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _named(f"Gateway {secrets.token_hex(8)}")
        self.root = self._sign(self._name, self._key, x509.BasicConstraints(True, 0)).decode()
        self.server_for = functools.lru_cache(256)(self._server_for)

    def _server_for(self, host: str) -> ssl.SSLContext:
        key, address = ec.generate_private_key(ec.SECP256R1()), as_address(host)
        name = x509.DNSName(host) if address is None else x509.IPAddress(address)
        leaf = self._sign(_named("Inspected host"), key, x509.SubjectAlternativeName([name]))
        context, password = _context(ssl.PROTOCOL_TLS_SERVER), secrets.token_hex(32).encode()
        context.sni_callback, context.num_tickets = _note_name, 0  # type: ignore[assignment]
        locked = serialization.BestAvailableEncryption(password)
        with tempfile.NamedTemporaryFile() as file:  # `ssl` takes a key from nothing but a file.
            file.write(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, locked) + leaf)
            file.flush()
            context.load_cert_chain(file.name, password=password)
        return context

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType
    ) -> bytes:
        now, year = datetime.datetime.now(datetime.UTC), datetime.timedelta(365)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - year,  # A remote engine has a clock of its own.
            now + 10 * year,
        )
        signed = builder.add_extension(extension, critical=True).sign(self._key, hashes.SHA256())
        return signed.public_bytes(_PEM)


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


class Tls:
    """A pipe inside a pipe: a client of `host`, or with none a server that has read `first`."""

    def __init__(
        self, pipe: Pipe, context: ssl.SSLContext, *, host: str | None = None, first: bytes = b""
    ) -> None:
        self._pipe, self._in, self._out = pipe, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._in.write(first)
        self._session = context.wrap_bio(self._in, self._out, host is None, host)
        self._sending = asyncio.Lock()

    @property
    def asked_for(self) -> str | None:
        """The name in the client's hello."""
        assert isinstance(self._session, _Session)
        return self._session.asked_for

    def is_certified_for(self, host: str) -> bool:
        """Whether the verified certificate names the host. OpenSSL's own check refuses a `_`."""
        certificate: Any = self._session.getpeercert() or {}
        names = certificate.get("subjectAltName", ())  # A common name is no name.
        if (address := as_address(host)) is not None:
            return any(
                kind == "IP Address" and as_address(n.strip()) == address for kind, n in names
            )
        wanted, parent = {host}, host.partition(".")[2]
        if "." in parent:
            wanted.add(f"*.{parent}")
        return any(kind == "DNS" and name.lower() in wanted for kind, name in names)

    async def shake_hands(self) -> None:
        await self._run(self._session.do_handshake)

    async def read(self) -> bytes:
        with contextlib.suppress(ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return await self._run(lambda: self._session.read(MAX_FRAME))
        return b""

    async def write(self, data: bytes) -> None:
        if data:
            await self._run(lambda: self._session.write(data))

    def end(self) -> None:
        self._pipe.end()

    def close(self) -> None:
        self._pipe.close()

    async def _run(self, step: Callable[[], T]) -> T:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                await self._flush()
                if data := await self._pipe.read():
                    self._in.write(data)
                else:
                    self._in.write_eof()
            else:
                await self._flush()
                return result

    async def _flush(self) -> None:
        if self._out.pending:
            async with self._sending:
                await self._pipe.write(self._out.read())
