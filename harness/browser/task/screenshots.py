"""Checking a container's picture, and saving it under a name of our choosing."""

import base64
import contextlib
import io
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from harness.browser.answers import field, listed
from harness.errors import ConfigError, Refusal
from harness.files import write_whole
from harness.policy.masking import MASK
from harness.results import ImageFormat, Screenshot
from harness.tunnel.frames import Json, ProtocolError

MAX_COUNT = 30
MAX_BYTES = 10_000_000
MAX_PIXELS = 1280 * 16_000
MAX_COVERED = 1000
COVER = "#ff00ff"
# Model APIs refuse or shrink more. The strictest take 2,000 pixels a side, and 5 MB once encoded.
PART_SIDE, PART_BYTES = 1600, 1_500_000
_LEFT_OUT = {
    "panel": "A panel scrolls by itself and is shown only in part; scroll it with browser_hover.",
    "tall": "The page is too long, and only its top is shown.",
}


Box = tuple[int, int, int, int]  # Left, top, right and bottom.


class Screenshots:
    """One task's screenshots."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._prefix, self._count = folder, secrets.token_hex(4), 0

    def check_room(self) -> None:
        if self._count >= MAX_COUNT:
            raise Refusal("too_many_screenshots", f"A task has {MAX_COUNT}; use browser_snapshot.")

    def save_answer(self, url: str, answer: Json, kind: ImageFormat) -> Screenshot:
        """A task's picture, with its secrets covered, and with what it leaves out."""
        covered = boxes_with_secrets(listed(answer, "texts"))
        result = self.save(url, field(answer, "image", str), kind, covered)
        if told := [said for name, said in _LEFT_OUT.items() if name in listed(answer, "left_out")]:
            result["incomplete"] = " ".join(told)
        return result

    def save(
        self, url: str, encoded: str, kind: ImageFormat, covered: Iterable[Box] = ()
    ) -> Screenshot:
        data, (width, height) = redraw(encoded, kind, covered)
        self._count += 1
        path = self._folder / f"{self._prefix}-{self._count:02}.{kind}"
        try:
            write_whole(path, data, new=True, parents=True)  # Never through a link, or over a file.
        except ConfigError:
            raise Refusal("not_saved", "The screenshot folder cannot be written to.") from None
        return Screenshot(
            url=url, file=path, width=width, height=height, bytes=len(data), blocked=[]
        )


def boxes_with_secrets(texts: list[object]) -> list[Box]:
    """`texts` are what the page draws, each with its place. They have been masked."""
    boxes = []
    for entry in texts:
        match entry:
            case [str(text), int(left), int(top), int(right), int(bottom)]:
                if MASK in text:
                    boxes.append((left, top, right, bottom))
            case _:
                raise ProtocolError("a drawn text is not a text and four edges")
    if len(boxes) > MAX_COVERED:
        raise Refusal("too_large", "The page shows a secret in too many places; take a snapshot.")
    return boxes


def redraw(
    encoded: str, kind: ImageFormat, covered: Iterable[Box] = ()
) -> tuple[bytes, tuple[int, int]]:
    """Decode a PNG and encode its pixels afresh, so that nothing else in the file survives."""
    from PIL import Image  # Part of the extras.

    too_large = Refusal("too_large", "The picture is too large; take it without full_page.")
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            pixels = Image.frombytes("RGB", image.size, image.convert("RGB").tobytes())
        for box in covered:
            pixels.paste(COVER, box)
        pixels.save(out := io.BytesIO(), kind)
    except (OSError, ValueError, OverflowError, SyntaxError, Image.DecompressionBombError):
        raise ProtocolError("a screenshot is not an image") from None
    if out.tell() > MAX_BYTES:
        raise too_large
    return out.getvalue(), pixels.size


def for_models(file: Path) -> list[tuple[str, bytes]]:
    """A saved picture as (media type, data): in parts from top to bottom, if it is too tall.

    Scaled to fit, a long page's text could not be read.
    """
    from PIL import Image

    data, kind = file.read_bytes(), file.suffix[1:]
    with (
        contextlib.suppress(OSError),
        Image.open(io.BytesIO(data), formats=get_args(ImageFormat)) as image,
    ):
        if max(image.size) > PART_SIDE or len(data) > PART_BYTES:
            image.thumbnail((PART_SIDE, 10 * PART_SIDE))
            parts = []
            for top in range(0, image.height, PART_SIDE):
                part = image.crop((0, top, image.width, min(top + PART_SIDE, image.height)))
                for form, quality in ((kind, 80), ("jpeg", 80), ("jpeg", 40)):
                    part.save(out := io.BytesIO(), form, quality=quality)
                    if out.tell() <= PART_BYTES:
                        break
                parts.append((f"image/{form}", out.getvalue()))
            return parts
    return [(f"image/{kind}", data)]
