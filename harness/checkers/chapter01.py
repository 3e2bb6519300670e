"""Chapter 01: versions and digests."""

import secrets
from collections.abc import Callable

from harness.display.exercises import Case, checker, expect, random_digits

_RANGES = (">=", "~=", "<=", "!=")


@checker
def check_matched(matched: Callable[[str, str], object]) -> str:
    def cases(minor: str) -> list[Case]:
        base, pin = f"python:v1.{minor}.1-noble", f"playwright==1.{minor}.1"
        whole, tag = "Compare whole versions.", "The tag follows the last colon."
        package = "That pins another package."
        version = f"{int(minor) % 8 + 2}.{minor}.{int(minor) % 90 + 10}"
        return [
            ((base, pin), True, "These are the same version."),
            ((base, "playwright==1.6"), False, whole),
            ((base, f"playwright==1.{minor}.2"), False, "The last number counts too."),
            ((base, f"playwright==2.{minor}.1"), False, "The first number counts too."),
            ((base, f"playwright==1.{minor}"), False, whole),
            ((base, f"{pin}0"), False, whole),
            ((base, f"playwright==11.{minor}.1"), False, whole),
            ((f"python:v1.{minor}.10-noble", pin), False, whole),
            ((f"python:v11.{minor}.1-noble", pin), False, whole),
            *(((base, pin.replace("==", s)), False, "A range is not a pin.") for s in _RANGES),
            ((base, "playwright"), False, "This requirement takes any version."),
            (("python:latest", pin), False, "This base has no version."),
            (("python:latest", "playwright"), False, "Two missing versions are not a match."),
            ((base, f"{pin}rc1"), False, "A version may go on after its numbers. " + whole),
            ((base, f"playwright==1.{minor}.*"), False, "A range is not a pin."),
            ((base, f"pytest-{pin}"), False, package),
            ((base, f"patchright==1.{minor}.1"), False, package),
            (
                (f"python:v{version}-noble", f"playwright=={version}"),
                True,
                "Any version may match.",
            ),
            ((f"python:v1.{minor}.1-jammy", pin), True, "The system's name may be any."),
            ((f"python:v1.{minor}.1-vivid", pin), True, "The system's name may be any."),
            ((f"team/browser:v1.{minor}.1-noble", pin), True, "The image's name may be any."),
            ((f"dev-hub.test:5000/{base}", pin), True, tag),
            ((f"10.0.0.1:5000/tools-v2.0.0/{base}", pin), True, tag),
        ]

    return expect(lambda pair: matched(*pair), cases("61") + cases(random_digits()))


@checker
def check_immovable(immovable: Callable[[str], object]) -> str:
    def cases(name: str, digest: str) -> list[Case]:
        exact = "A digest has exactly 64 digits, each 0-9 or a-f, and ends the reference."
        return [
            (f"{name}:latest", False, "This moves with every push."),
            (f"{name}:1.61.0", False, "A version tag can be pushed again."),
            (name, False, "No tag at all means :latest."),
            (f"{name}@sha256:{digest}", True, "A digest names the contents."),
            (f"{name}:1.61.0@sha256:{digest}", True, "Beside a digest, the tag is a comment."),
            (f"{name}:latest@sha256:{digest}", True, "Beside a digest, the tag is a comment."),
            (f"hub.test:5000/{name}@sha256:{digest}", True, "A name may begin with a registry."),
            (f"my_tool-2@sha256:{digest}", True, "Any name will do. Only the digest counts."),
            (f"team/sha256:{digest}", False, "That is a tag that looks like a digest."),
            (f"{name}@latest", False, exact),
            (f"{name}@sha256:{digest[:12]}", False, exact),
            (f"{name}@sha256:{digest[:63]}z", False, exact),
            (f"{name}@sha256:0x{digest[:62]}", False, exact),
            (f"{name}@sha256:{digest}0", False, exact),
            (f"{name}@sha256:{digest[:63]}", False, exact),
            (f"{name}@sha256:{digest}:latest", False, exact),
            (f"{name}@{digest}", False, "A digest begins with @sha256:"),
            (f"{name}@latest:{digest}", False, "A digest begins with @sha256:"),
        ]

    unseen = cases(f"team{random_digits()}/tool", secrets.token_hex(32))
    return expect(immovable, cases("team/browser", "a1" * 32) + unseen)
