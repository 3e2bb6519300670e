"""A company's proxy: it asks for a password, and opens TLS under a root of its own.

It listens in an engine's network, and is the only way out of it. Only set-up is told of it, to
install packages.
"""

import asyncio
import base64
import contextlib
import ctypes
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import requests
import trustme

from harness import loop
from harness.tunnel.pipes import SocketPipe, splice

LOGIN, PORT = "builder:pr0xy-s3cret", 3128


def listen_in(network):
    def make():  # A namespace is a thread's own, and a socket stays where it was made.
        with open(network) as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.create_server(("", PORT))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()


def serve(stack, network, root_file):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(root_file)
    outer = ssl.create_default_context()

    async def open_tls(host, reader, writer):
        inner = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        ca.issue_cert(host).configure_cert(inner)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(inner)  # A client that does not trust us ends here.
        if not host.endswith(".invalid"):
            far = SocketPipe(*await asyncio.open_connection(host, 443, ssl=outer))
            # asyncio's TLS has no half-close, and a closed one has no buffer to ask about.
            with contextlib.suppress(NotImplementedError, AttributeError), contextlib.closing(far):
                await splice(SocketPipe(reader, writer), far, linger=0.5)

    async def carry(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                method, target = head.decode().split()[:2]
                if base64.b64encode(LOGIN.encode()) not in head:
                    status, body = 407, b""
                elif method == "CONNECT":
                    return await open_tls(urlsplit(f"//{target}").hostname, reader, writer)
                else:
                    answer = await asyncio.to_thread(requests.get, target, timeout=60)
                    status, body = answer.status_code, answer.content
                writer.write(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n" % (status, len(body)))
                writer.write(body)
                await writer.drain()

    async def stop():
        server.close()

    server = loop.run(asyncio.start_server(carry, sock=listen_in(network)))
    stack.callback(lambda: loop.run(stop()))
