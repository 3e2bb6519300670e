"""Chapter 10: a provider that wraps another, and the size of a pool."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

from harness import loop
from harness.display.exercises import Case, NotYet, brief, checker, expect, fresh, own_error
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


async def _passed_on(wrapper: Callable[[Any], Any], declaration: Declaration) -> dict[str, Any]:
    inner, command = Recorder(), ["python3", fresh()]
    try:
        got = await wrapper(inner).start(declaration, list(command))
        if inspect.iscoroutine(got):
            got.close()
        settings = [_settings(given) for given, passed in inner.asked if passed == command]
    except Exception as error:
        raise NotYet(f"Your provider raised {own_error(error)}") from None
    if got is not inner or len(inner.asked) != 1 or not settings:
        hint = "End with `return await self.inner.start(...)`, once, with the same command."
        raise NotYet("Your provider did not return the inner one's process for the command.", hint)
    return settings[0]


def _settings(declaration: Declaration) -> dict[str, Any]:
    return vars(declaration.budget) | {k: v for k, v in vars(declaration).items() if k != "budget"}


@checker
def check_capped(wrapper: Callable[[Any], Any]) -> str:
    n = 2 + int(fresh()) % 90
    tight = Declaration(BROWSER_IMAGE, budget=SandboxBudget(0.5, 1024 * MIB, 32, 16 * MIB))
    odd = SandboxBudget(n / 100, (100 + n) * MIB, 10 + n, n * MIB)
    unusual = Declaration(f"image{n}", True, n + 0.5, n, odd, True, "runsc", True, False)
    roomy = replace(tight, budget=SandboxBudget(n, CAP + n, 1000 + n, (1000 + n) * MIB))
    for asked in tight, unusual, roomy:
        wanted = _settings(asked) | {"memory_bytes": min(asked.budget.memory_bytes, CAP)}
        before, got = _settings(asked), loop.run(_passed_on(wrapper, asked))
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


@checker
def check_spares(spares: Callable[[float, float], int]) -> str:
    rate, seconds = 1 + int(fresh()) % 500, (1 + int(fresh()) % 40) / 4
    during = "How many calls arrive while one spare is starting?"
    cases: list[Case] = [
        ((100, 1.5), 150, during),
        ((0.1, 3), 1, "There is no part of a container."),
        ((2, 3.2), 7, "Round up, once, at the end."),
        ((2.5, 4), 10, "Round up, once, at the end."),
        ((3, 1), 3, "A whole number needs no rounding."),
        ((7, 0.145), 2, "Round up, however small the part."),
        ((rate, seconds), ceil(rate * seconds), during),
    ]
    return expect(lambda load: spares(*load), cases)
