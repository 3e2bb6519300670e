"""Telling what a file is, and having one turned into a page. The readers are in guest/formats."""

import asyncio
import codecs
import contextlib
import html
import json
import os
import re
import sys

from harness.guest.formats.markup import MAX_TEXT, Page, page
from harness.guest.formats.markup import Unreadable as Unreadable

MAX_FILE_BYTES = 32 << 20
SECONDS = 60
_AT_ONCE = asyncio.Semaphore(1)  # A page may frame fifty files, and a parser may fill the memory.
PDF = "application/pdf"
TEXT = re.compile(
    r"text/(?!rtf).+|image/svg\+xml|application/(.+\+(json|xml|yaml)|(x-)?"
    r"(csv|json|jsonl|ndjson|yaml|toml|xml|sql|javascript|sh|shellscript|markdown|tex|latex|subrip))"
)
DOCUMENT = re.compile(
    r"text/rtf|application/((x-)?(pdf|rtf|msword|(ms)?excel|(ms)?powerpoint|epub\+zip)"
    r"|vnd\.(openxmlformats-officedocument|ms-(word|excel|powerpoint)|oasis\.opendocument).*"
    r"|(x-)?(zip|zip-compressed|gzip|g?tar|tgz|compressed(-tar)?|bzip2?|xz))"
)
# What servers call a file whose type they do not know.
_GENERIC = re.compile(r"|.*/(octet-?stream|(x-|force-)?download|binary|unknown)")
_TEXT_NAME = re.compile(r"\.(csv|tsv|ya?ml|md|markdown|rst|txt|log|toml|ini|jsonl?|xml)$", re.I)
_MEDIA = ("image/", "audio/", "video/", "font/")
_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def type_of(name: str, content_type: str) -> str:
    """The stated type. If that says nothing, the name's, or else ""."""
    stated = content_type.partition(";")[0].strip().lower()
    if not _GENERIC.fullmatch(stated):
        return PDF if stated == "application/x-pdf" else stated
    if _TEXT_NAME.search(name):
        return "text/plain"
    import mimetypes  # Few reads need it, and every start would wait.

    guess, packing = mimetypes.guess_type("/" + name, strict=False)
    # A name such as get.php or get.pl is the server's program, and not the file's.
    is_telling = guess and not packing and (guess.startswith(_MEDIA) or guess == PDF)
    return str(guess) if is_telling else ""


def is_packed(data: bytes) -> bool:
    """Whether it starts as a document or an archive does, whatever the server called it."""
    return data.startswith((b"%PDF-", b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"\x1f\x8b"))


def is_text(kind: str, data: bytes) -> bool:
    """Exports that call themselves Excel or Word files are often CSV or HTML."""
    if is_packed(data):
        return False
    if TEXT.fullmatch(kind):
        return True
    is_plain = data.startswith(_BOMS) or not re.search(rb"[\0-\x08\x0e-\x1a]", data[:4096])
    return is_plain and kind in ("", "application/vnd.ms-excel", "application/msword")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def declared_charset(content_type: str, data: bytes) -> str:
    """The one that the header names, or else the first line of XML, or else ""."""
    first_line = data[:200].decode("latin-1")
    found = re.search(r""";\s*charset=["']?([\w.:-]+)""", content_type, re.I)
    found = found or re.match(r"""<\?xml[^>]*encoding=["']([\w.:-]+)""", first_line)
    return found[1] if found else ""


async def as_page(name: str, content_type: str, data: bytes) -> Page:
    """Any file as a page that runs nothing and fetches nothing. Raises Unreadable."""
    kind = type_of(name, content_type)
    if not is_text(kind, data):
        return await convert(kind, data)
    usual = "utf-16" if data.startswith(_BOMS) else "utf-8" if is_utf8(data) else "cp1252"
    try:
        text = data.decode(declared_charset(content_type, data) or usual, "replace")
    except (LookupError, UnicodeError):
        text = data.decode(usual, "replace")
    shown = html.escape(text[:MAX_TEXT].removeprefix("\ufeff"))
    return page(f"<pre>\n{shown}</pre>", notes={"file_cut"} if len(text) > MAX_TEXT else None)


async def convert(kind: str, data: bytes) -> Page:
    """`kind` is what the file was said to be, which only an error uses. Raises Unreadable."""
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable("too_large")
    try:
        async with _AT_ONCE, asyncio.timeout(SECONDS):
            found = await _run_reader(data)
    except TimeoutError:
        raise Unreadable("timeout") from None
    if "html" in found:
        return Page(found["html"].encode(errors="replace").decode(), list(found["notes"]))
    name, sniffed = found["failure"], found.get("type")
    if name == "download" and (sniffed or not DOCUMENT.fullmatch(kind)):
        raise Unreadable(name, type=sniffed or kind)
    if name in ("download", "file_broken"):
        name = "pdf_broken" if kind == PDF else "file_broken"
    raise Unreadable(name)


async def _run_reader(data: bytes) -> dict[str, str]:
    from harness.guest.formats import program

    reader = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", program.__name__),
        env=os.environ | {"PYTHONPATH": sys.path[0]},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        output, _ = await reader.communicate(data)
    finally:
        with contextlib.suppress(ProcessLookupError):
            reader.kill()
    return {"failure": "file_broken"} if reader.returncode else dict(json.loads(output))
