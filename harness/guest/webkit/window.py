"""The browser around WebKit: one view, and a record of what became of its page.

WebDriver alone takes an error page for the page, knows no status, and cannot stop a redirect.
All here runs on the main thread, as GTK requires.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import gi

gi.require_versions({"Gtk": "3.0", "WebKit2": "4.1"})
from gi.repository import GLib, Gtk, WebKit2  # noqa: E402

WIDTH, HEIGHT = 1280, 800
MAX_HOPS = 20
_RESTRICTED_PORT = 103  # WEBKIT_POLICY_ERROR_CANNOT_USE_RESTRICTED_PORT


class Failure(TypedDict):
    failure: str
    url: NotRequired[str]
    type: NotRequired[str]  # Of a download.


class Window:
    def __init__(self, proxy: str, language: str, may_load: Callable[[str], bool]) -> None:
        self.status, self.documents, self.finished = 0, 0, False
        self.failure: Failure | None = None
        self.requests: set[object] = set()
        self._may_load = may_load
        self._refused_url = ""
        self._shown_status = 0  # The status of the document that is on the screen.
        self._proxied = bool(proxy)
        self._hops = 0
        context = WebKit2.WebContext.new_ephemeral()
        if proxy:
            context.get_website_data_manager().set_network_proxy_settings(
                WebKit2.NetworkProxyMode.CUSTOM, WebKit2.NetworkProxySettings.new(proxy, None)
            )
        context.set_preferred_languages((language or "en-US").split(","))
        context.set_automation_allowed(True)
        context.connect("automation-started", self._on_automation)
        context.connect("download-started", lambda _, download: download.cancel())
        self.view = view = WebKit2.WebView(web_context=context, is_controlled_by_automation=True)
        view.get_settings().set_javascript_can_open_windows_automatically(True)  # As Chromium's.
        view.get_settings().set_default_font_family("serif")  # As Safari's.
        source = Path(__file__).with_name("activity.js").read_text()
        view.get_user_content_manager().add_script(WebKit2.UserScript(source, 1, 0, None, None))
        view.connect("load-changed", self._on_load_changed)
        view.connect("load-failed", self._on_load_failed)
        view.connect("load-failed-with-tls-errors", lambda _, url, *__: self._fail("ERR_CERT", url))
        view.connect("web-process-terminated", lambda *_: self._fail("crashed", ""))
        view.connect("resource-load-started", self._on_request)
        self._views: list[Any] = []
        self._window = Gtk.Window(default_width=WIDTH, default_height=HEIGHT, decorated=False)
        self._window.add(self._guard(view))
        self._window.show_all()

    def run(self) -> None:
        Gtk.main()

    def open(self, url: str, user_agent: str | None) -> None:
        """From any thread."""

        def load() -> None:
            self.view.get_settings().set_user_agent(user_agent)
            self.view.load_uri(url)

        self.status, self._shown_status, self.finished, self.failure = 0, 0, False, None
        GLib.idle_add(load)

    def _on_automation(self, context: Any, session: Any) -> None:
        application = WebKit2.ApplicationInfo.new()
        application.set_name("WebKitGTK")
        application.set_version(
            WebKit2.get_major_version(), WebKit2.get_minor_version(), WebKit2.get_micro_version()
        )
        session.set_application_info(application)
        session.connect("create-web-view", lambda _: self.view)

    def _guard(self, view: Any) -> Any:
        """Apply the rules to a view: the page's, or that of a popup, which is never shown."""
        view.connect("decide-policy", self._on_decide_policy)
        view.connect("script-dialog", lambda *_: True)  # Dismissed.
        view.connect("authenticate", self._decline_login)
        view.connect("create", lambda *_: self._guard(WebKit2.WebView(related_view=view)))
        self._views.append(view)
        return view

    def _decline_login(self, view: Any, request: Any) -> bool:
        request.authenticate(None)
        return True

    def _on_decide_policy(self, view: Any, decision: Any, kind: Any) -> bool:
        if kind == WebKit2.PolicyDecisionType.NAVIGATION_ACTION:
            action = decision.get_navigation_action()
            url = action.get_request().get_uri()
            if not (url.startswith(("about:", "blob:", "data:")) or self._may_load(url)):
                self._refused_url = url
            elif action.is_redirect() and self._proxied and not self._shown_status:
                # WebKit hides a redirect's password from us, and then uses it. A new load has none.
                self._hops += 1
                if self._hops > MAX_HOPS:
                    self._fail("ERR_TOO_MANY_REDIRECTS", url)
                else:
                    view.load_uri(url)
            else:
                return False
        elif kind == WebKit2.PolicyDecisionType.RESPONSE:
            response = decision.get_response()
            headers = response.get_http_headers()
            disposition = headers.get_one("Content-Disposition") if headers else None
            is_attachment = (disposition or "").lower().startswith("attachment")
            if decision.is_mime_type_supported() and not is_attachment:
                return False
            if view is self.view and decision.is_main_frame_main_resource():
                self.failure = {"failure": "download", "type": response.get_mime_type() or ""}
        else:
            return False
        decision.ignore()
        return True

    def _on_load_changed(self, view: Any, event: Any) -> None:
        self.finished = event == WebKit2.LoadEvent.FINISHED
        if event == WebKit2.LoadEvent.STARTED:
            self.status = 0
        elif self.finished and not self.status and not view.is_loading():  # As after a 204.
            self.status = self._shown_status
            if not self._shown_status:
                self._fail("ERR_ABORTED", "")
        elif event == WebKit2.LoadEvent.COMMITTED:
            self.requests.clear()
            self.documents += 1
            self.status = self._shown_status = (
                view.get_main_resource().get_response().get_status_code()
            )

    def _on_load_failed(self, view: Any, event: Any, url: str, error: Any) -> bool:
        """Record a failure under Chromium's name for it, which is the name that the host knows."""
        if error.domain == "WebKitPolicyError" and error.code == _RESTRICTED_PORT:
            return self._fail("ERR_UNSAFE_PORT", url)
        if error.domain == "WebKitPolicyError" or error.code == WebKit2.NetworkError.CANCELLED:
            if self._refused_url and not self.status:
                return self._fail("ERR_BLOCKED_BY_CLIENT", self._refused_url)
            return True  # Another load has taken its place.
        looping = "redirect" in error.message.lower()
        return self._fail("ERR_TOO_MANY_REDIRECTS" if looping else "ERR_SOCKS", url)

    def _fail(self, name: str, url: str) -> bool:
        self.failure = self.failure or {"failure": name, "url": url}
        return True  # No error page.

    def _on_request(self, view: Any, resource: Any, request: Any) -> None:
        headers = request.get_http_headers()
        if not headers or headers.get_one("Accept") != "text/event-stream":  # It never ends.
            self.requests.add(resource)
            resource.connect("finished", self.requests.discard)
