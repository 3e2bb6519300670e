"""Responses that Chromium would save to disk, or decode wrongly, made into ones that it shows."""

import asyncio
import base64
import json
import re
import sys

from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.netlog import NetLog
from harness.guest.browser.traffic import Navigation
from harness.tunnel.frames import Json

MAX_FILE_BYTES = 32 << 20
MAX_TEXT_BYTES = 8 << 20  # Two million characters, at the most bytes that one can take.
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
_UNSTATED = "text/unstated"
_CUT = "ERR_CONNECTION_CLOSED"
_META_CHARSET = re.compile(rb"<meta\s[^<>]{0,500}charset\s*=", re.I)


class Unreadable(Exception):
    """Its one argument is a failure that the host knows."""


async def answer(
    browser: DevTools, netlog: NetLog, paused: Json, navigation: Navigation | None
) -> None:
    """`navigation` is the tab's own, or None for a frame or another tab."""
    request, status = {"requestId": paused["requestId"]}, paused.get("responseStatusCode", 0)
    headers = {h["name"].lower(): h["value"] for h in paused.get("responseHeaders", [])}
    bodiless = status in (0, 204, 205, 304) or (status // 100 == 3 and "location" in headers)
    kind = "" if bodiless else _kind(paused["request"]["url"], headers, navigation)
    try:
        notes = navigation.notes if navigation else []
        converted = kind and await _convert(browser, netlog, paused, kind, headers, notes)
    except Unreadable as problem:
        if navigation:
            navigation.problem = problem.args[0]
        # Chromium stays on its page after "Aborted", as if nothing had been asked for.
        reason = "ConnectionClosed" if problem.args[0] == _CUT else "Aborted"
        await browser.send("Fetch.failRequest", request | {"errorReason": reason})
        return
    if not converted:
        await browser.send("Fetch.continueRequest", request)
        return
    kind, body = converted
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
    kind, attached = whole.partition(";")[0].strip(), _attached(headers)
    if _SHOWN.fullmatch(kind) and not attached:
        return "" if "charset=" in whole or re.search("xml|json", kind) else kind  # UTF-8 already.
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
    if not (kind or whole or attached):
        return _UNSTATED
    if kind in ("application/pdf", "application/x-pdf"):
        return "application/pdf"
    # Even HTML: a site sends an attachment so that it is not run as one of its own pages.
    return "text/plain" if _TEXT.fullmatch(kind) and navigation.asked else ""


async def _convert(
    browser: DevTools,
    netlog: NetLog,
    paused: Json,
    kind: str,
    headers: dict[str, str],
    notes: list[str],
) -> tuple[str, bytes] | None:
    """A new type and body, or None if Chromium reads the response rightly as it is."""
    sent_as, length = headers.get("content-type", "").lower(), headers.get("content-length", "")
    inline = sent_as.startswith(kind) and kind != "application/pdf" and not _attached(headers)
    inline |= kind == _UNSTATED
    promised = int(length) if length.isdecimal() and len(length) < 20 else 0
    if promised > MAX_FILE_BYTES:
        if inline:
            return None
        raise Unreadable("too_large")
    request = {"requestId": paused["requestId"]}
    try:
        body = base64.b64decode((await browser.send("Fetch.getResponseBody", request))["body"])
    except Failed:
        raise Unreadable(_CUT) from None

    async def require_whole() -> None:
        """Chromium tells of a body that stopped halfway only if the response is left as it is."""
        if promised and not headers.keys() & {"content-encoding", "transfer-encoding"}:
            whole: bool | None = len(body) >= promised
        else:
            whole = await netlog.came_whole(browser, paused["request"]["url"])
        if whole is None:
            notes.append("unverified")
        elif not whole:
            raise Unreadable(_CUT)

    if kind == "application/pdf":
        if len(body) > MAX_FILE_BYTES:
            raise Unreadable("too_large")
        await require_whole()
        return "text/html; charset=utf-8", await _from_pdf(body, notes)
    if kind == _UNSTATED:  # A type must be given for a charset to be.
        kind = (
            "text/html"
            if re.match(rb"\s*<(!doctype html|html|head|body|p|div|h1)\b", body, re.I)
            else "text/plain"
        )
    meta = kind == "text/html" and _META_CHARSET.search(body, 0, 1 << 16)
    if declared := re.search(r";\s*charset=[^;]+", sent_as):
        kind += declared[0]
    elif not meta and not body.isascii() and _is_utf8(body):
        kind += "; charset=utf-8"
    elif inline:
        return None
    await require_whole()
    if len(body) > MAX_TEXT_BYTES and not kind.startswith("text/html"):
        notes.append("file_cut")
        body = body[:MAX_TEXT_BYTES]
    return kind, body


def _attached(headers: dict[str, str]) -> bool:
    return bool(re.match(r"\s*attachment", headers.get("content-disposition", ""), re.I))


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeError:
        return False
    return True


async def _from_pdf(body: bytes, notes: list[str]) -> bytes:
    # Few reads need it, and every start would wait.
    from harness.guest.browser import pdf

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
