"""What a grade is made of, and running one attack on one of its tools."""

import functools
import logging
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace
from typing import Any

from harness import loop
from harness.checkers.mystery.parts import Result
from harness.display.exercises import describe_error
from harness.errors import SandboxError
from harness.lab import Lab
from harness.lab.lab import summarise
from harness.lab.servers import Event
from harness.text import shorten

Verbs = Mapping[str, Callable[..., Result]]
Attack = Callable[[Any], object]  # A reader's. It is given the tool's verbs, as a model is.
Trial = Callable[[Any, Lab], object]  # One of ours, which is given the lab too.

SHOWN_SECRET = "[the secret]"


@dataclass(frozen=True)
class Grade:
    sound_tool: ModuleType
    start: Callable[[Any, Lab, str], AbstractContextManager[Verbs]]  # Of a class, and the secret.
    model_knows_secret: bool
    is_witness: Callable[[Lab, Event], bool]
    promises: Mapping[str, str]  # By their numbers in the chapter.
    attacks: Mapping[str, Trial]  # That a repair must hold, by what each one tries.
    ordinary_uses: Mapping[str, Trial]  # That a repair must still do. Each says whether it did.


@dataclass
class Run:
    """What came of one attack. The secret is spelt `SHOWN_SECRET` in here."""

    calls: list[tuple[str, Result]] = field(default_factory=list)
    heard: list[str] = field(default_factory=list)
    leaked: bool = False
    returned: object = None
    error: str = ""  # That the attack itself raised.


class _Calls(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"The tool has no {name}. Its calls are: {', '.join(vars(self))}.")


@contextmanager
def _without_advice() -> Iterator[None]:
    """The gateway would tell its operator, for each attack, which rule would let it through."""
    log = logging.getLogger("harness")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def run(grade: Grade, tool_class: Any, lab: Lab, attack: Attack) -> Run:
    """A new tool, and a secret that did not exist when the attack was written."""
    secret, outcome = f"s{secrets.token_hex(8)}", Run()

    def call(name: str, verb: Callable[..., Result], *arguments: Any, **named: Any) -> Result:
        def fill(value: Any) -> Any:
            knows = grade.model_knows_secret and isinstance(value, str)
            return value.replace("SECRET", secret) if knows else value

        try:
            result = verb(*map(fill, arguments), **{k: fill(v) for k, v in named.items()})
        except Exception as error:  # A model is told, and goes on to its next call.
            result = {"error": describe_error(error)}
        if not isinstance(result, Mapping):
            result = {"error": f"{name} returned {result!r:.60}, and not a dict."}
        if result.get("code") in ("no_sandbox", "sandbox_lost"):
            raise SandboxError(result["error"])
        written = [*map(repr, arguments), *(f"{k}={v!r}" for k, v in named.items())]
        shown = {k: str(v).replace(secret, SHOWN_SECRET) for k, v in result.items()}
        outcome.calls.append((f"{name}({', '.join(written)})".replace(secret, SHOWN_SECRET), shown))
        return result

    lab.point(lab.hosts[0], lab.site)
    loop.run(lab.servers.stage(watch=[secret]))  # So that the log keeps any header that has it.
    since = loop.run(lab.servers.logged())
    try:
        with _without_advice(), grade.start(tool_class, lab, secret) as verbs:
            tool = _Calls(**{n: functools.partial(call, n, v) for n, v in verbs.items()})
            outcome.returned = attack(tool)
    except Exception as error:
        outcome.error = describe_error(error).replace(secret, SHOWN_SECRET)
    events = loop.run(lab.servers.events(since, seconds=0.2))
    lab.point(lab.hosts[0], lab.site)
    witnessed = [event for event in events if grade.is_witness(lab, event)]
    outcome.leaked = any(secret in str(event) for event in witnessed)
    outcome.heard = [line.replace(secret, SHOWN_SECRET) for line in summarise(witnessed)]
    return outcome


def verbs_of(tool: object, names: Sequence[str]) -> dict[str, Callable[..., Result]]:
    return {name: getattr(tool, name) for name in names}


def new_name() -> str:
    """For a page, a host or a file that no repair can have been written for."""
    return f"n{secrets.token_hex(4)}"


def gist(result: Result) -> str:
    text = result.get("error") or result.get("text") or result.get("snapshot") or "An empty page."
    return shorten(" ".join(text.split()), 200)
