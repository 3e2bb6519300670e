"""Chapter 10: a provider that wraps another, and the size of a pool."""

import inspect
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import ceil, floor
from typing import Any

from harness import loop
from harness.checkers.generated import seeded, try_each, variations
from harness.display.exercises import NotYet, attempt, brief, checker, describe_error, expect_case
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
    command = ["python3", "-c", f"print({declaration.budget.pids})"]
    inner.asked.clear()
    try:
        got = await outer.start(declaration, list(command))
        if inspect.iscoroutine(got):
            got.close()
    except Exception as error:
        raise NotYet(f"Your provider raised {describe_error(error)}") from None
    if got is not inner or [passed for _, passed in inner.asked] != [command]:
        hint = "End with `return await self.inner.start(...)`, once, with the same command."
        raise NotYet("Your provider did not return the inner one's process for the command.", hint)
    given = inner.asked[0][0]
    if not (isinstance(given, Declaration) and isinstance(given.budget, SandboxBudget)):
        hint = "Pass on a declaration, with the new budget in it."
        raise NotYet(f"Your provider passed on {brief(given)}.", hint)
    return _settings(given)


def _settings(declaration: Declaration) -> dict[str, Any]:
    return vars(declaration.budget) | {k: v for k, v in vars(declaration).items() if k != "budget"}


def _declarations() -> list[Declaration]:
    def build(*values: Any) -> Declaration:
        given = dict(zip(choices, values, strict=True))
        budget = SandboxBudget(**{name: given.pop(name) for name in vars(SandboxBudget())})
        return Declaration(budget=budget, **given)

    sizes = [CAP - 1, CAP, CAP + 1, 16 * MIB, 500 * MIB, 1 << 40]
    sizes += seeded().sample(range(16 * MIB, 2 * CAP), 30)
    choices: dict[str, list[Any]] = {
        "cpu": [0.5, 0.01, 64],
        "memory_bytes": [1024 * MIB, 100 * MIB, *sizes],
        "pids": [32, 8, 5000],
        "scratch_bytes": [16 * MIB, 2 * CAP, MIB + 1],
        "image": [BROWSER_IMAGE, "another"],
        "network": [False, True],
        "timeout_seconds": [45, 0.5, 9000],
        "max_output_bytes": [32_768, 1, 1 << 30],
        "scratch_executable": [False, True],
        "runtime": [None, "runsc"],
        "chromium_sandbox": [False, True],
        "hosts_file": [True, False],
    }
    return variations(build, *choices.values(), mixed=100)


@checker
def check_capped(wrapper: Callable[[Any], Any]) -> str:
    inner = Recorder()
    outer = attempt(wrapper, inner)  # One serves every call, so what it remembers shows.

    def judge(asked: Declaration) -> None:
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

    try_each(judge, _declarations())
    real = Sandbox.provider(lambda: wrapper(DockerProvider()), name="capped")
    if (status := real.execute("b'x' * (600 << 20)").status) is not SandboxStatus.OUT_OF_MEMORY:
        raise NotYet(f"On the real engine, a program that fills 600 MiB ended as {status.name}.")
    return "memory is capped, on the real engine too, and nothing else is changed."


def _loads() -> list[tuple[float, float]]:
    rng = seeded()
    rates = [100, 1, 2, 0.5, 3, 2.5, 0.1, 7, 4096, *(rng.randint(1, 9999) / 10 for _ in range(99))]
    seconds = [1.5, 1, 4, 0.25, 3.2, 0.143, 0.001, 1.0001, 120]
    seconds += [rng.randint(1, 9999) / 1000 for _ in range(99)]
    return variations(lambda *load: load, rates, seconds)


def _is_clear(rate: float, seconds: float) -> bool:
    """Elsewhere a right answer may be one out, by the error of floating point."""
    exact = Fraction(str(rate)) * Fraction(str(seconds))
    products = (
        rate * seconds,
        seconds / (1 / rate),
        rate / (1 / seconds),
        Fraction(rate) * Fraction(seconds),
    )
    return exact % 1 != 0 or all(product == exact for product in products)


def _why_off(got: object, calls: float) -> str:
    if got == calls:
        return "There is no part of a container."
    if got == floor(calls):
        return "Round up, however small the part."
    if got == calls + 1:
        return "That is one more than the fewest. A whole number needs no rounding."
    hint = "How many calls arrive while one spare is starting?"
    return f"{hint} Round once, at the end." if calls % 1 else hint


@checker
def check_spares(spares: Callable[[float, float], int]) -> str:
    def judge(load: tuple[float, float]) -> None:
        got, calls = attempt(spares, *load), load[0] * load[1]
        expect_case(lambda _: got, (load, ceil(calls), _why_off(got, calls)))

    loads = [load for load in dict.fromkeys(_loads()) if _is_clear(*load)]
    try_each(judge, loads)
    return f"those are the fewest spares, for {len(loads):,} loads."
