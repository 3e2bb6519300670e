"""Chapter 01: versions and digests."""

import re
import string
from collections.abc import Callable

from harness.checkers.generated import Wanted, compare, near_misses, seeded, variations, words
from harness.display.exercises import checker

HEX = "0123456789abcdef"
_REGISTRIES = ["", "team/", "hub.test:5000/", "10.0.0.1:5000/tools-v2.0.0/"]
_NAMES = ["my_tool-2", "tools-v1.61.1-old", "dev", "playwright", "latest", *words(20)]
_PIN = "{0}.{1}.{2}"


def _pairs() -> list[tuple[str, str]]:
    def build(
        registry: str, name: str, numbers: list[int], tag: str, release: str, *requirement: str
    ) -> tuple[str, str]:
        base = registry + name + tag.format(*numbers, release=release)
        return base, "".join(requirement).format(*numbers)

    rng = seeded()
    versions = [[1, 61, 1], [1, 61, 0], [2, 0, 0], [1, 6, 10], [10, 100, 12], [0, 9, 3]]
    versions += [[rng.randrange(30), rng.randrange(200), rng.randrange(30)] for _ in range(50)]
    others = ["{0}.{1}.{2}0", "1{0}.{1}.{2}", "{0}.{1}0.{2}", "{0}.{1}.2", "2.{1}.{2}", "{0}.7.{2}"]
    others += ["{2}.{1}.{0}", "{1}.{0}.{2}", "{0}1.1.{2}", "{0}{1}.{2}.0", "1.6.11"]
    endings = ["rc1", ".1", ".post1", ".dev1", "b2"]
    pairs = variations(
        build,
        _REGISTRIES,
        ["python", *_NAMES],
        versions,
        [f":v{_PIN}-{{release}}", ":latest", "", ":{release}"]
        + [f":v{other}-{{release}}" for other in others],
        ["noble", "jammy", "vivid", *words(20, string.ascii_lowercase)],
        ["playwright", "patchright", "pytest-playwright", "playwright-stealth", "playwright2"],
        ["==" + _PIN, "", "=={0}.{1}", "=={0}.6", "=={0}", "=={0}.{1}.*"]
        + [sign + _PIN for sign in (">=", "~=", "<=", "!=", ">", "<")]
        + [f"=={other}" for other in others]
        + [f"=={_PIN}{ending}" for ending in endings],
    )
    return pairs + [(f"python:{tag}", f"playwright=={tag}") for tag in ("latest", "noble")]


def _matched(base: str, requirement: str) -> Wanted:
    tag = re.search(r":v([\d.]+)-(\w+)\Z", base)
    package, sign, pin = re.findall(r"([\w-]+)([<>=!~]*)(.*)", requirement)[0]
    if not tag:
        both = "" if sign else " Two missing versions are not a match."
        return False, f"This base has no version in its tag.{both}"
    if package != "playwright":
        return False, "That pins another package."
    if not sign:
        return False, "This requirement takes any version."
    if sign != "==" or "*" in pin:
        return False, "A range is not a pin."
    if pin == tag[1]:
        if not base.startswith("python:"):
            return True, "The image's name may be any. The tag follows the last colon."
        if tag[2] != "noble":
            return True, "The system's name may be any."
        return True, f"Both are version {pin}."
    if re.fullmatch(rf"{re.escape(pin)}(\.0)+", tag[1]):
        return None  # To pip, 1.61 is 1.61.0.
    if pin.startswith(tag[1]) and not pin.removeprefix(tag[1]).isdigit():
        return False, "A version may go on after its numbers. Compare whole versions."
    return False, f"The base has {tag[1]}, and the pin is {pin}. Compare whole versions."


@checker
def check_matched(matched: Callable[[str, str], object]) -> str:
    return compare(matched, _matched, _pairs())


def _references() -> list[str]:
    rng, digest = seeded(), HEX * 4
    digests = [digest, "1" * 64, "a" * 64, *("".join(rng.choices(HEX, k=64)) for _ in range(30))]
    ends = [f"@sha256:{digest}", f"@sha256:{digest[:12]}", f"/sha256:{digest}", "@latest"]
    ends += [f"@{digest}", f"@latest:{digest}", f"@sha256:{digest}:latest"]
    ends += [f"@sha256:{other}" for other in digests[1:]]
    ends += near_misses(ends[0])
    tags = [":1.61.0", ":latest", "", ":stable", *(f":{word}" for word in words(20))]
    names = ["team/browser", *_NAMES]
    nameless = [digest, f"sha256:{digest}"]
    return variations("{}{}{}{}".format, _REGISTRIES, names, tags, ["", *ends]) + nameless


def _immovable(reference: str) -> Wanted:
    name, at, digest = reference.rpartition("@")
    if not at:
        if re.fullmatch("(sha256:)?[0-9a-f]{64}", reference):
            return False, "That has no name and no @. A digest follows a name, as @sha256:"
        if re.search("[0-9a-f]{64}", reference):
            return False, "That is a tag that looks like a digest. Only the @ makes one."
        if ":" not in reference.rpartition("/")[2]:
            return False, "No tag at all means :latest."
        if reference.endswith(":latest"):
            return False, "This moves with every push."
        return False, "A version tag can be pushed again."
    if not digest.startswith("sha256:"):
        return False, "A digest begins with @sha256:"
    if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
        return False, "A digest has exactly 64 digits, each 0-9 or a-f, and ends the reference."
    if not re.fullmatch("[a-z0-9]+([._:/-][a-z0-9]+)*", name):
        return None  # The digest is whole, but what stands before it is no name.
    if name != "team/browser:1.61.0":
        return True, "Any name will do, with any tag or none. Only the digest counts."
    return True, "A digest names the contents. Beside one, the tag is a comment."


@checker
def check_immovable(immovable: Callable[[str], object]) -> str:
    return compare(immovable, _immovable, _references())
