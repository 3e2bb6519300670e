"""A site on loopback that sends exactly the bytes that a test gives it."""

import contextlib
import socket
import socketserver
import ssl
import struct
import threading
import time
import types

import trustme

HTML = "text/html; charset=utf-8"


def head(kind=HTML, *headers, status="200 OK"):
    return "\r\n".join([f"HTTP/1.1 {status}", f"Content-Type: {kind}", *headers, "", ""]).encode()


def reply(body, kind=HTML, *headers, status="200 OK"):
    body = body.encode() if isinstance(body, str) else body
    return head(kind, f"Content-Length: {len(body)}", *headers, status=status) + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def then_close(data, *, reset=False, pause=0.05):
    """A route that sends `data`, and then ends the connection properly or resets it."""

    def route(connection, request):
        connection.sendall(data)
        time.sleep(pause)
        if reset:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    return route


class RawSite(socketserver.ThreadingTCPServer):
    """`routes` maps a path to bytes, or to a function that gives bytes, or None to close."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self, routes=(), *, tls_folder=None, name="site.test"):
        super().__init__(("127.0.0.1", 0), None)
        self.routes, self.heard, self.tls = dict(routes), [], None
        self.host = f"{name}:{self.server_address[1]}"
        self.url = f"{'https' if tls_folder else 'http'}://{self.host}"
        self.settings = {"allow": [self.host], "resolve": [f"{self.host}:127.0.0.1"]}
        if tls_folder:
            authority, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(name).configure_cert(self.tls)
            authority.cert_pem.write_to_path(tls_folder / "ca.pem")
            self.settings["ca_cert"] = tls_folder / "ca.pem"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def beside(self, other):
        """Settings for a browser that may reach both sites."""
        return self.settings | {
            key: self.settings[key] + other.settings[key] for key in ("allow", "resolve")
        }

    @property
    def writes(self):
        return [request for request in self.heard if request.method not in ("GET", "OPTIONS")]

    def process_request_thread(self, connection, address):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.enter_context(connection)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a reset drops it.
            if self.tls:
                connection = stack.enter_context(self.tls.wrap_socket(connection, True))
            incoming = stack.enter_context(connection.makefile("rb"))
            while request := self._read(incoming):
                self.heard.append(request)
                route = self.routes.get(request.target.partition("?")[0], reply("", status="404 "))
                if (data := route(connection, request) if callable(route) else route) is None:
                    return
                connection.sendall(data)

    def _read(self, incoming):
        if not (line := incoming.readline()):
            return None
        method, target, _ = line.decode("latin-1").split()
        headers = {}
        while line := incoming.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        body = incoming.read(int(headers.get("content-length", 0)))
        return types.SimpleNamespace(method=method, target=target, headers=headers, body=body)
