"""The files that a task's pages have downloaded: naming them, reading them and saving them.

Invariants:
- A file is parsed in the container. The host only copies its bytes, and only if it was given a
  folder.
- A name is the site's, masked and made plain. It is never a path, and never replaces a file.
- The limits are kept here too, since the container's word is not taken.
"""

import base64
import contextlib
import itertools
import logging
import os
import re
import unicodedata
from pathlib import Path
from typing import cast

from harness import loop
from harness.browser.answers import field
from harness.browser.read.cache import PageCache, mark_cached
from harness.browser.read.page import Window
from harness.browser.task.container import TaskContainer
from harness.browser.task.events import Events, downloads
from harness.browser.visit import Visit
from harness.config import FilePath
from harness.errors import ConfigError, Refusal
from harness.files import write_whole
from harness.results import Download, Failure, PageResult, Result
from harness.text import shorten
from harness.tunnel.frames import Json, ProtocolError

MAX_SAVED_BYTES = 1 << 30  # By one task, over all of its containers.
MAX_NAME_BYTES = 200
PART_BYTES = 3 << 20
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)  # On Windows.


class Downloads:
    def __init__(
        self,
        container: TaskContainer,
        visit: Visit,
        events: Events,
        folder: FilePath | None,
        timeout: float,
        reading: Json,
    ) -> None:
        self._container, self._visit, self._events = container, visit, events
        self._timeout, self._reading = timeout, reading
        self._folder = None if folder is None else _usable_folder(folder)
        self._ids: dict[str, str] = {}  # The container's id for each name.
        self._saved_bytes = 0
        self._cache = PageCache(visit.mask)

    async def add_to(self, result: Result) -> None:
        """List the files that no result has listed yet, and save them. Raises ProtocolError."""
        if listed := await self._take(self._events.downloads):
            result["downloads"] = listed
            if result.get("code") == "download":
                failure = cast(Failure, result)
                about = failure["error"].partition(", not a page")[0]
                failure["error"] = f"{about}, not a page. It is in downloads."

    async def save_the_rest(self) -> None:
        """Before the container goes, save those that came after the last call."""
        if self._folder and (answer := await self._container.try_call("downloads")):
            with contextlib.suppress(ProtocolError):
                await self._take(downloads(answer))

    async def read(self, name: str, window: Window) -> PageResult:
        if name not in self._ids:
            latest = shorten(", ".join(reversed(self._ids)), 500) or "none"
            raise Refusal("no_such_download", f"Give a name from downloads. So far: {latest}.")
        if page := self._cache.get(window.key(name), window):
            shown = mark_cached(await loop.blocking(page.show, window), page)
        else:
            request = {"identity": self._ids[name], "options": self._reading | window.options}
            answer = await self._container.call("read_download", self._timeout, **request)
            if answer.get("failure") == "gone":
                reason = "That file went with an earlier browser; download it again."
                raise Refusal("no_such_download", reason)
            if answer.get("failure") == "download":
                raise Refusal("download", "That file is of a kind that has no text to read.")
            page = await self._visit.accept(answer, window)
            self._cache.put(window.key(name), page)
            shown = await loop.blocking(page.show, window)
        await self._visit.report_links(page, shown["text"])
        return shown

    async def _take(self, files: list[tuple[str, str, int]]) -> list[Download]:
        new = []
        for identity, suggested, size in files:
            if identity not in self._ids.values():
                name = self._free_name(plain_name(suggested))
                if self._folder:
                    await self._save(identity, self._folder / name, size)
                self._ids[name] = identity
                new.append(Download(name=name, bytes=size))
        return new

    def _free_name(self, name: str) -> str:
        stem, ending = _split(name)
        names = itertools.chain([name], (f"{stem} ({n}){ending}" for n in itertools.count(2)))
        return next(
            one
            for one in names
            if one not in self._ids and not (self._folder and os.path.lexists(self._folder / one))
        )

    async def _save(self, identity: str, path: Path, size: int) -> None:
        try:
            if self._saved_bytes + size > MAX_SAVED_BYTES:
                raise Refusal("not_saved", f"A task saves at most {MAX_SAVED_BYTES >> 30} GiB.")
            self._saved_bytes += max(size, 1 << 20)  # So that the count of files is bounded too.
            data = b"".join(
                [await self._part(identity, at, size) for at in range(0, size, PART_BYTES)]
            )
            await loop.blocking(lambda: write_whole(path, data, new=True, parents=True))
        except ConfigError as error:
            logging.getLogger("harness").error("%s", error)
            self._events.add_notice(f"{path.name} was not saved: the folder cannot be written to.")
        except Refusal as refused:
            self._events.add_notice(f"{path.name} was not saved. {refused.reason}")

    async def _part(self, identity: str, start: int, size: int) -> bytes:
        request = {"identity": identity, "start": start, "size": PART_BYTES}
        answer = await self._container.call("download_part", self._timeout, **request)
        try:
            data = base64.b64decode(field(answer, "content", str), validate=True)
        except ValueError:
            raise ProtocolError("a part of a file is not base64") from None
        if len(data) != min(PART_BYTES, size - start):
            raise ProtocolError("a file is not of the size that was given")
        return data


def plain_name(suggested: str) -> str:
    """A name that means the same to every file system and shell, and is not hidden."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", suggested))[-1]
    kept = (c if c in " .,-+()[]@" or unicodedata.category(c)[0] in "LMN" else "_" for c in last)
    stem, ending = _split("".join(kept).lstrip(" .-+@").rstrip(" ."))
    stem = stem.encode()[: MAX_NAME_BYTES - len(ending)].decode(errors="ignore") or "download"
    return f"_{stem}{ending}" if _DEVICES.match(stem) else stem + ending


def _split(name: str) -> tuple[str, str]:
    ending = re.search(r"(\.tar)?\.[A-Za-z0-9]{1,10}$", name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")


def _usable_folder(folder: FilePath) -> Path:
    """It is made at the first file, if it is not there."""
    path = Path(folder).expanduser().absolute()
    there = next(one for one in (path, *path.parents) if os.path.lexists(one))
    if not (os.fspath(folder) and there.is_dir() and os.access(there, os.W_OK | os.X_OK)):
        raise ConfigError(
            f"downloads must be a folder that can be written to, and {str(folder)!r} is not."
        )
    return path
