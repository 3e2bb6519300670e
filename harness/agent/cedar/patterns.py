"""Cedar's `like` patterns, held as text in which `*` is always the wildcard."""

from typing import Any

LITERAL_STAR = "\ue000"  # Stands for a star that is no wildcard, which Cedar writes `\*`.


def exactly(text: str) -> str:
    """The pattern that matches this text alone."""
    return text.replace("*", LITERAL_STAR)


def from_cedar(parts: list[Any]) -> str:
    return "".join("*" if part == "Wildcard" else exactly(part["Literal"]) for part in parts)


def matches(pattern: str, text: str) -> bool:
    """As Cedar's `like`. It never backtracks, so a model's text cannot make it slow."""
    pieces = [piece.replace(LITERAL_STAR, "*") for piece in pattern.split("*")]
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.endswith(last, position)
