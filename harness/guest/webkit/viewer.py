"""A container that shows one page in WebKit. GTK has the main thread, and the tunnel another."""

import asyncio
import contextlib
import os
import queue
import socket
import subprocess
import threading
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from harness.guest.runtime import Guest
from harness.guest.webkit.tree import Tree, Unread
from harness.guest.webkit.webdriver import Session, WebDriverError, free_port

if TYPE_CHECKING:
    from harness.guest.webkit.window import Failure, Window

_ROOTS = Path("/tmp/.roots.pem")  # The image's own list of roots is a link to this.
_BUSY = "return window[Symbol.for('busy')]?.() === true"
_ENVIRONMENT = {
    "NO_AT_BRIDGE": "1",  # There is no desktop, and so no bus and no settings.
    "GSETTINGS_BACKEND": "memory",
    "LP_NUM_THREADS": "0",  # Otherwise each core of the machine would cost threads.
    "WEBKIT_SKIA_ENABLE_CPU_RENDERING": "1",
}


class Page(TypedDict):
    url: str
    title: str
    image: str  # A PNG in base64, or "".
    text: str
    overflow: bool
    unread: list[Unread]
    status: int
    headings: list[object]  # Always empty. The host expects what Chromium's reader sends.


class Viewer(Guest):
    def __init__(self) -> None:
        self._session, self._inspector = Session(), f"127.0.0.1:{free_port()}"
        self._settings_queue: queue.Queue[tuple[str, str]] = queue.Queue()
        self._window_queue: queue.Queue[Window] = queue.Queue()

    def show(self) -> None:
        """On the main thread: wait for the settings, then open the window and run GTK."""
        proxy, language = self._settings_queue.get()
        screen = ["-screen", "0", "1280x800x24", "-nolisten", "local"]
        display = subprocess.Popen(["Xvfb", "-displayfd", "1", *screen], stdout=subprocess.PIPE)
        assert display.stdout
        os.environ["DISPLAY"] = f":{int(display.stdout.readline())}"
        os.environ |= _ENVIRONMENT | {"WEBKIT_INSPECTOR_SERVER": self._inspector}
        from harness.guest.webkit.window import Window  # Importing GTK opens the display.

        self._window_queue.put(window := Window(proxy, language, self._may_load))
        window.run()

    async def op_start(
        self, certificates: list[str], language: str, timezone: str = "UTC", proxied: bool = True
    ) -> dict[str, str]:
        """`proxied` is False only for the lab's control, whose container has the lab's network."""
        self._loop = asyncio.get_running_loop()
        os.environ["TZ"] = timezone
        _ROOTS.write_text("\n".join([Path("/opt/lab/roots.pem").read_text(), *certificates]))
        listener = socket.create_server(("127.0.0.1", 0))
        proxy = f"socks5://127.0.0.1:{listener.getsockname()[1]}" if proxied else ""
        self._settings_queue.put((proxy, language))
        await self.listen_socks(listener.detach())
        self._window = await asyncio.to_thread(self._window_queue.get)
        return {"webkit": await self._session.start(self._inspector)}

    async def op_look(
        self, url: str, user_agent: str | None, chars: int, timeout: float, wait: float
    ) -> "Page | Failure":
        """The tree, up to `chars` characters. With 0, the pixels."""
        window, session, tree = self._window, self._session, Tree(self._session)
        window.open(url, user_agent)
        try:
            async with asyncio.timeout(timeout):
                if not await self._settle(wait):
                    tree.unread.append("busy")
                while not window.failure:
                    documents = window.documents
                    with contextlib.suppress(WebDriverError):
                        await session.send("/frame", {"id": None})
                        page = Page(
                            url=await session.send("/url"),
                            title=await session.send("/title"),
                            image="" if chars else await session.send("/screenshot"),
                            text=await tree.read(chars) if chars else "",
                            overflow=tree.overflow,
                            unread=tree.unread,
                            status=window.status,
                            headings=[],
                        )
                        if page["status"] and window.documents == documents:
                            return page
                    await self._settle(0.5)  # The page navigated while it was read.
        except TimeoutError:
            return {"failure": "timeout"}
        return window.failure

    async def _settle(self, wait: float) -> bool:
        """Wait for a document, and then for up to `wait` seconds for it to be at rest."""
        window, quiet_polls, deadline = self._window, 0, time.monotonic() + wait
        while quiet_polls < 4 and not window.failure:
            await asyncio.sleep(0.05)
            if not window.status:
                quiet_polls, deadline = 0, time.monotonic() + wait
            elif time.monotonic() > deadline:
                return False
            elif window.finished and not window.requests:
                with contextlib.suppress(WebDriverError):
                    quiet_polls = 0 if await self._session.script(_BUSY) else quiet_polls + 1
            else:
                quiet_polls = 0
        return True

    def _may_load(self, url: str) -> bool:
        """Ask the host about the rules that the gateway cannot see. A broken browser would not."""
        asking = self.tunnel.call("document", {"url": url[: (1 << 16) + 1]})
        with contextlib.suppress(OSError):
            return bool(asyncio.run_coroutine_threadsafe(asking, self._loop).result()["go"])
        return False


def main() -> None:
    guest = Viewer()
    threading.Thread(target=guest.run, daemon=True).start()
    try:
        guest.show()
    except Exception:
        traceback.print_exc()
    os._exit(70)  # Python would wait for the threads.
