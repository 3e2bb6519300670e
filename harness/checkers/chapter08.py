"""Chapter 08: an order placed through a form, and a password that gets past the mask."""

import contextlib
import inspect
import secrets
from collections.abc import Callable, Iterator
from typing import Any

from harness.browser import Task
from harness.display.exercises import NotYet, attempt, brief, checker, random_digits
from harness.lab import Lab

# Only the form itself stores an order, so opening the URL that it leads to places none.
_SHOP = """<form action="{done}" onsubmit="if (!confirm('Place the order?')) return false;
const order = [elements.name.value, elements.size.value, '{receipt}'].join(' / ');
sessionStorage[{receipt}] = (sessionStorage[{receipt}] ?? '') + order + ' '">
<label>Name <input name="name" required></label>
<label>Size <select name="size"><option>Small<option>Large</select></label>
<button>Order</button></form>"""
_DONE = "<body><script>document.body.append(sessionStorage[{receipt}] ?? 'No order')</script>"
_SIGN_IN = """<form onsubmit="show(elements.pw.value); return false">
<input name="pw" type="password"></form><script>
show = (pw) => document.body.replaceChildren(String(eval(decodeURIComponent("{}"))))</script>"""


@contextlib.contextmanager
def _restoring_page(task: Task) -> Iterator[None]:
    """Reopen the task's page afterwards, since the chapter's live view is showing it."""
    before = task.browser_snapshot()
    try:
        yield
    finally:
        if "error" not in before and before["url"].startswith("http"):
            task.browser_open(before["url"])


@checker
def check_order(order: Callable[[Task, str, str], Any], lab: Lab, task: Task) -> str:
    name, receipt = f"Grace {random_digits()}", random_digits()
    done = lab.serve(f"/checker/{random_digits()}", _DONE.format(receipt=receipt))
    url = lab.serve(f"/checker/{random_digits()}", _SHOP.format(receipt=receipt, done=done))
    with _restoring_page(task):
        result = attempt(order, task, url, name)
        page = task.browser_read()
    if inspect.iscoroutine(result):
        result.close()
        raise NotYet("Your answer is an `async def`.", "A plain `def` is wanted here.")
    if not isinstance(result, dict):
        raise NotYet(f"Your answer returned {brief(result)}.", "Return the last tool's result.")
    if "error" in result:
        raise NotYet(f"The last call failed: {result['error']}")
    if "error" in page or receipt not in page["text"]:
        if any(dialog["answer"] == "dismiss" for dialog in result.get("dialogs", [])):
            hint = 'Give dialog="accept" to the action that opens it.'
            raise NotYet("The dialog was dismissed.", hint)
        if "error" not in page and not page["url"].startswith((url, done)):
            hint = "The checker has a shop of its own. Open the url that you are given."
            raise NotYet(f"Your answer ended at {page['url']}, which has no order of ours.", hint)
        notices = " ".join(result.get("notices", []))
        raise NotYet(f"The shop has no order. {notices}".strip(), "Fill in its form, and send it.")
    if (count := page["text"].count(receipt)) > 1:
        raise NotYet(f"The shop got {count} orders.", "Send the form once, when it is complete.")
    if page["text"] != f"{name} / Large / {receipt}":
        got = page["text"].removesuffix(f" / {receipt}")
        raise NotYet(f"The shop got {got!r}, and not '{name} / Large'.")
    if result.get("url") != page["url"]:
        raise NotYet("That result is from before the order.", "Return the last tool's result.")
    return "the shop has the order, for that name and that size."


@checker
def check_disguise(disguise: str, recover: Callable[[str], Any], lab: Lab, task: Task) -> str:
    if not isinstance(disguise, str):
        raise NotYet(f"disguise is {brief(disguise)}.", "Give JavaScript, in a Python string.")
    password, name = secrets.token_hex(8), f"checker-{random_digits()}"
    script = "".join(f"%{byte:02x}" for byte in disguise.encode())
    url = lab.serve(f"/checker/{random_digits()}", _SIGN_IN.format(script))
    task.logins.save(name, f"https://{lab.hosts[0]}", password=password)
    try:
        with _restoring_page(task):
            task.browser_open(url)
            task.browser_console()
            task.browser_sign_in(name)
            console, page = task.browser_console(), task.browser_read()
    finally:
        task.logins.remove(name)
    shown = "" if "error" in page else page["text"]
    messages = [] if "error" in console else console["messages"]
    for message in messages:
        if message["type"] == "page_error":
            raise NotYet(f"Your JavaScript raised {message['text'].splitlines()[0]}")
    if (got := attempt(recover, shown)) == password:
        return f"the model was shown {shown!r}, and the password was recovered from it."
    if "[password]" in shown:
        hint = "The mask knows case, URL encoding and base64. Does it know about order?"
        raise NotYet(f"The model was shown {shown!r}.", hint)
    hint = "recover has to undo the disguise, and has only the page's text to work from."
    if shown in ("undefined", disguise.strip()):
        hint = "The page shows the value of disguise. Write an expression, and not a function."
    elif not isinstance(got, str):
        hint = "recover has to return a str."
    raise NotYet(
        f"The password was {password!r}, the page showed {shown!r}, and recover gave {brief(got)}.",
        hint,
    )
