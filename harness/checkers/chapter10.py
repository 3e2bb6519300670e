"""Chapter 10: a provider that wraps another, and the size of a pool."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, floor
from typing import Any

from harness import loop
from harness.display.exercises import (
    NotYet,
    attempt,
    brief,
    checker,
    describe_error,
    expect,
    random_digits,
)
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import Declaration, SandboxBudget, SandboxStatus
from harness.sandbox.docker import DockerProvider
from harness.sandbox.sandbox import Sandbox

MIB = 1 << 20
CAP = 512 * MIB


class Recorder:
    """A provider that starts nothing, and notes what it was asked for."""

    def __init__(self) -> None:
        self.asked: list[tuple[Declaration, list[str]]] = []

    async def start(self, declaration: Declaration, command: Sequence[str]) -> object:
        self.asked.append((declaration, list(command)))
        return self


async def _settings_passed_on(
    outer: Any, inner: Recorder, declaration: Declaration
) -> dict[str, Any]:
    command = ["python3", random_digits()]
    inner.asked.clear()
    try:
        got = await outer.start(declaration, list(command))
        if inspect.iscoroutine(got):
            got.close()
        settings = [_settings(given) for given, passed in inner.asked if passed == command]
    except Exception as error:
        raise NotYet(f"Your provider raised {describe_error(error)}") from None
    if got is not inner or len(inner.asked) != 1 or not settings:
        hint = "End with `return await self.inner.start(...)`, once, with the same command."
        raise NotYet("Your provider did not return the inner one's process for the command.", hint)
    return settings[0]


def _settings(declaration: Declaration) -> dict[str, Any]:
    return vars(declaration.budget) | {k: v for k, v in vars(declaration).items() if k != "budget"}


@checker
def check_capped(wrapper: Callable[[Any], Any]) -> str:
    n = 2 + int(random_digits()) % 90
    tight = Declaration(BROWSER_IMAGE, budget=SandboxBudget(0.5, 1024 * MIB, 32, 16 * MIB))
    odd = SandboxBudget(n / 100, (100 + n) * MIB + n, 10 + n, n * MIB)
    unusual = Declaration(f"image{n}", True, n + 0.5, n, odd, True, "runsc", True, False)
    roomy = SandboxBudget(n, CAP + n, 1000 + n, (1000 + n) * MIB)
    budgets = odd, roomy, replace(odd, memory_bytes=CAP)
    # One provider serves every call, and an answer may treat each side of the cap differently.
    inner = Recorder()
    outer = attempt(wrapper, inner)
    for asked in tight, *(replace(d, budget=b) for b in budgets for d in (unusual, tight)):
        wanted = _settings(asked) | {"memory_bytes": min(asked.budget.memory_bytes, CAP)}
        before, got = _settings(asked), loop.run(_settings_passed_on(outer, inner, asked))
        if _settings(asked) != before:
            hint = "The caller goes on using it. Make a changed copy with `replace`."
            raise NotYet("Your provider changed the caller's own declaration.", hint)
        if wrong := [name for name in wanted if got[name] != wanted[name]]:
            changes = (f"{k}={brief(before[k])}, and passed on {brief(got[k])}" for k in wrong)
            hint = "Start from what was declared, and replace one field of its budget."
            if wrong == ["memory_bytes"]:
                hint = f"Pass on what was asked for or the cap, {CAP}, whichever is less."
            raise NotYet(f"Your provider was asked for {'; for '.join(changes)}.", hint)
    real = Sandbox.provider(lambda: wrapper(DockerProvider()), name="capped")
    if (status := real.execute("b'x' * (600 << 20)").status) is not SandboxStatus.OUT_OF_MEMORY:
        raise NotYet(f"On the real engine, a program that fills 600 MiB ended as {status.name}.")
    return "memory is capped, on the real engine too, and nothing else is changed."


def _check_count(got: Any, rate: float, seconds: float) -> None:
    """The hint follows from how far off the answer is."""
    calls, hint = rate * seconds, "How many calls arrive while one spare is starting?"
    if got == calls:
        hint = "There is no part of a container."
    elif got == floor(calls):
        hint = "Round up, however small the part."
    elif got == calls + 1:
        hint = "That is one more than the fewest. A whole number needs no rounding."
    elif calls % 1:
        hint += " Round once, at the end."
    expect(lambda _: got, [((rate, seconds), ceil(calls), hint)])


@checker
def check_spares(spares: Callable[[float, float], int]) -> str:
    unknown = 1 + int(random_digits()) % 500, (1 + int(random_digits()) % 40) / 4
    loads = [(100, 1.5), (0.1, 3), (2, 3.2), (2.5, 4), (3, 1), (7, 0.143), unknown]
    for rate, seconds in loads:
        _check_count(attempt(spares, rate, seconds), rate, seconds)
    return f"{len(loads)} of {len(loads)} cases."
