"""What a result says of the requests that left during a call, and of those that did not."""

from typing import TypeVar

from harness.errors import Refusal
from harness.gateway.record import MAX_SENT, Record
from harness.policy.masking import Mask
from harness.policy.urls import parse_url
from harness.results import Blocked, Failure, Sent, Success
from harness.text import shorten

S = TypeVar("S", bound=Success)

MAX_ADDRESS = 300
_UNKNOWN = (
    "A write was sent to {}, and no whole answer came, so its outcome is unknown. "
    "See whether it took effect before you send it again."
)
_WAS_SENT = "A write did reach the site, as sent shows; see what it did before you repeat it."
_IN_PART = (
    "A write reached the site, as sent shows, and another request was refused, as blocked shows. "
    "See what has taken effect before you repeat anything."
)


def complete(result: S, record: Record, mask: Mask) -> S:
    result["blocked"] = _shown(result["blocked"], mask)
    doubts = [_take_unknown(record, mask)]
    if record.sent_more:
        doubts.append(f"More writes left than the {MAX_SENT} that are listed.")
    if any(doubts):
        result["incomplete"] = " ".join(filter(None, [*doubts, str(result.get("incomplete", ""))]))
    if sent := _take_sent(record, mask):
        result["sent"] = sent
        if any("method" in entry for entry in result["blocked"]):
            result["notices"] = [_IN_PART]
    return result


def failure(refused: Refusal, record: Record, mask: Mask) -> Failure:
    """An error never stands alone when a write went: it would read as if nothing had happened."""
    result = Failure(
        error=mask(refused.reason), code=refused.code, blocked=_shown(record.list_blocked(), mask)
    )
    unknown, sent = _take_unknown(record, mask), _take_sent(record, mask)
    if unknown and refused.code in ("connection_failed", "load_failed"):  # They say to try again.
        result["code"], result["error"] = "connection_failed", unknown
    elif unknown or sent:
        result["error"] += f" {unknown or _WAS_SENT}"
    if sent:
        result["sent"] = sent
    return result


def _shown(blocked: list[Blocked], mask: Mask) -> list[Blocked]:
    """A page chooses these hosts and paths. They are cut only once they have been masked."""
    entries = mask(blocked)
    for entry in entries:
        if "path" in entry:
            entry["path"] = shorten(entry["path"], MAX_ADDRESS)
    return entries


def _take_sent(record: Record, mask: Mask) -> list[Sent]:
    entries, record.sent, record.sent_more = mask(record.sent), [], False
    for entry in entries:
        entry["url"] = shorten(entry["url"], MAX_ADDRESS)
    return entries


def _take_unknown(record: Record, mask: Mask) -> str:
    """Call it before `_take_sent`. A write whose answer is still to come counts too."""
    waiting = [entry["url"] for entry in record.sent if entry["status"] is None]
    record.unanswered.update(parse_url("/".join(url.split("/")[:3])).host for url in waiting)
    hosts, record.unanswered = sorted(record.unanswered)[:3], set()
    return mask(_UNKNOWN.format(", ".join(hosts))) if hosts else ""
