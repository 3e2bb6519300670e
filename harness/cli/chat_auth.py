"""Who may open the served chat. A visit starts a kernel and containers, and leaving ends them.

Only the token admits a request. No cookie does, since a browser sends a cookie to every port of
127.0.0.1. The page is opened as /?token=TOKEN, and all that it then asks for is under /TOKEN/.
"""

import html
import logging
import secrets
from pathlib import Path
from typing import Any

import zmq
from jupyter_server.auth.identity import IdentityProvider, User
from tornado.httputil import HTTPServerRequest
from tornado.routing import Matcher, Rule
from tornado.web import RequestHandler
from traitlets.config import Config
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler

ABANDONED_SECONDS = 120  # For a tab that crashed. One that is open keeps its kernel.
_HEADERS = {
    # Jupyter's widgets need inline code, and anywidget loads its modules as blobs.
    "Content-Security-Policy": "frame-ancestors 'none'; connect-src *; "
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:",
    "Referrer-Policy": "same-origin",  # The page's address holds the token.
}
_PAGE = (
    '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">'
    '<title>Chat</title><body style="font:1.1em/1.5 system-ui;max-width:36em;margin:4em auto">'
)


def chat_path(token: str) -> str:
    return f"/?token={token}" if token else "/"


def _refuse(handler: RequestHandler, markup: str) -> None:
    handler.set_status(403)
    handler.finish(f"{_PAGE}<p>{markup}")


class _LacksToken(Matcher):
    """Matches a request whose path, query and Authorization header are all without the token."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        first_segment = request.path.removeprefix("/").partition("/")[0]
        credential = request.headers.get("Authorization", "").partition(" ")[2]
        offered = [first_segment.encode(), credential.encode()]
        offered += request.query_arguments.get("token", [])
        if any(secrets.compare_digest(value, self._token) for value in offered):
            return None
        return {}


class _Forbidden(RequestHandler):
    def prepare(self) -> None:
        _refuse(self, "This chat needs its token. Open the whole address that serve printed.")


class _Admitted(IdentityProvider):
    """The token is checked before any handler runs, so Jupyter needs no login and no cookie."""

    def get_user(self, handler: RequestHandler) -> User:
        return User("operator")

    def get_handlers(self) -> list[tuple[str, object]]:
        return []


class _ChatPage(TornadoVoilaHandler):  # type: ignore[misc]
    async def get(self, path: str | None = None) -> None:
        if self.request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"):
            if not self.token:  # This sets the cookie with which the page ends its kernel.
                _ = self.xsrf_token
            await super().get(path)
        else:  # Not even an <img> elsewhere may start a chat. A click here is the person's own.
            _refuse(
                self,
                "You came here from another site, and only you may start a chat. "
                f'<p><a href="{html.escape(chat_path(self.token))}">Open the chat</a>',
            )


class _Server(Voila):  # type: ignore[misc]
    def init_handlers(self) -> list[Any]:
        routes = [
            (pattern, _ChatPage if handler is TornadoVoilaHandler else handler, *rest)
            for pattern, handler, *rest in super().init_handlers()
        ]
        if not self.token:
            return routes
        under_token = [(f"/{self.token}{pattern}", *rest) for pattern, *rest in routes]
        return [Rule(_LacksToken(self.token), _Forbidden), *under_token, *routes]


def make_server(notebook: Path, port: int, token: str) -> Any:
    """`token` is hexadecimal, or "" to admit everyone."""
    config = Config()
    config.Voila.update(
        ip="127.0.0.1", port=port, port_retries=0, open_browser=False, log_level="ERROR"
    )
    config.Voila.update(token=token, identity_provider_class=_Admitted)
    if token:  # Voilà writes the page's URLs under base_url, and its routes under server_url.
        config.Voila.update(base_url=f"/{token}/", server_url="/")
    config.Voila.tornado_settings = {
        "headers": _HEADERS,
        "allow_remote_access": False,  # Check the Host header, against DNS rebinding.
        "disable_check_xsrf": bool(token),  # A forged request would lack the token.
    }
    config.VoilaExporter.template_file = "chat.html.j2"
    config.VoilaConfiguration.allow_template_override = "NO"
    config.MappingKernelManager.update(cull_idle_timeout=ABANDONED_SECONDS, cull_interval=15)
    if zmq.has("curve"):  # Or any user of the machine could listen to a kernel.
        config.MappingKernelManager.transport_encryption = "auto"
    logging.getLogger("tornado.general").setLevel("ERROR")  # It warns of Jupyter's own settings.
    server = _Server(config=config)
    server.initialize([str(notebook)])
    server.template_paths.append(str(Path(__file__).parent))
    return server
