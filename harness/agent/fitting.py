"""Fitting a conversation to what a model's server takes. Each function returns a copy."""

from harness.agent.messages import (
    REASONING_FIELDS,
    Message,
    ToolDefinition,
    is_question,
    is_screenshot,
    text_of,
)
from harness.text import shorten

_NO_PICTURE = "You cannot be shown pictures, so read the page with another tool."
_MAX_REMINDER = 1000  # Characters from each end of a long question.
_FEWEST_COUNTED = 256  # No context is smaller, so a lower count is not a count of the prompt.
_SLACK = 32  # Tokens.


def in_turns(messages: list[Message]) -> list[Message]:
    """Mistral's API and chat templates refuse a user's message unless the model spoke last."""
    fitted = messages[:1]
    for message in messages[1:]:
        if message["role"] == "user" and fitted[-1]["role"] in ("tool", "user"):
            said = "I will look at the picture." if is_screenshot(message) else "I was stopped."
            fitted.append({"role": "assistant", "content": said})
        fitted.append(message)
    return fitted


def without_pictures(messages: list[Message]) -> list[Message]:
    fitted: list[Message] = []
    for message in messages:
        if not is_screenshot(message):
            fitted.append(message)
        elif not text_of(fitted[-1]).endswith(_NO_PICTURE):
            fitted[-1] = _followed_by(fitted[-1], _NO_PICTURE)
    return fitted


def with_question_last(messages: list[Message]) -> list[Message]:
    """A server that drops the start of a conversation keeps the end of its last message."""
    if is_question(messages[-1]):
        return messages
    question = text_of(next(filter(is_question, reversed(messages))))
    if len(question) > 2 * _MAX_REMINDER:
        question = f"{shorten(question, _MAX_REMINDER)} {question[-_MAX_REMINDER:]}"
    return [*messages[:-1], _followed_by(messages[-1], f"The user's question was: {question}")]


def _followed_by(message: Message, words: str) -> Message:
    content = message["content"]
    if isinstance(content, str):
        return {**message, "content": f"{content}\n{words}"}
    return {**message, "content": [*content, {"type": "text", "text": words}]}


class TokenCounts:
    """Tells from a server's count of a prompt's tokens that it has dropped some of the prompt."""

    def __init__(self) -> None:
        # An earlier prompt that was taken whole, and its count.
        self._messages: list[Message] = []
        self._tools: list[ToolDefinition] = []
        self._tokens = 0

    def is_short(self, messages: list[Message], tools: list[ToolDefinition], tokens: int) -> bool:
        """Whether the count is less than these messages could have come to."""
        known = len(self._messages)
        if (messages[:known], tools) == (self._messages, self._tools):
            least = self._tokens + _fewest_tokens(messages[known:])
            if is_question(messages[-1]):  # The earlier count may have included a reminder.
                least -= _MAX_REMINDER
        else:
            least = _fewest_tokens(messages)
        if _FEWEST_COUNTED <= tokens < least - _SLACK:
            return True
        # A chat template leaves out old reasoning, so a prompt that has any may rightly shrink.
        if not any(message.get(name) for message in messages for name in REASONING_FIELDS):
            self._messages, self._tools, self._tokens = list(messages), tools, tokens
        return False


def _fewest_tokens(messages: list[Message]) -> int:
    """A word is at least one token, and tokens average fewer than eight letters."""
    words = " ".join(map(text_of, messages)).split()
    return max(len(words), sum(map(len, words)) // 8)
