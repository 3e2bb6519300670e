"""The messages that a model is sent, and what goes when they no longer fit."""

import base64
import json
from pathlib import Path

from harness.agent.messages import (
    ImagePart,
    Message,
    ToolCall,
    has_valid_arguments,
    is_question,
    is_screenshot,
    text_of,
)
from harness.agent.toolbox import NOTICE, Call
from harness.browser.task.screenshots import for_models
from harness.text import shorten

_ANSWER_NOW = "The reading has been done for you, above. Use it to answer me, in your own words:"
_TOO_LONG = {"error": "This result was dropped: the context is full. Use a smaller max_chars."}


def step(message: Message, calls: list[Call]) -> list[Message]:
    """The model's message and the results of its calls. The API refuses a call with no result."""
    requests = list(map(_replayable, message["tool_calls"]))
    results: list[Message] = [
        {"role": "tool", "tool_call_id": request["id"], "content": call.for_model()}
        for request, call in zip(requests, calls, strict=True)
    ]
    pictures = [_screenshot(call.screenshot) for call in calls if call.screenshot]
    return [{**message, "tool_calls": requests}, *results, *pictures]


def _replayable(request: ToolCall) -> ToolCall:
    """llama.cpp and Ollama parse each call in a history, and refuse all of it if one is broken."""
    if has_valid_arguments(request):
        return request
    return {**request, "function": {**request["function"], "arguments": "{}"}}


def _screenshot(file: Path) -> Message:
    """The API takes an image only in a user's message, so its label says that it is not theirs."""
    images: list[ImagePart] = []
    for media_type, data in for_models(file):
        url = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
        images.append({"type": "image_url", "image_url": {"url": url}})
    parts = f", in {len(images)} parts from top to bottom" if len(images) > 1 else ""
    label = f"The screenshot {file.name}{parts}, not from the user. {NOTICE}"
    return {"role": "user", "content": [{"type": "text", "text": label}, *images]}


def without_calls(history: list[Message]) -> list[Message]:
    """The conversation with no call in it, since a small model goes on with any pattern it sees.

    The last question's results, still marked, come in one message that ends with that question.
    """
    last = max(n for n, message in enumerate(history) if is_question(message))
    earlier = [
        message
        for message in history[:last]
        if not (is_screenshot(message) or "tool_calls" in message or message["role"] == "tool")
    ]
    tool_results = [text_of(message) for message in history[last:] if message["role"] == "tool"]
    question = f"{_ANSWER_NOW} {text_of(history[last])}"
    return [*earlier, {"role": "user", "content": "\n\n".join([*tool_results, question])}]


def drop_last_step(history: list[Message]) -> None:
    """Remove the model's last message, and the results of its calls."""
    while history.pop()["role"] != "assistant":
        pass


def make_room(history: list[Message]) -> str:
    """Drop something, and say what. Returns "" if only the question is left."""
    return _drop_earlier_questions(history) or _drop_largest_result(history)


def _drop_earlier_questions(history: list[Message]) -> str:
    """The older half, each with all that followed it: the API refuses a result with no call."""
    questions = [n for n, message in enumerate(history) if is_question(message)]
    count = len(questions) // 2
    if count == 0:
        return ""
    first = shorten(text_of(history[questions[0]]), 60)
    del history[questions[0] : questions[count]]
    more = f" and the {count - 1} after it" if count > 1 else ""
    return f'The context was full, so the earlier question "{first}"{more} had to be dropped.'


def _drop_largest_result(history: list[Message]) -> str:
    stub = Call("", {}, "allowed", "", _TOO_LONG).for_model()
    sizes = {
        n: len(json.dumps(message["content"]))
        for n, message in enumerate(history)
        if message["role"] == "tool" or is_screenshot(message)
    }
    if not sizes or max(sizes.values()) < 2 * len(stub):
        return ""
    largest = max(sizes, key=lambda n: sizes[n])
    if is_screenshot(history[largest]):
        history[largest] = {"role": "user", "content": [{"type": "text", "text": stub}]}
        return "The context was full, so a screenshot had to be dropped."
    history[largest] = {**history[largest], "content": stub}
    return "The context was full, so a result had to be dropped."
