"""Responses that Chromium would save to disk, or decode wrongly, made into ones that it shows."""

import asyncio
import base64
import codecs
import json
import re
import sys

from harness.guest.browser import pdf
from harness.guest.browser.devtools import Failed, Session
from harness.guest.browser.traffic import Navigation
from harness.tunnel.frames import Json

MAX_PDF_BYTES = 50 << 20
MAX_TEXT_BYTES = 16 << 20
_SHOWN = re.compile(
    r"text/(html|plain|xml|css|javascript)|application/(json|javascript|xml|xhtml\+xml)|image/svg\+xml"
)
_TEXT = re.compile(
    r"text/.+|application/(.+\+(json|xml|yaml)|(x-)?"
    r"(csv|json|jsonl|ndjson|yaml|toml|xml|sql|javascript|sh|shellscript|markdown|tex|latex|subrip))"
)
# What servers call a file whose type they do not know. Then its name says.
_UNNAMED = re.compile(r"|.*/octet-stream|application/(force-download|download|vnd\.ms-excel)")
_TEXT_NAME = re.compile(r"\.(csv|tsv|ya?ml|md|markdown|rst|txt|log|toml|ini|jsonl?|xml)\W*$", re.I)
_META_CHARSET = re.compile(rb"<meta\s[^<>]{0,500}charset\s*=", re.I)


class Unreadable(Exception):
    """Its one argument is a failure that the host knows."""


async def answer(browser: Session, paused: Json, navigation: Navigation | None) -> None:
    """`navigation` is the tab's own, or None for a frame or another tab."""
    request, status = {"requestId": paused["requestId"]}, paused.get("responseStatusCode", 0)
    headers = {h["name"].lower(): h["value"] for h in paused.get("responseHeaders", [])}
    bodiless = status in (0, 204, 205, 304) or (status // 100 == 3 and "location" in headers)
    if bodiless or not (kind := _kind(paused["request"]["url"], headers, navigation)):
        await browser.send("Fetch.continueRequest", request)
        return
    notes = navigation.notes if navigation else []
    try:
        limit = MAX_PDF_BYTES if kind == "application/pdf" else MAX_TEXT_BYTES
        body = await _body(browser, request, limit)
        if kind == "application/pdf":
            body, kind = await _from_pdf(body, notes), "text/html; charset=utf-8"
        elif declared := re.search(r";\s*charset=[^;]+", headers.get("content-type", ""), re.I):
            kind += declared[0]
        elif _is_utf8(body) and not (
            kind == "text/html" and _META_CHARSET.search(body, 0, 1 << 16)
        ):
            kind += "; charset=utf-8"
        notes += ["file_cut"] if len(body) > limit else []
    except Unreadable as problem:
        if navigation:
            navigation.problem = problem.args[0]
        await browser.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
        return
    replaced = (
        "content-type",
        "content-length",
        "content-encoding",
        "content-disposition",
        "transfer-encoding",
    )
    kept = [h for h in paused["responseHeaders"] if h["name"].lower() not in replaced]
    shown = {
        "responseCode": status,
        "responsePhrase": "Read",  # Chromium refuses a status that it has no phrase for.
        "responseHeaders": [*kept, {"name": "Content-Type", "value": kind}],
        "body": base64.b64encode(body).decode(),
    }
    await browser.send("Fetch.fulfillRequest", request | shown)


def _kind(url: str, headers: dict[str, str], navigation: Navigation | None) -> str:
    """The type to take the body as, or "" to leave the response to Chromium."""
    whole, disposition = (
        headers.get("content-type", "").lower(),
        headers.get("content-disposition", ""),
    )
    kind, attached = (
        whole.partition(";")[0].strip(),
        bool(re.match(r"\s*attachment", disposition, re.I)),
    )
    if _SHOWN.fullmatch(kind) and not attached:
        return kind if kind in ("text/html", "text/plain") and "charset=" not in whole else ""
    # A download that a page starts by itself must not take that page's place.
    if navigation is None or (attached and not navigation.asked):
        return ""
    if _UNNAMED.fullmatch(kind) and navigation.asked:
        named = re.search(r"filename\*?=([^;]+)", disposition, re.I)
        name = named[1] if named else url.partition("?")[0]
        kind = (
            "application/pdf"
            if re.search(r"\.pdf\W*$", name, re.I)
            else "text/plain"
            if _TEXT_NAME.search(name)
            else ""
        )
    if kind in ("application/pdf", "application/x-pdf"):
        return "application/pdf"
    # Even HTML: a site sends an attachment so that it is not run as one of its own pages.
    return "text/plain" if _TEXT.fullmatch(kind) and navigation.asked else ""


async def _body(browser: Session, request: Json, limit: int) -> bytes:
    """All of it, or a little more than `limit`."""
    body = bytearray()
    try:
        stream = {
            "handle": (await browser.send("Fetch.takeResponseBodyAsStream", request))["stream"]
        }
        while len(body) <= limit:
            chunk = await browser.send("IO.read", stream | {"size": 1 << 20})
            body += (
                base64.b64decode(chunk["data"])
                if chunk.get("base64Encoded")
                else chunk["data"].encode()
            )
            if chunk["eof"]:
                break
        await browser.send("IO.close", stream)
    except Failed:
        raise Unreadable("ERR_CONNECTION_CLOSED") from None
    return bytes(body)


def _is_utf8(body: bytes) -> bool:
    try:
        codecs.utf_8_decode(body, "strict", len(body) <= MAX_TEXT_BYTES)
    except UnicodeError:
        return False
    return True


async def _from_pdf(body: bytes, notes: list[str]) -> bytes:
    if len(body) > MAX_PDF_BYTES:
        raise Unreadable("too_large")
    parser = await asyncio.create_subprocess_exec(
        sys.executable, "-P", pdf.__file__, stdin=-1, stdout=-1
    )
    try:
        output, _ = await asyncio.wait_for(parser.communicate(body), 60)
    except TimeoutError:
        parser.kill()
        raise Unreadable("timeout") from None
    found = {"problem": "pdf_broken"} if parser.returncode else json.loads(output)
    if "problem" in found:
        raise Unreadable(found["problem"])
    notes += found["notes"]
    return found["html"].encode(errors="replace")
