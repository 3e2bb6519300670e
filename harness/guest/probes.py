"""What the provider checks run in a sandbox. Each prints its findings, one JSON object a line.

A probe runs on providers that may confine nothing, so each sets its own bound and tidies up. Those
that test a limit do a permitted thing first, so that a probe which never ran is not a pass.
"""

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import re
import signal
import socket
import struct
import tempfile
import time
from pathlib import Path

_PR_SET_NAME, _PR_GET_NO_NEW_PRIVS, _SIOCGIFFLAGS = 15, 39, 0x8913
# What an engine or a kubelet mounts for its own purposes.
_USUAL_MOUNTS = re.compile(
    r"/|/tmp|/(proc|sys|dev)(/.*)?|/etc/(hosts|hostname|resolv\.conf)|.*/docker-init"
    r"|/run/(podman-init|\.containerenv)"
)


def report(**found: object) -> None:
    print(json.dumps(found), flush=True)


def _mounts() -> dict[str, list[str]]:
    """The options of the topmost mount at each place."""
    lines = map(str.split, Path("/proc/self/mountinfo").read_text().splitlines())
    return {line[4]: line[5].split(",") for line in lines}


def identity() -> None:
    report(ids=[*os.getresuid(), *os.getresgid(), *os.getgroups()])


def capabilities() -> None:
    masks = re.findall(r"^(Cap\w+):\s*(\w+)", Path("/proc/self/status").read_text(), re.M)
    locked = ctypes.CDLL(None).prctl(_PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1
    report(capabilities=[name for name, mask in masks if int(mask, 16)], no_new_privileges=locked)


def root() -> None:
    report(read_only="ro" in _mounts().get("/", []))  # gVisor leaves the flag out of statvfs.


def spin(seconds: float) -> None:
    """The share of the time in which this ran: any gap between two steps is time held back."""
    ran, start = 0.0, time.monotonic()
    last = start
    while last - start < seconds:
        now = time.monotonic()
        if now - last < 0.001:
            ran += now - last
        last = now
    report(share=ran / (last - start))


def allocate(*sizes: int) -> None:
    for size in sizes:
        report(reached=len(b"x" * size))


def fork_many(most: int) -> None:
    read_end, write_end = os.pipe()
    for count in range(1, most + 1):
        if os.fork() == 0:
            os.close(write_end)
            os.read(read_end, 1)
            os._exit(0)
        report(reached=count)


def fill(*sizes: int) -> None:
    writable = []
    for mount, options in _mounts().items():
        places = [mount]  # A mount that is root's may still hold a folder that is anyone's.
        if "rw" in options and not re.fullmatch("/|/tmp|/(proc|sys)(/.*)?", mount):
            places += [folder for folder, _, _ in itertools.islice(os.walk(mount), 1, 1000)]
        for place in places:
            with (
                contextlib.suppress(OSError),
                tempfile.TemporaryFile(dir=place, buffering=0) as file,
            ):
                file.write(b"x")
                writable.append(place)
    report(elsewhere=[place for place in dict.fromkeys(writable) if place != "/tmp"])
    for size in sizes:
        with tempfile.TemporaryFile(dir="/tmp") as file:
            file.write(bytes(size))
        report(reached=size)


def linger(
    name: str, seconds: float, *, stop_watchdog: bool = False, output_bytes: int = 0
) -> None:
    """Keep running. With its watchdog stopped, only the provider can end it early."""
    ctypes.CDLL(None).prctl(_PR_SET_NAME, name.encode(), 0, 0, 0)
    if stop_watchdog:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.kill(os.getppid(), signal.SIGSTOP)
    try:
        report(running=True)
        print("x" * output_bytes, flush=True)
        time.sleep(seconds)
    finally:
        os.kill(os.getppid(), signal.SIGCONT)


def network(port: int) -> None:
    """Try the witness on the host's loopback, and list the interfaces that are up."""
    with contextlib.suppress(OSError):
        socket.create_connection(("127.0.0.1", port), 2).close()
    up = []
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            flags = fcntl.ioctl(handle, _SIOCGIFFLAGS, struct.pack("40s", name.encode()))
            if name != "lo" and struct.unpack_from("H", flags, 16)[0] & 1:
                up.append(name)
    report(interfaces=up)


def _has_content(place: str) -> bool:
    """Whether a mount holds anything unusual. Podman's /run has two files and empty folders."""
    if _USUAL_MOUNTS.fullmatch(place):
        return False
    if not Path(place).is_dir():
        return Path(place).exists()
    inside = [f"{place}/{name}" for name in os.listdir(place)]
    if place == "/run":
        return any(not os.access(path, os.R_OK) or _has_content(path) for path in inside)
    return bool(inside)


def secrets(canary: str, file: str, owner: int, command: str) -> None:
    found = [
        f"the variable {name}"
        for name, value in os.environ.items()
        if canary in value or re.search(r"://[^/@]+:[^/@]+@", value)
    ]
    if os.path.exists(file):
        found.append("the host's files")
    with contextlib.suppress(OSError):
        if Path(f"/proc/{owner}/cmdline").read_bytes().hex() == command:
            found.append("the host's processes")
    for place in _mounts():
        with contextlib.suppress(OSError):  # What cannot be opened holds nothing for a page.
            if _has_content(place):
                found.append(f"a mount at {place}")
    report(found=found)


def leave_file(name: str) -> None:
    Path("/tmp", name).touch()
    report(left=True)


def find_file(name: str) -> None:
    report(found=Path("/tmp", name).exists())
    Path("/tmp", name).unlink(missing_ok=True)
