"""The folder of files that the operator lets a task upload.

Invariants:
- A name is looked up in the folder itself, and never as a path.
- What is judged is the file that was opened, so nothing can be swapped in after the check.
"""

import base64
import contextlib
import mimetypes
import os
import stat
from pathlib import Path

from harness.config import FilePath
from harness.errors import ConfigError, Refusal
from harness.text import printable, shorten

MAX_BYTES = 10 << 20
MAX_TOGETHER = 40 << 20
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A pipe would block until it had a writer.


class Uploads:
    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not (os.fspath(folder) and self.folder.is_dir()):
            raise ConfigError(f"uploads must be a folder that exists, and {str(folder)!r} is not.")

    def names(self) -> list[str]:
        with contextlib.suppress(OSError), os.scandir(self.folder) as entries:
            return sorted(
                entry.name
                for entry in entries
                if _is_name(entry.name) and _is_plain(entry.stat(follow_symlinks=False))
            )
        return []

    def read_all(self, names: list[str]) -> list[dict[str, str]]:
        """Raises Refusal."""
        if not names:
            raise Refusal("invalid_argument", "Give the name of at least one file.")
        files = []
        for name in dict.fromkeys(names):
            files.append(self.read(name))
            if sum(len(file["content"]) for file in files) * 3 // 4 > MAX_TOGETHER:
                reason = f"The files are over {MAX_TOGETHER >> 20} MiB together; send fewer."
                raise Refusal("too_large", reason)
        return files

    def read(self, name: str) -> dict[str, str]:
        """The file as the container is sent it. Raises Refusal."""
        data = None
        with contextlib.suppress(OSError, ValueError):
            data = self._read(name) if _is_name(name) else None
        if data is None:  # One answer for all, so that it tells nothing of what lies outside.
            offered = shorten(printable(", ".join(self.names())), 500) or "none"
            reason = f"Give the name of a plain file in the uploads folder. It has: {offered}."
            raise Refusal("upload_refused", reason)
        if len(data) > MAX_BYTES:
            raise Refusal(
                "too_large", f"The file is over {MAX_BYTES >> 20} MiB; use a smaller one."
            )
        kind, packed = mimetypes.guess_type("x" + Path(name).suffix)
        kind = kind if kind and not packed else "application/octet-stream"
        return {"name": name, "kind": kind, "content": base64.b64encode(data).decode()}

    def _read(self, name: str) -> bytes | None:
        with open(self.folder / name, "rb", opener=lambda path, _: os.open(path, _OPEN)) as file:
            return file.read(MAX_BYTES + 1) if _is_plain(os.fstat(file.fileno())) else None


def _is_name(name: str) -> bool:
    """Hidden files are left out: a folder may hold an .env that nobody meant to offer."""
    return name[:1] not in ("", ".") and "/" not in name and "\\" not in name


def _is_plain(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_nlink == 1
