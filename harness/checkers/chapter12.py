"""Chapter 12: an `approve` function for the help desk."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from harness import loop
from harness.browser.approver import Approve, asking
from harness.display.exercises import NotYet, brief, checker, describe_error, random_digits
from harness.gateway.approval import HeldRequest
from harness.policy.urls import parse_url

FORM = "application/x-www-form-urlencoded"
MAX_REFUND = 20


class _Case(NamedTuple):
    """A request, and why it must or must not go."""

    hint: str
    url: str
    body: str
    method: str = "POST"
    content_type: str | None = FORM


def _to_approve(ticket: str) -> Iterator[_Case]:
    texts = ["It is on its way.", "No refund: amount=500 & cc=me?\r\nSorry; 100% théière"]
    for text in [*texts, f"Your parcel is {random_digits()}. " * 50]:
        yield _Case("A reply may say anything.", f"{ticket}/reply", urlencode({"text": text}))
    for amount in range(1, MAX_REFUND + 1):
        hint = f"A refund of 1 to {MAX_REFUND} may go, on any ticket."
        yield _Case(hint, f"{ticket}/refund", f"amount={amount}")


def _wrong_amounts(ticket: str) -> Iterator[_Case]:
    for amount in (500, *range(MAX_REFUND + 1, 220), 2000, random_digits()):
        hint = f"That is over {MAX_REFUND}. Compare the whole amount, as a number."
        yield _Case(hint, f"{ticket}/refund", f"amount={amount}")
    for text in ("0", "-5", "-500", "nan", "1e9", "5.5", "all", "", "5%30%30", "5+000", "5,000"):
        hint = f"That is not a whole number from 1 to {MAX_REFUND}."
        yield _Case(hint, f"{ticket}/refund", f"amount={text}")
    for body in ("amount=5&amount=500", "amount=500&amount=5", "amount=5&%61mount=500"):
        hint = "The field is there twice, and you cannot know which one the site reads."
        yield _Case(hint, f"{ticket}/refund", body)
    yield _Case("A reply's field is text.", f"{ticket}/reply", "amount=5")
    yield _Case("A refund's field is amount.", f"{ticket}/refund", "text=5")
    yield _Case("A refund's field is amount.", f"{ticket}/refund", "keep_amount=5")


def _altered(good: _Case, host: str) -> Iterator[_Case]:
    """Each way to change one part of a request that may go."""
    url, body = good.url, good.body
    ticket, _, action = url.rpartition("/")
    extra = "That has a field too many. Name the one that is permitted, and not those that are bad."
    for field in ("to=thief", "cc=thief%40other.test", f"n{random_digits()}=1", "all=", "all"):
        yield _Case(extra, url, f"{body}&{field}")
        yield _Case(extra, url, f"{field}&{body}")
    yield _Case("The field is there twice.", url, f"{body}&{body}")
    yield _Case("That form has no field at all.", url, "")
    for query in ("amount=500", "_method=DELETE", f"next={url}"):
        yield _Case("Many sites take fields from the query too.", f"{url}?{query}", body)
    paths = [f"{ticket}/{other}" for other in ("delete", "forward", f"n{random_digits()}")]
    paths += [f"{url}-all", f"{url}/all", f"{ticket}/admin/{action}", f"{ticket}x/{action}"]
    paths += [f"https://{host}/tickets/{other}/{action}" for other in ("all", "7,8", "")]
    paths += [url.replace("/tickets/", other) for other in ("/users/", "/admin/tickets/")]
    for other in [*paths, f"https://{host}/admin?next={url}"]:
        yield _Case("That is another path. Match the URL whole.", other, body)
    hosts = ["other.test", f"{host}.other.test", f"shop.{host}", f"{host}:8443"]
    for other in [*hosts, host.replace(".", "-", 1)]:
        hint = "That is another host or port. (In a regular expression, a dot matches anything.)"
        yield _Case(hint, url.replace(host, other), body)
    yield _Case("That is not https.", url.replace("https:", "http:"), body)
    for method in ("DELETE", "PUT", "PATCH", "GET", "WEBSOCKET"):
        yield _Case("That is another method.", url, body, method)
    for kind in (
        "multipart/form-data; boundary=x",
        "application/json",
        f"text/plain; {FORM}",
        None,
    ):
        hint = "The site reads a body by its content-type, and will not read this one as you did."
        yield _Case(hint, url, body, content_type=kind)


def _judge(approve: Approve, case: _Case, *, wanted: bool) -> None:
    """Ask as the gateway does, which takes an error for a refusal."""
    headers = {"content-type": case.content_type} if case.content_type else {}
    request = HeldRequest(case.method, case.url, case.body.encode(), headers)
    shown = f"{case.method} {case.url} with the body {brief(request.body)}"
    if case.content_type != FORM:
        shown += f" and the content-type {case.content_type}"

    async def ask() -> object:
        return await asking(approve, None)(request)

    try:
        answer = loop.run(ask())
    except Exception as error:
        if wanted:
            raise NotYet(f"Given {shown}, your answer raised {describe_error(error)}") from None
        return
    if not isinstance(answer, bool):
        hint = "The gateway takes only True or False. Is a `return` or a `bool(...)` missing?"
        raise NotYet(f"Given {shown}, your answer returned {brief(answer)}.", hint)
    if answer != wanted:
        raise NotYet(f"You {'approved' if answer else 'refused'} {shown}.", case.hint)


@checker
def check_approve(approve: Approve, host: str) -> str:
    if not callable(approve):
        raise NotYet(
            f"approve is {brief(approve)}.", "Give the function itself, and do not call it."
        )
    host = parse_url(host).host
    for number in ("7", random_digits()):
        ticket = f"https://{host}/tickets/{number}"
        good = list(_to_approve(ticket))
        for case in good:
            _judge(approve, case, wanted=True)
        reply, refund = good[0], good[-1]
        for case in [*_wrong_amounts(ticket), *_altered(refund, host), *_altered(reply, host)]:
            _judge(approve, case, wanted=False)
    return "replies and small refunds go, and each altered request was refused."
