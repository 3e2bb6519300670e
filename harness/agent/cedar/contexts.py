"""The `context` that rules see: a call's arguments, and the facts about its URL.

Invariants:
- Facts about a URL come from the parser that the allowlist uses.
- A call has a context for every reading that a server may give its path.
- A list is judged an item at a time, and a fraction as both whole numbers beside it. So a rule
  about one text or one number cannot be passed by sending something else.
"""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from harness.agent.cedar.canonical import escaped
from harness.policy import paths
from harness.policy.urls import UrlError, parse_url

MAX_CONTEXTS = 256
CANNOT_JUDGE = "The rules cannot judge those values; send fewer, or plain ones."

Context = dict[str, Any]


def contexts(arguments: Mapping[str, Any]) -> list[Context]:
    """One context for each way in which the call can be read. Raises UrlError."""
    choices = [_values(given) for given in arguments.values()]
    if math.prod(map(len, choices)) > MAX_CONTEXTS:
        raise UrlError("denied", CANNOT_JUDGE)
    calls = (dict(zip(arguments, values, strict=True)) for values in itertools.product(*choices))
    return [context for call in calls for context in _with_url_facts(call)]


def _values(given: object) -> list[Any]:
    """The values to judge for one argument."""
    values: list[object]
    if isinstance(given, float) and math.isfinite(given):
        values = list({math.floor(given), math.ceil(given)})
    elif isinstance(given, list | tuple):
        values = list(given) or [""]
    else:
        values = [given]
    if not all(map(_cedar_can_hold, values)):
        raise UrlError("denied", CANNOT_JUDGE)
    return values


def _cedar_can_hold(value: object) -> bool:
    if isinstance(value, str):
        return not re.search("[\ud800-\udfff]", value)  # UTF-8 has no lone surrogates.
    return isinstance(value, int) and abs(value) < 2**63


def _with_url_facts(call: Context) -> list[Context]:
    if "url" not in call:
        return [call]
    url = parse_url(call["url"])
    readings = paths.readings(url.path)
    if readings is None:
        raise UrlError("denied", "Servers could read that path in too many ways; simplify it.")
    facts = {
        "scheme": url.scheme,
        "host": url.host,
        "port": url.port,
        "origin": url.origin,
        "query": unquote(url.query[1:]),
    }
    after_path = url.href.removeprefix(url.origin + url.path)
    found = []
    for path, spelling in readings.items():
        in_url = spelling if spelling == url.path else escaped(spelling)
        found.append(call | facts | {"path": path, "url": url.origin + in_url + after_path})
    return found
