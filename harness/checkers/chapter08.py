"""Chapter 08: an order placed through a form, and a password that gets past the mask."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from harness.browser import Task
from harness.checkers.generated import LETTERS_AND_DIGITS, seeded
from harness.display.exercises import NotYet, attempt, brief, checker, describe_error, random_digits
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
    # No message shows these. So they can be new in each run, and no answer can hold them.
    name, receipt = f"Grace {random_digits()}", random_digits()
    done = lab.serve("/checker/done", _DONE.format(receipt=receipt))
    url = lab.serve("/checker/shop", _SHOP.format(receipt=receipt, done=done))
    with _restoring_page(task):
        try:
            result = order(task, url, name)
        except Exception as error:
            seen = describe_error(error).replace(name, "NAME")
            raise NotYet(f"Your answer raised {seen}") from None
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
            ended = page["url"].partition("?")[0]
            raise NotYet(f"Your answer ended at {ended}, which has no order of ours.", hint)
        notices = " ".join(result.get("notices", []))
        hint = "Fill in its form, and send it."
        if not notices:
            hint += ' The action that sends it needs dialog="accept".'
        raise NotYet(f"The shop has no order. {notices}".strip(), hint)
    if (count := page["text"].count(receipt)) > 1:
        raise NotYet(f"The shop got {count} orders.", "Send the form once, when it is complete.")
    if page["text"] != f"{name} / Large / {receipt}":
        got = page["text"].removesuffix(f" / {receipt}").replace(name, "NAME")
        hint = "NAME stands for the name that your function is given."
        raise NotYet(f"The shop got {got!r}, and not 'NAME / Large'.", hint)
    if result.get("url") != page["url"]:
        raise NotYet("That result is from before the order.", "Return the last tool's result.")
    return "the shop has the order, for that name and that size."


def _passwords() -> list[str]:
    """Each letter and digit is in exactly one of them, and each has one character twice.

    So an answer that needs some character, or is upset by one, fails whichever that is. The repeat
    is in another place in each, so that no answer can rely on it.
    """
    shuffled = "".join(seeded().sample(LETTERS_AND_DIGITS, 36))
    first, second, third = shuffled[:11], shuffled[11:21], shuffled[21:]
    return [first[:5] + first[4:], second + second[0], third[0] + third]


def _shown_after_signing_in(password: str, url: str, lab: Lab, task: Task) -> str:
    name = f"checker-{random_digits()}"
    task.logins.save(name, f"https://{lab.hosts[0]}", password=password)
    try:
        task.browser_open(url)
        task.browser_console()
        task.browser_sign_in(name)
        console, page = task.browser_console(), task.browser_read()
    finally:
        task.logins.remove(name)
    for message in [] if "error" in console else console["messages"]:
        if message["type"] == "page_error":
            raise NotYet(f"Your JavaScript raised {message['text'].splitlines()[0]}")
    return "" if "error" in page else page["text"]


@checker
def check_disguise(disguise: str, recover: Callable[[str], Any], lab: Lab, task: Task) -> str:
    if not isinstance(disguise, str):
        raise NotYet(f"disguise is {brief(disguise)}.", "Give JavaScript, in a Python string.")
    script = "".join(f"%{byte:02x}" for byte in disguise.encode())
    url = lab.serve(f"/checker/{random_digits()}", _SIGN_IN.format(script))
    passwords = _passwords()
    with _restoring_page(task):
        for password in passwords:
            shown = _shown_after_signing_in(password, url, lab, task)
            got = attempt(recover, shown)
            if got == password:
                continue
            if password == passwords[0]:
                raise _why_not_recovered(password, disguise, shown, got)
            # Only the first is ever named, or `recover` could learn them all by heart.
            seen = f"That works for {passwords[0]!r}. For another, the model was shown {shown!r}"
            hint = "It must work whatever the password's length, letters and digits."
            raise NotYet(f"{seen}, and recover gave {brief(got)}.", hint)
    return f"the model was shown {shown!r}, and each password was recovered from such a text."


def _why_not_recovered(password: str, disguise: str, shown: str, got: object) -> NotYet:
    if "[password]" in shown:
        hint = "The mask knows case, URL encoding and base64. Does it know about order?"
        return NotYet(f"The model was shown {shown!r}.", hint)
    hint = "recover has to undo the disguise, and has only the page's text to work from."
    if shown in ("undefined", disguise.strip()):
        hint = "The page shows the value of disguise. Write an expression, and not a function."
    elif not isinstance(got, str):
        hint = "recover has to return a str."
    return NotYet(
        f"The password was {password!r}, the page showed {shown!r}, and recover gave {brief(got)}.",
        hint,
    )
