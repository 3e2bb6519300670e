"""A page's console messages, checked and bounded."""

from harness.browser.answers import field, listed
from harness.browser.task.events import address, words
from harness.results import Blocked, ConsoleMessage, ConsoleResult
from harness.tunnel.frames import Json, ProtocolError

MAX_MESSAGES = 200
MAX_CHARS = 8000
_CHATTER = ("log", "info", "warning")
_ERRORS = ("error", "page_error", "request_failed")
_KEYS_AND_QUOTES = 25  # What a message costs besides its own characters.


def result(answer: Json, blocked: list[Blocked]) -> ConsoleResult:
    """If not all fit, errors are kept before chatter, and the newest before the oldest."""
    messages = list(map(_message, listed(answer, "messages")[-MAX_MESSAGES:]))
    kept, room = [], MAX_CHARS
    for at in sorted(range(len(messages)), key=lambda n: (messages[n]["type"] in _CHATTER, -n)):
        room -= _KEYS_AND_QUOTES + sum(len(str(value)) for value in messages[at].values())
        if room >= 0:
            kept.append(at)
    shown = ConsoleResult(messages=[messages[at] for at in sorted(kept)], blocked=blocked)
    if dropped := min(max(field(answer, "dropped", int), 0), 10**9) + len(messages) - len(kept):
        shown["incomplete"] = f"{dropped:,} more messages were left out."
    return shown


def _message(entry: object) -> ConsoleMessage:
    match entry:
        case [str(kind), str(text), str(url)] if kind in _CHATTER + _ERRORS:
            message = ConsoleMessage(type=kind, text=words(text, 500))
            if url:
                message["url"] = address(url)
            return message
    raise ProtocolError("a console message is not a type, a text and a URL")
