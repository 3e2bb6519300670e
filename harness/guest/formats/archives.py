"""An archive's list of files, and the limit on what any file may unpack to."""

import bz2
import gzip
import html
import io
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from typing import Any

from harness.guest.formats.markup import MAX_TEXT, Page, Unreadable, page

MAX_UNPACKED = 128 << 20
_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def open_zip(data: bytes) -> zipfile.ZipFile:
    """Its index gives the sizes, so nothing is unpacked to learn them."""
    package = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in package.infolist()) > MAX_UNPACKED:
        raise Unreadable("unpacks_too_large")
    return package


def is_document(package: zipfile.ZipFile) -> bool:
    """Whether it is laid out as Office, OpenDocument and EPUB files are."""
    return not {"[Content_Types].xml", "mimetype"}.isdisjoint(package.namelist())


def zip_listing(package: zipfile.ZipFile) -> Page:
    return _listing((m.filename, m.file_size) for m in package.infolist() if not m.is_dir())


def tar_listing(data: bytes) -> Page | None:
    """None if it is no tar archive, packed or plain."""
    for start, unpack in _UNPACKERS.items():
        if data.startswith(start):
            data = unpack(io.BytesIO(data)).read(MAX_UNPACKED + 1)
            break
    if len(data) > MAX_UNPACKED:
        raise Unreadable("unpacks_too_large")
    if data[257:262] != b"ustar":
        return None
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
        return _listing((member.name, member.size) for member in archive if not member.isdir())


def _listing(files: Iterable[tuple[str, int]]) -> Page:
    lines, size, notes = ["File\tBytes"], 0, set()
    for name, length in files:
        if size > MAX_TEXT:
            notes.add("file_cut")
            break
        lines.append(f"{' '.join(name.split())}\t{length}")
        size += len(lines[-1]) + 1
    text = html.escape("\n".join(lines))
    return page(f"<h2>[Archive]</h2><pre>{text}</pre>", notes=notes)
