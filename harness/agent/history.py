"""The messages that a model is sent, and what goes when they no longer fit."""

import base64
import json
from typing import Any

from harness.agent.toolbox import NOTICE, Call
from harness.browser.task.screenshots import for_models
from harness.text import shorten
from harness.tunnel.frames import Json

_ANSWER_NOW = "The reading has been done for you, above. Use it to answer me, in your own words:"
_TOO_LONG = {"error": "This result was dropped: the context is full. Use a smaller max_chars."}


def results(requests: list[Json], calls: list[Call]) -> list[Json]:
    """The API takes an image only in a user's message, so that message disowns it."""
    messages: list[Json] = [
        {"role": "tool", "tool_call_id": request["id"], "content": call.for_model()}
        for request, call in zip(requests, calls, strict=True)
    ]
    for file in filter(None, (call.screenshot for call in calls)):
        urls = [
            f"data:{kind};base64,{base64.b64encode(d).decode()}" for kind, d in for_models(file)
        ]
        parts = f", in {len(urls)} parts from top to bottom" * (len(urls) > 1)
        label = f"The screenshot {file.name}{parts}, not from the user. {NOTICE}"
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        messages.append({"role": "user", "content": [{"type": "text", "text": label}, *images]})
    return messages


def plainly(history: list[Any]) -> list[Json]:
    """The conversation with no call in it, since a small model goes on with any pattern it sees.

    The last question's results, still marked, come in one message that ends with that question.
    """
    last = max(n for n, m in enumerate(history) if m["role"] == "user" and _is_text(m))
    talk = [
        m for m in history[:last] if _is_text(m) and not m.keys() & {"tool_calls", "tool_call_id"}
    ]
    read = [m["content"] for m in history[last:] if m["role"] == "tool"]
    asked = f"{_ANSWER_NOW} {history[last]['content']}"
    return [*talk, {"role": "user", "content": "\n\n".join([*read, asked])}]


def make_room(history: list[Any]) -> str:
    """Drop something, and say what. "" if only the question is left.

    Earlier questions go first, each with all that followed it: the API refuses a result that has
    no call. Then this question's results go, the largest first.
    """
    asked = [n for n, m in enumerate(history) if m["role"] == "user" and _is_text(m)]
    if count := len(asked) // 2:
        first = shorten(history[asked[0]]["content"], 60)
        del history[asked[0] : asked[count]]
        more = f" and the {count - 1} after it" * (count > 1)
        return f'The context was full, so the earlier question "{first}"{more} had to be dropped.'
    stub = Call("", {}, "", "", _TOO_LONG).for_model()
    sizes = {
        n: len(json.dumps(m["content"]))
        for n, m in enumerate(history)
        if m["role"] == "tool" or (m["role"] == "user" and not _is_text(m))
    }
    if not sizes or max(sizes.values()) < 2 * len(stub):
        return ""
    largest = max(sizes, key=sizes.__getitem__)
    is_text = _is_text(history[largest])
    content = stub if is_text else [{"type": "text", "text": stub}]
    history[largest] = history[largest] | {"content": content}
    return f"The context was full, so a {'result' if is_text else 'screenshot'} had to be dropped."


def _is_text(message: Json) -> bool:
    return isinstance(message.get("content"), str)
