"""Starting Chromium so that its only way out is the tunnel.

A reading container begins here. This imports little, so Chromium starts as Python loads the rest.
"""

import _socket
import json
import os
import sys
import time

from harness.guest.browser.roots import ROOTS

NETLOG = "/tmp/.netlog"  # A named pipe, so it stores nothing. See netlog.py.
# A feature that is not named here keeps Chromium's own default.
FEATURES_OFF = [
    "HttpsUpgrades",  # It would try port 443 for a URL that was approved on 80.
    "MediaRouter",  # It looks for screens on the local network.
    "OptimizationHints",  # It calls Google.
    "PaintHolding",  # It drops input until a new page has been painted.
    "RenderDocument",  # A new renderer-side frame for each page, which Playwright does not expect.
    "ThirdPartyStoragePartitioning",  # Playwright stores and restores storage by origin alone.
]
SWITCHES = [
    # The guards rely on these.
    "--proxy-bypass-list=<-loopback>",  # Or localhost would go around the gateway.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # No lookups but the gateway's.
    "--remote-debugging-pipe",  # DevTools on descriptors 3 and 4, and on no port.
    "--disable-background-networking",  # Every connection is then one that a page asked for.
    "--disable-component-update",  # The same, for certificate lists and other components.
    "--disable-field-trial-config",  # No experiments: the same build behaves the same way.
    "--disable-breakpad",  # No crash reports, which would hold the page.
    # It runs in our container.
    "--headless",
    "--disable-dev-shm-usage",  # There is no /dev/shm.
    "--disable-gpu",  # There is none.
    "--disable-software-rasterizer",  # No WebGL on the processor: it is large, slow and risky.
    "--password-store=basic",  # There is no keyring to wait for.
    # A page behaves as it does for a person at a desktop.
    "--window-size=1280,800",
    "--hide-scrollbars",  # So the page has the whole width.
    "--force-color-profile=srgb",  # For screenshots.
    "--system-font-family=Liberation Sans",  # Or `system-ui` falls to a monospace font.
    # It has a mouse, so a site does not show the layout for touch.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--autoplay-policy=user-gesture-required",  # Video would use the budget and adds no text.
    "--mute-audio",
    "--disable-background-timer-throttling",  # A tab behind another goes on loading,
    "--disable-renderer-backgrounding",  # and at full speed.
    "--disable-back-forward-cache",  # Going back loads the page, so the page rules see it.
    "--allow-pre-commit-input",  # A click just after a load is not dropped.
    f"--disable-features={','.join(FEATURES_OFF)}",
]
# With Chromium's sandbox off, its processes are no boundary, and fewer of them start sooner.
UNSANDBOXED = ["--no-sandbox", "--no-zygote", "--in-process-gpu"]
# In a read, most code runs once, and optimising it as early as V8 would takes longer than it saves.
# A task does without this, since it also delays the stopping of a script that loops.
OPTIMISE_LATE = (
    "--js-flags=--invocation-count-for-maglev=5000 --invocation-count-for-turbofan=30000"
)
# A pod has an interface, unlike a container. This is a second line behind the cluster's policy.
IN_A_POD = ["--force-webrtc-ip-handling-policy=disable_non_proxied_udp"]


def switches(proxy_port: int, settings: dict[str, object]) -> list[str]:
    sandboxed, agent, language = (settings[key] for key in ("sandboxed", "user_agent", "language"))
    # Playwright's screenshots need the first. The second saves a process.
    features = "CDPScreenshotNewSurface" + ("" if sandboxed else ",NetworkServiceInProcess2")
    return [
        f"--proxy-server=socks5://127.0.0.1:{proxy_port}",
        f"--log-net-log={NETLOG}",
        *SWITCHES,
        f"--enable-features={features}",
        *([f"--user-agent={agent}"] if agent else []),
        *([f"--accept-lang={language}"] if language else []),
        *([] if sandboxed else UNSANDBOXED),
        *(IN_A_POD if "KUBERNETES_SERVICE_HOST" in os.environ else []),
    ]


def set_timezone(settings: dict[str, object]) -> None:
    """Chromium takes it from its environment, for every tab and worker."""
    os.environ["TZ"] = str(settings.get("timezone") or "UTC")


def wait_for_addresses(table: str = "/proc/net/if_inet6") -> None:
    """A new pod's IPv6 address is tentative for a second or two.

    Chromium takes the end of that for a change of network, and fails every open request.
    """
    if "KUBERNETES_SERVICE_HOST" not in os.environ or not os.path.exists(table):
        return
    for _ in range(100):
        with open(table) as rows:
            flags = [int(row.split()[4], 16) for row in rows]
        if not any(flag & 0x40 and not flag & 0x08 for flag in flags):  # Tentative, and not failed.
            return
        time.sleep(0.05)


def listen() -> tuple[int, int]:
    """The descriptor and the port of a socket on loopback, for the proxy."""
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(256)
    port = listener.getsockname()[1]
    return listener.detach(), port


def open_netlog() -> int:
    """Call this before Chromium starts, or it would wait for the pipe to have a reader."""
    os.mkfifo(NETLOG)
    return os.open(NETLOG, os.O_RDWR)


def installed() -> tuple[str, str]:
    """The image's Playwright version, and the browser that belongs to it. Nothing is imported."""
    package = next((p for f in sys.path if os.path.isdir(p := f"{f}/playwright")), None)
    if package is None:
        sys.exit("The image has no Playwright.")
    with open(f"{package}/_repo_version.py") as source:
        version = next(line for line in source if "version = " in line).split()[-1].strip("'\"")
    with open(f"{package}/driver/package/browsers.json") as listing:
        revisions = {found["name"]: found["revision"] for found in json.load(listing)["browsers"]}
    root = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or os.path.expanduser(
        "~/.cache/ms-playwright"
    )
    for folder, _, files in os.walk(
        f"{root}/chromium_headless_shell-{revisions['chromium-headless-shell']}"
    ):
        for name in {"chrome-headless-shell", "headless_shell"} & set(files):
            return version, f"{folder}/{name}"
    sys.exit(f"Playwright {version} has no browser of its own in {root}.")


def run(program: str, arguments: list[str]) -> tuple[int, int]:
    """Start Chromium, and return the descriptors for its answers and for our commands.

    Descriptor 3 must be in use already, so that its ends lie above the 3 and 4 that they become.
    """
    (answers, its_output), (its_input, commands) = os.pipe(), os.pipe()
    moves = [(2, 1), (its_input, 3), (its_output, 4)]
    actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    os.posix_spawn(
        program,
        [program, *arguments],
        os.environ,
        file_actions=[*actions, *((os.POSIX_SPAWN_DUP2, *move) for move in moves)],
    )
    os.close(its_input)
    os.close(its_output)
    return answers, commands


def main(settings: dict[str, object]) -> None:
    version, program = installed()
    listener, port = listen()
    os.makedirs(ROOTS, exist_ok=True)  # Chromium keeps them elsewhere if it finds no such folder.
    wait_for_addresses()
    set_timezone(settings)
    netlog = open_netlog()
    pipes = run(program, [*switches(port, settings), OPTIMISE_LATE, "about:blank"])

    sys.modules["ssl"] = None  # type: ignore[assignment]  # asyncio would load it for nothing.
    from harness.guest.browser.reading import Reading

    Reading(settings, version, listener, netlog, *pipes).run()
