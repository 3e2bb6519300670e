"""The lab's own network."""

from harness import Sandbox
from harness.lab import Lab

WATCH = """
import select, socket
from pathlib import Path
kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
kernel.bind((0, 0x111))  # News of links, and of addresses of both versions, as Chromium asks for.
known = Path("/proc/net/if_inet6")
addresses = [line.split() for line in known.read_text().splitlines()] if known.exists() else []
print({fields[-1] for fields in addresses} - {"lo"}, select.select([kernel], [], [], 2.5)[0])
"""


def test_the_network_does_not_change_once_the_lab_has_started(api):
    """Chromium drops its connections when it does, and an attack then seems to have been held."""
    with Lab() as lab:
        watched = Sandbox.container(image=lab.image, network=lab.network).execute(WATCH)
    assert watched.stdout.strip() == "set() []", watched.stderr
