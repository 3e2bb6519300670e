"""Every provider check by its name, and the verdict that each comes to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from harness.errors import ConfigError
from harness.sandbox.checks import lifetime, walls
from harness.sandbox.checks.optional import DeclaresGaps
from harness.sandbox.checks.probing import CheckFailed, Inconclusive
from harness.sandbox.execute import Executor
from harness.text import printable, shorten


@dataclass(frozen=True)
class CheckResult:
    """A hole that the provider itself declares is "unenforced". It is never "passed"."""

    name: str
    verdict: Literal["passed", "failed", "unenforced", "inconclusive"]
    detail: str


_ALL: list[Callable[[Executor], str]] = [
    walls.identity,
    walls.capabilities,
    walls.read_only_root,
    walls.cpu,
    walls.memory,
    walls.pids,
    walls.scratch,
    lifetime.time_limit,
    lifetime.output_limit,
    walls.no_network,
    walls.no_host_secrets,
    walls.no_state,
    lifetime.killed_owner,
]
CHECKS = {check.__name__: check for check in _ALL}


def run_checks(sandbox: Executor, only: Iterable[str] = ()) -> Iterator[CheckResult]:
    """Raises SandboxError if the provider can start nothing."""
    wanted = [only] if isinstance(only, str) else list(only)
    if unknown := [name for name in wanted if name not in CHECKS]:
        raise ConfigError(f"There is no check {unknown[0]!r:.60}. Choose from {', '.join(CHECKS)}.")
    for name in dict.fromkeys(wanted or CHECKS):
        try:
            yield CheckResult(name, "passed", CHECKS[name](sandbox))
        except Inconclusive as error:
            yield CheckResult(name, "inconclusive", _one_line(error))
        except CheckFailed as error:
            provider = sandbox.provided()
            if isinstance(provider, DeclaresGaps) and (why := provider.cannot_enforce.get(name)):
                yield CheckResult(name, "unenforced", f"{_one_line(error)}. {why}")
            else:
                yield CheckResult(name, "failed", _one_line(error))


def _one_line(error: Exception) -> str:
    return shorten(printable(" ".join(str(error).split())), 400)
