"""Taking fields from a container's answer. The page may own the browser, so none is trusted."""

import bisect
import itertools
from typing import Any, TypeVar

from harness.policy.masking import MASK, Mask, replace_spans
from harness.tunnel.frames import Json, ProtocolError

T = TypeVar("T")

MAX_ANSWER = 32 << 20
# A picture's base64, a login that is to be stored, and a file that is to be saved.
_NOT_FOR_MODELS = ("image", "state", "content")


def field(answer: Json, name: str, kind: type[T]) -> T:
    value = answer.get(name)
    if type(value) is not kind:
        raise ProtocolError(f"{name} is missing or of the wrong type")
    return value


def listed(answer: Json, name: str) -> list[Any]:
    """A list that may be left out when it is empty."""
    return field(answer, name, list) if name in answer else []


def masked(answer: Json, mask: Mask) -> Json:
    """The answer without the secrets, and with its places in the text moved to suit."""
    text = answer.get("text")
    result = {
        name: value if name in (*_NOT_FOR_MODELS, "text") else mask(value)
        for name, value in answer.items()
    }
    if not isinstance(text, str) or not (spans := mask.spans(text)):
        return result
    lost = [0, *itertools.accumulate(end - start - len(MASK) for start, end in spans)]

    def moved(at: Any) -> Any:
        if type(at) is not int:
            return at  # `Page` refuses it.
        before = bisect.bisect_right(spans, at, key=lambda span: span[1])
        return min(at, spans[before][0] if before < len(spans) else at) - lost[before]

    for entry in (*listed(result, "links"), *listed(result, "headings")):
        if isinstance(entry, list) and entry:
            entry[0] = moved(entry[0])
    return result | {"text": replace_spans(text, spans), "anchor": moved(answer.get("anchor"))}
