"""A file on standard input becomes a page. Its content chooses the reader, and not its name.

It is a program of its own, so that a file which crashes or hangs a parser ends nothing else.
A reader is imported only when a file needs it.
"""

import dataclasses
import json
import resource
import sys

from harness.guest.formats import archives
from harness.guest.formats.markup import Page, Unreadable

MAX_MEMORY = 600 << 20  # The browser must still fit in the container.
_OLDER_OFFICE = (b"\xd0\xcf\x11\xe0", b"{\\rtf")


def convert(data: bytes) -> Page:
    if data.startswith(b"PK") and (package := archives.open_zip(data)):
        if not archives.is_document(package):
            return archives.zip_listing(package)
        from harness.guest.formats import office

        return office.read_package(data, package)
    if data.startswith(_OLDER_OFFICE):
        from harness.guest.formats import office

        return office.read_roughly(data)
    if listing := archives.tar_listing(data):
        return listing
    if b"%PDF-" in data[:1024]:
        from harness.guest.formats import pdf

        return pdf.read(data)
    import filetype

    raise Unreadable("download", type=filetype.guess_mime(data) or "")


def answer(data: bytes) -> dict[str, object]:
    try:
        return dataclasses.asdict(convert(data))
    except Unreadable as problem:
        return dict(problem.failure)
    except ImportError:
        return {"failure": "image_outdated"}
    except MemoryError:
        return {"failure": "unpacks_too_large"}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    json.dump(answer(sys.stdin.buffer.read()), sys.stdout)
