"""Who may open the served chat. A visit starts a kernel and containers, and leaving ends them."""

import html
import logging
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import zmq
from jupyter_server.auth.decorator import allow_unauthenticated
from traitlets.config import Config
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler

ABANDONED_SECONDS = 120  # For a tab that died without a word. One that is open keeps its kernel.
_PAGE = (
    '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">'
    '<title>Chat</title><body style="font:1.1em/1.5 system-ui;max-width:36em;margin:4em auto">'
)


class _Visit(TornadoVoilaHandler):  # type: ignore[misc]
    @allow_unauthenticated  # So that it can say why it refuses.
    async def get(self, path: str | None = None) -> None:
        if not self.current_user:
            self._refuse("This chat needs its token. Open the whole address that serve printed.")
        elif self.request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            # Not even an <img> elsewhere may start one. A click here is the person's own.
            token = self.get_argument("token", "")
            address = html.escape("/" + f"?{urlencode({'token': token})}" * bool(token))
            self._refuse(
                "You came here from another site, and only you may start a chat. "
                f'<p><a href="{address}">Open the chat</a>'
            )
        else:
            # The page needs this cookie to end its kernel when it is closed or reloaded.
            _ = self.xsrf_token
            await super().get(path)

    def _refuse(self, markup: str) -> None:
        self.set_status(403)
        self.finish(f"{_PAGE}<p>{markup}")


class _Server(Voila):  # type: ignore[misc]
    def init_handlers(self) -> list[Any]:
        return [
            (route, _Visit if handler is TornadoVoilaHandler else handler, *rest)
            for route, handler, *rest in super().init_handlers()
            if route not in ("/login", "/logout")  # They offer a password, which we do not keep.
        ]


def make_server(notebook: Path, port: int, token: str) -> Any:
    config = Config()
    config.Voila.update(
        ip="127.0.0.1", port=port, port_retries=0, open_browser=False, log_level="ERROR"
    )
    config.Voila.token = token
    config.Voila.tornado_settings = {
        "headers": {"Content-Security-Policy": "frame-ancestors 'none'"},
        "allow_remote_access": False,  # Check the Host header, against DNS rebinding.
    }
    config.MappingKernelManager.update(cull_idle_timeout=ABANDONED_SECONDS, cull_interval=15)
    if zmq.has("curve"):  # Or any user of the machine could listen to a kernel.
        config.MappingKernelManager.transport_encryption = "auto"
    logging.getLogger("tornado.general").setLevel("ERROR")  # It warns of Jupyter's own settings.
    server = _Server(config=config)
    server.initialize([str(notebook)])
    return server
