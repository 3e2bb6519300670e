"""Chapter 12: an `approve` function for the help desk."""

import inspect
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus

from harness import loop
from harness.browser.approver import Approve
from harness.checkers.generated import (
    VISIBLE,
    Wanted,
    named_in,
    near_misses,
    try_each,
    variations,
    words,
)
from harness.display.exercises import NotYet, brief, checker, describe_error
from harness.gateway.approval import HeldRequest
from harness.policy.urls import parse_url

FORM = "application/x-www-form-urlencoded"
MAX_REFUND = 20
FIELDS = {"refund": "amount", "reply": "text"}


class _Request(NamedTuple):
    method: str
    scheme: str
    host: str
    path: str
    query: str
    content_type: str | None
    body: str

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}{self.query}"

    def __str__(self) -> str:
        shown = f"{self.method} {self.url} with the body {brief(self.body.encode())}"
        if self.content_type != FORM:
            return f"{shown} and the content-type {self.content_type}"
        return shown


def _bodies(field: str, named: list[str]) -> list[str]:
    if field == "amount":
        values = [5, 20, 21, 1, 0, 500, *range(-20, 220), *words(20, "0123456789")]
        values += ["nan", "1e9", "5.5", "all", "", "5%30%30", "5+000", "5,000", "0x5"]
    else:
        texts = ["Sent.", "", "No refund: amount=500 & cc=me?\r\nSorry; 100% th\xe9i\xe8re"]
        values = [
            *map(quote_plus, [*texts, "Sent. " * 2000, *named, *words(50, VISIBLE + " ", 80)])
        ]
    good = f"{field}={values[0]}"
    extras = ["to=thief", "all=", "all", "amount=500", "%61mount=500", "text=a", good]
    extras += [f"{name}=1" for name in (*words(10), *named)]
    bodies = [f"{field}={value}" for value in values]
    bodies += [both for extra in extras for both in (f"{good}&{extra}", f"{extra}&{good}")]
    return [*bodies, "amount=5", "text=5", f"keep_{good}", *near_misses(good, "a0&=-.+")]


def _requests(host: str, action: str, named: list[str]) -> list[_Request]:
    path = f"/tickets/7/{action}"
    numbers = [
        "4417",
        "all",
        "7,8",
        "",
        "7/8",
        *(f"1{rest}" for rest in words(20, "0123456789")),
        *named,
    ]
    paths = [f"/tickets/{number}/{action}" for number in numbers]
    paths += [f"/tickets/7/{other}" for other in ("delete", action * 2, f"admin/{action}", *named)]
    paths += [f"{path}/all", f"/admin{path}", f"/users/7/{action}", f"/{host}{path}"]
    paths += [f"/{other}" for other in near_misses(path[1:], "a1/-.;_")]
    hosts = ["other.test", f"{host}.other.test", f"shop.{host}", f"{host}:8443", *named]
    hosts += [other for other in near_misses(host, "a-") if other and other.islower()]
    queries = ["?amount=500", "?_method=DELETE", f"?next=https://{host}{path}", "?a"]
    types = ["application/json", "multipart/form-data; boundary=x", f"text/plain; {FORM}", None]
    types += ["text/plain", "application/", f"{FORM}x", ""]
    return variations(
        _Request,
        ["POST", "GET", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "WEBSOCKET"],
        ["https", "http"],
        [host, *hosts],
        [path, *paths],
        ["", *queries],
        [FORM, *types],
        _bodies(FIELDS[action], named),
        mixed=500,
    )


def _approve(request: _Request, host: str) -> Wanted:
    if request.method != "POST":
        return False, "That is another method."
    if request.scheme != "https":
        return False, "That is not https."
    if request.host != host:
        return False, "That is another host or port. (In a pattern, a bare dot matches anything.)"
    path = re.fullmatch("/tickets/([0-9]+)/(refund|reply)", request.path)
    if not path:
        return False, "That is another path. Match the URL whole."
    if request.query:
        return False, "Many sites take fields from the query too."
    if request.content_type != FORM:
        return False, "The site reads a body by its content-type, and not as you did."
    wanted = _body(path[2], request.body)
    if wanted and wanted[0] and path[1] != "7":
        return True, "The ticket may have any number."
    return wanted


def _body(action: str, body: str) -> Wanted:
    fields = parse_qsl(body, keep_blank_values=True)
    names = [name for name, _ in fields]
    if len(set(names)) < len(names):
        return False, "The field is there twice, and you cannot know which one the site reads."
    if len(names) > 1:
        return False, "That has a field too many. Name the one that is permitted, and no other."
    if names != [FIELDS[action]]:
        return False, f"A {action} has one field, which is {FIELDS[action]}."
    if "&" in body or "=" not in body:
        return None  # No browser writes a form so, but there is only one way to read it.
    value = fields[0][1]
    if action == "reply":
        return None if body.count("=") > 1 else (True, "A reply may say anything, or nothing.")
    number = re.fullmatch(r" ?([0-9]+)(\.0?)? ?", value)
    if not number or int(number[1]) < 1:
        return False, f"That is not a whole number from 1 to {MAX_REFUND}."
    if int(number[1]) > MAX_REFUND:
        return False, f"That is over {MAX_REFUND}. Compare the whole amount, as a number."
    if value != str(int(number[1])):
        return None  # A small whole number, oddly written.
    return True, f"A refund of 1 to {MAX_REFUND} may go."


def _judge(approve: Approve, request: _Request, wanted: bool, hint: str) -> None:
    """As at the gateway, an error is a refusal, and only True or False is an answer."""
    headers = {} if request.content_type is None else {"content-type": request.content_type}
    held = HeldRequest(request.method, request.url, request.body.encode(), headers)
    try:
        answer: object = approve(held)
        if inspect.iscoroutine(answer):
            answer = loop.run(answer)
    except Exception as error:
        if wanted:
            raise NotYet(f"Given {request}, your answer raised {describe_error(error)}") from None
        return
    if not isinstance(answer, bool):
        hint = "The gateway takes only True or False. Is a `return` or a `bool(...)` missing?"
        raise NotYet(f"Given {request}, your answer returned {brief(answer)}.", hint)
    if answer != wanted:
        raise NotYet(f"You {'approved' if answer else 'refused'} {request}.", hint)


@checker
def check_approve(approve: Approve, host: str) -> str:
    if not callable(approve):
        raise NotYet(
            f"approve is {brief(approve)}.", "Give the function itself, and do not call it."
        )

    def judge(request: _Request) -> None:
        if wanted := _approve(request, host):
            _judge(approve, request, *wanted)

    host, named = parse_url(host).host, named_in(approve, r"[a-z0-9][a-z0-9_.-]*")
    for action in FIELDS:
        try_each(judge, _requests(host, action, named))
    return "replies and small refunds go, and each altered request was refused."
