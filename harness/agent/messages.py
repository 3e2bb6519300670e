"""The messages of a conversation, as the Chat Completions API has them."""

import json
from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

# Some endpoints refuse a history in which their own reasoning is missing.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


class FunctionDefinition(TypedDict):
    name: str
    description: str
    parameters: Mapping[str, object]  # A JSON Schema.


class ToolDefinition(TypedDict):
    type: Literal["function"]
    function: FunctionDefinition


class FunctionCall(TypedDict):
    name: str
    arguments: str  # As the model wrote them, so perhaps not JSON. In a history, always JSON.


class ToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: FunctionCall


class TextPart(TypedDict):
    type: Literal["text"]
    text: str


class ImagePart(TypedDict):
    type: Literal["image_url"]
    image_url: dict[Literal["url"], str]


class Message(TypedDict):
    """Only a screenshot's content is a list. A model's message may also hold its reasoning."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[TextPart | ImagePart]
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]


def text_of(message: Message) -> str:
    content = message.get("content")
    return content if isinstance(content, str) else ""


def is_screenshot(message: Message) -> bool:
    return message["role"] == "user" and not isinstance(message["content"], str)


def is_question(message: Message) -> bool:
    return message["role"] == "user" and not is_screenshot(message)


def has_valid_arguments(call: ToolCall) -> bool:
    """Whether they are a JSON object to a strict parser, with no NaN or lone surrogate."""
    try:
        arguments = json.loads(call["function"]["arguments"])
        json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(arguments, dict)
