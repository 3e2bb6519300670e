"""A Jupyter server extension that opens the reader's browser by a link that works once.

Jupyter's own way is a file in a hidden folder, which a sandboxed browser or one outside WSL cannot
read. Its other way leaves the token in the browser's command line, for every user to see.
"""

import secrets
import threading
import webbrowser

from jupyter_server.auth.decorator import allow_unauthenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from tornado.httputil import url_concat


def _load_jupyter_server_extension(app: ServerApp) -> None:
    ticket = secrets.token_hex(24)
    used = False

    class Open(JupyterHandler):
        @allow_unauthenticated
        def get(self) -> None:
            nonlocal used
            given = self.get_argument("token", "").encode()
            if not used and secrets.compare_digest(given, ticket.encode()):
                used = True
                self.redirect(url_concat(app.default_url, {"token": app.identity_provider.token}))
            else:
                self.redirect(app.default_url)  # Which asks for the token, unless signed in.

    def open_browser() -> None:
        link = f"{app.connection_url}open?token={ticket}"
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    app.no_browser_open_file = True
    if app.open_browser:
        app.open_browser = False
        route = f"{app.base_url}open", Open
        app.web_app.add_handlers(".*$", [route])  # type: ignore[no-untyped-call]
        app.io_loop.call_later(0.1, open_browser)  # By then, the server is listening.
