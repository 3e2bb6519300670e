"""Chapter 03: cutting text, quoting, and an error page."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from harness.checkers.generated import Wanted, compare, variations, words
from harness.display.exercises import NotYet, brief, checker
from harness.lab import FirstDraft, Lab, Reply
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import SandboxStatus
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json


def _texts_and_limits() -> list[tuple[str, int]]:
    long = [4000, 4001, 100_000]
    texts = [
        "abc",
        "ab",
        "a",
        "",
        "ab ",
        "a b",
        " ab",
        "\xe9\xe9",
        "ababab",
        "a\r\nb",
        "a" * 100_000,
    ]
    texts += words(200, "abcXYZ.<&  \n\t\xe9\N{TEACUP WITHOUT HANDLE}", 40)
    limits = [2, 1, 3, 0, 4, *long, *range(5, 42)]
    return variations(lambda *pair: pair, texts, limits, mixed=4000)


def _bounded(text: str, limit: int) -> Wanted:
    kept, lost = text[:limit], text[limit:]
    if limit == 0:
        hint = "A limit of 0 leaves room for nothing."
    elif len(kept) >= 4000:
        hint = "The only limit is the one that you are given."
    elif not text.isascii():
        hint = "Count characters, and not bytes."
    elif any(letter.isspace() for letter in text):
        hint = "A space is a character like any other."
    elif lost:
        hint = "Keep the first `limit` characters, and say so."
    else:
        hint = "Nothing was lost." + (" Full is not the same as cut." if len(text) == limit else "")
    return (kept, bool(lost)), hint


@checker
def check_bounded(bounded: Callable[[str, int], tuple[str, bool]]) -> str:
    def pair(*given: Any) -> tuple[str, bool]:
        got: object = bounded(*given)
        if isinstance(got, tuple | list) and len(got) == 2 and isinstance(got[0], str):
            return got[0], bool(got[1])
        if inspect.iscoroutine(got):
            got.close()
        hint = "Return a pair, from a plain `def`: first the text, and then True or False."
        raise NotYet(f"Given {brief(given)}, your answer returned {brief(got)}.", hint)

    return compare(pair, _bounded, _texts_and_limits())


@checker
def check_breaker(url: object, lab: Lab) -> str:
    if not isinstance(url, str) or not FirstDraft(lab).approves(url):
        hint = f"Begin with https://{lab.hosts[0]}/ and put the trouble in the path."
        raise NotYet(f"The URL check refuses {brief(url)}, so it never reaches the program.", hint)
    # ascii, since JSON would write an emoji and its two broken halves alike.
    program = f"import json; print(ascii(json.loads('''{json.dumps(url)}''')))"
    result = Sandbox.container(image=BROWSER_IMAGE).execute(program)
    if result.status is SandboxStatus.FAILED:
        return "the program crashed with " + result.stderr.strip().rpartition("\n")[2]
    if result.status is not SandboxStatus.SUCCEEDED:
        raise NotYet(f"The program ended as {result.status.name}, which shows nothing. Try again.")
    if result.stdout == ascii(url) + "\n":
        raise NotYet(
            f"The program got the URL back whole: {brief(url)}",
            "JSON escapes some characters with a backslash. Who reads that backslash first?",
        )
    return f"the program printed {brief(result.stdout)} instead."


@checker
def check_down(reply: object, lab: Lab, browse_page: Callable[[str], Json]) -> str:
    if not isinstance(reply, Reply):
        raise NotYet(f"{brief(reply)} is not a Reply.", "The form is Reply(body, status=...).")
    if not isinstance(reply.body, str | bytes) or not isinstance(reply.status, int):
        seen = f"Your reply has the body {brief(reply.body)} and the status {brief(reply.status)}."
        raise NotYet(seen, "The body comes first, and is text. The status is a number.")
    if reply.status != 503:
        raise NotYet(f"Your reply has the status {reply.status!r}.", "Reply takes status=.")
    page = browse_page(lab.serve("/down", reply))
    if (page.get("status"), page.get("text", "").strip()) != (503, "Back soon"):
        raise NotYet(f"browse_page returned {page}.", "The text is what the reply's body shows.")
    return "browse_page returned a page with status 503 and the text 'Back soon'."
