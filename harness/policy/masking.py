"""Taking known passwords out of what goes back to a model.

This catches a password that a page repeats by accident, in the encodings that accidents use.
A page that has been given the password can always disguise it.
"""

import base64
import html
import re
from typing import Any
from urllib.parse import quote

MASK = "[password]"


class Mask:
    def __init__(self) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}

    def add(self, password: str) -> None:
        parts = re.findall(r"\s+|.", password.strip() or password)
        encoded = re.escape(base64.b64encode(password.encode()).decode().rstrip("="))
        self._patterns[password] = re.compile("".join(map(_spellings, parts)) + f"|{encoded}", re.I)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self, value))
        if isinstance(value, str):
            for password in sorted(self._patterns, key=len, reverse=True):
                value = self._patterns[password].sub(MASK, value)
        return value


def _spellings(part: str) -> str:
    if part.isspace():
        return r"(?:\s|\+|%20|%2520){1,64}"
    percent = "".join(f"%{byte:02x}" for byte in part.encode())
    # As it is; in a URL, once or twice; in HTML; escaped in JSON or YAML.
    forms = {part, percent, quote(percent), html.escape(part), "\\" + part, f"\\u{ord(part):04x}"}
    forms |= {"''"} if part == "'" else {"\\\\\\" + part} if part in '"\\' else set()
    return "(?:" + "|".join(map(re.escape, sorted(forms, key=len, reverse=True))) + ")"
