"""What a command's exit status means."""

from collections.abc import Mapping

OK = 0
FAILED = 1  # A page was refused, or a check found a fault.
BAD_CONFIG = 2
NO_SANDBOX = 3
INTERRUPTED = 130
BROKEN_PIPE = 141


def of_result(result: Mapping[str, object]) -> int:
    if result.get("code") == "no_sandbox":
        return NO_SANDBOX
    return FAILED if "error" in result else OK
