"""The audit log: JSON Lines, only ever appended to.

A full disk can leave part of a line. It stays, and the next event starts a line of its own.
"""

import contextlib
import datetime
import fcntl
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from harness.config import FilePath
from harness.results import AuditEvent


class AuditLog:
    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).absolute()

    def write(self, event: AuditEvent) -> None:
        """Raises OSError unless the whole line was written. Give hosts and verdicts, no secrets."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"version": 1, "time": now, **event}).encode() + b"\n"
        with (
            open(self.path, "ab", 0, opener=lambda name, how: os.open(name, how, 0o600)) as file,
            _locked(file.fileno()),
        ):
            if self._ends_mid_line(os.fstat(file.fileno())):
                line = b"\n" + line
            while line:
                line = line[file.write(line) :]

    def _ends_mid_line(self, status: os.stat_result) -> bool:
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            return False
        try:
            with self.path.open("rb") as file:
                return os.pread(file.fileno(), 1, status.st_size - 1) not in (b"\n", b"")
        except PermissionError:  # We may only write. A blank line is better than two events on one.
            return True


@contextlib.contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    """Keep other writers out. It unlocks explicitly, since after a fork closing would not."""
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        yield
        return
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
