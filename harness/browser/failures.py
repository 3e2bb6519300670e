"""Why a call failed. The container may name a cause, but an error's sentence is always ours."""

import mimetypes
import re

from harness.browser.answers import field
from harness.errors import Refusal
from harness.gateway.gateway import UNLOGGED
from harness.gateway.record import FAILURES, Record
from harness.policy.allowlist import Allowlist
from harness.policy.pages import MAX_FINAL_URL, redirected
from harness.policy.urls import UrlError, parse_url
from harness.tunnel.frames import Json

SENTENCES = {
    "timeout": "The page did not load in time; try again later or try another page.",
    "bad_certificate": "The site's certificate could not be verified, so it was not read.",
    "too_many_redirects": "The page redirects in a loop; try another URL.",
    "too_large": "The page sent too much data or opened too many connections; try another page.",
    "connection_failed": "The server closed the connection without a proper answer; try later.",
    "port_not_allowed": "Browsers refuse that port, which is another protocol's; use another.",
    "load_failed": "The page could not be loaded; check the URL or try another page.",
    "browser_crashed": "The browser crashed on this page; try another page.",
    "out_of_memory": "The page used more memory than the browser has; try another page.",
    "sandbox_lost": "The sandbox stopped during the call; try again.",
    "protocol_error": "The browser misbehaved and was destroyed; do not open this page again.",
    "no_sandbox": "No sandbox could be started; the operator should run `harness doctor`.",
    "busy": "Too many calls are waiting; try again shortly.",
    "no_page": "No page is open; call browser_open first.",
    "task_ended": "The browser reached its deadline or crashed; browser_open starts a fresh one.",
    "stale_ref": "That ref is not on the page now; take a new browser_snapshot and use its refs.",
    "not_actionable": "The element is hidden, covered, disabled, or has no such use or option.",
    "unknown_key": "There is no such key; use a name such as Enter, Tab or ArrowDown.",
    "no_such_tab": "There is no such tab, or it is the last one; list them with browser_tabs.",
    "no_history": "There is no earlier page in this tab.",
    "not_enrolled": "No login is stored under that name; only the operator can store one.",
    "no_sign_in_form": (
        "The page has no single password field that submits to the login's origin; "
        "if it has several, give the ref of one."
    ),
    "pdf_no_text": "The PDF has no text, only pictures as in a scan; look for another copy.",
    "pdf_locked": "The PDF is locked with a password, so it was not read; look for another copy.",
    "pdf_broken": "The file is damaged or is no PDF, so it was not read; look for another copy.",
    "file_locked": "The file is locked with a password, so it was not read; look for another copy.",
    "file_broken": "The file is damaged or is not of its stated type; look for another copy.",
    "image_outdated": "The image is too old; the operator must rebuild it with `harness setup`.",
    "audit_failed": UNLOGGED,
    "closed": "The browser has been closed; the operator must start another.",
}
# The codes that a container may give as they are.
_PROBLEMS = (
    "stale_ref",
    "not_actionable",
    "unknown_key",
    "no_such_tab",
    "no_history",
    "no_sign_in_form",
    "pdf_no_text",
    "pdf_locked",
    "pdf_broken",
    "file_locked",
    "file_broken",
    "image_outdated",
)
# How Chromium sees a request that the page rules, or an inspecting gateway, have stopped.
_STOPPED = ("ERR_BLOCKED_BY_CLIENT", "ERR_EMPTY_RESPONSE", "ERR_CONNECTION", "ERR_RESPONSE_HEADERS")
# The types that an error may name: Python's table, and usual ones that it lacks.
_FILE_TYPES = {*mimetypes.types_map.values(), *mimetypes.common_types.values()} | {
    f"{group}/{name}"
    for group, names in {
        "application": "gzip zstd x-bzip2 x-xz x-7z-compressed vnd.rar x-rar-compressed x-deb "
        "vnd.debian.binary-package x-rpm java-archive vnd.android.package-archive x-msdownload "
        "x-msdos-program x-msi x-executable x-apple-diskimage x-iso9660-image vnd.sqlite3 "
        "x-sqlite3 vnd.apache.parquet x-protobuf ogg font-woff font-sfnt",
        "image": "webp avif heic jxl x-icon vnd.adobe.photoshop",
        "audio": "flac x-flac ogg mp4 wav webm",
        "video": "ogg x-matroska",
        "font": "otf ttf woff woff2",
    }.items()
    for name in names.split()
}
_UNPACKS_TOO_LARGE = "The file unpacks to over 128 MiB or is too complex; look for a smaller one."
_CODES = {
    "timeout|ERR_TIMED_OUT": "timeout",
    "too_large": "too_large",
    "crashed": "browser_crashed",
    "ERR_CERT.*|ERR_SSL_(SERVER_CERT|PINNED).*": "bad_certificate",
    "ERR_TOO_MANY_REDIRECTS": "too_many_redirects",
    "ERR_UNSAFE_PORT": "port_not_allowed",
    "ERR_EMPTY_RESPONSE|ERR_CONNECTION.*|ERR_SOCKS.*": "connection_failed",
}


def refusal(code: str) -> Refusal:
    return Refusal(code, SENTENCES[code])


def explain(answer: Json, record: Record, allowlist: Allowlist) -> Refusal:
    """Why a load failed. The container says where; the reason comes from the gateway's record."""
    name = field(answer, "failure", str)
    if name in _PROBLEMS:
        return refusal(name)
    if name == "unpacks_too_large":
        return Refusal("too_large", _UNPACKS_TOO_LARGE)
    if name == "download":
        kind = field(answer, "type", str).partition(";")[0].strip().lower()
        # Only a type from this machine's table is named: the site's words are not ours.
        if kind not in _FILE_TYPES:
            kind = "".join(re.findall("^(image|audio|video|font)/", kind))
        what = f"a file ({kind})" if kind else "a file"
        return Refusal("download", f"The URL is {what}, not a page, and was not kept; try a page.")
    if name.startswith(_STOPPED) and (inspected := _on_inspection(answer.get("url"), record)):
        return inspected
    if name.startswith(("ERR_SOCKS", "ERR_BLOCKED_BY_CLIENT")):
        try:
            last = parse_url(answer.get("url"), MAX_FINAL_URL)
        except UrlError:
            return redirected("an invalid URL", "It is not a URL that can be read.")
        where = (last.host, last.port)
        refused = record.blocked.get(where) or record.failed.get(where)
        if refused is None and not (decision := allowlist.check_connection(*where)):
            refused = Refusal(decision.code, decision.reason)
        if refused and (refused.code in FAILURES or refused.code == "address_not_allowed"):
            return refused
        if refused := refused or record.blocked.get(("invalid", 0)):
            return redirected(last.host, refused.reason)
    code = next((c for names, c in _CODES.items() if re.fullmatch(names, name)), "load_failed")
    if code == "load_failed" and name.startswith("ERR_SSL"):
        reason = "The TLS handshake failed; the site may not speak https on that port."
        return Refusal("connection_failed", reason)
    return refusal(code)


def _on_inspection(url: object, record: Record) -> Refusal | None:
    """A site can close a connection too, so it is a refusal only if this very URL was refused."""
    try:
        last = parse_url(url, MAX_FINAL_URL)
    except UrlError:
        return None
    if refused := record.refused_urls.get(hash(last.origin + last.target)):
        return refused
    failed = record.failed.get((last.host, last.port))
    if failed and failed.code == "bad_certificate":
        return refusal(failed.code)
    return failed if failed and failed.code in ("load_failed", "connection_failed") else None
