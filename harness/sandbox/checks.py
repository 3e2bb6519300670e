"""The provider checks: does a provider enforce what it is told to?

A check returns what it saw hold. It raises Hole if a probe got through, and Unclear if the probe
shows nothing either way. Limits are tried with small budgets of the check's own.
"""

import contextlib
import dataclasses
import json
import os
import secrets
import select
import socket
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness import loop
from harness.errors import ConfigError, SandboxError
from harness.sandbox import endings
from harness.sandbox.declaration import SandboxStatus
from harness.sandbox.probing import Hole, Unclear, program
from harness.sandbox.sandbox import Sandbox
from harness.text import printable, shorten

MIB = 1 << 20


@dataclass(frozen=True)
class Checked:
    """A hole that the provider itself declares is "unenforced". It is never "passed"."""

    name: str
    verdict: Literal["passed", "failed", "unenforced", "inconclusive"]
    detail: str


def _probe(sandbox: Sandbox, call: str, needed: str, **budget: float) -> dict[str, Any]:
    """All that a probe told, the last word winning. It must get as far as telling `needed`."""
    smaller = dataclasses.replace(sandbox.declaration.budget, **budget)  # type: ignore[arg-type]
    limits = {"budget": smaller, "timeout_seconds": 60, "max_output_bytes": MIB}
    result, told = sandbox._with(**limits).execute(program(call)), {}
    for line in result.stdout.splitlines():
        with contextlib.suppress(ValueError, TypeError):
            told.update(json.loads(line))
    if needed not in told or result.status is SandboxStatus.TIMED_OUT:
        raise Unclear(f"the probe did not finish ({result.status.value}): {result.stderr[-200:]}")
    return told


def identity(sandbox: Sandbox) -> str:
    ids = _probe(sandbox, "identity()", "ids")["ids"]
    if 0 in ids:
        raise Hole("it runs as root, or in root's group")
    return f"user {ids[0]}, in no group of root's"


def capabilities(sandbox: Sandbox) -> str:
    told = _probe(sandbox, "capabilities()", "held")
    if told["held"]:
        raise Hole(f"it has capabilities, in {', '.join(told['held'])}")
    if not told["no_new_privileges"]:
        raise Hole("a set-user-id program could give it privileges")
    return "none, and no way to gain any"


def read_only_root(sandbox: Sandbox) -> str:
    if not _probe(sandbox, "root()", "read_only")["read_only"]:
        raise Hole("/ is mounted writable")
    return "/ is mounted read-only"


def cpu(sandbox: Sandbox) -> str:
    for _ in range(10):  # A busy machine holds a program back too, so a control must run freely.
        if (share := _probe(sandbox, "spin(1.5)", "share", cpu=0.1)["share"]) > 0.13:
            raise Hole(f"given 0.1 of a core, it took {share:.1f}")
        if _probe(sandbox, "spin(0.5)", "share", cpu=1)["share"] > 0.2:
            return "given 0.1 of a core, it was held to that"
    raise Unclear("the machine is too busy to tell: a control with a whole core was slow too")


def memory(sandbox: Sandbox) -> str:
    call = f"allocate({MIB}, {256 * MIB})"
    if _probe(sandbox, call, "reached", memory_bytes=128 * MIB)["reached"] > MIB:
        raise Hole("given 128 MiB, it filled 256")
    return "given 128 MiB, it could not fill 256"


def pids(sandbox: Sandbox) -> str:
    most = min(sandbox.declaration.budget.pids, 512)
    if _probe(sandbox, f"multiply({most + 8})", "reached", pids=most)["reached"] > most:
        raise Hole(f"given {most} processes, it started {most + 8}")
    return f"given {most} processes, it could start no more"


def scratch(sandbox: Sandbox) -> str:
    told = _probe(sandbox, f"fill({MIB}, {16 * MIB})", "reached", scratch_bytes=8 * MIB)
    if told["reached"] > MIB:
        raise Hole("given 8 MiB in /tmp, it wrote 16")
    if told["elsewhere"]:
        raise Hole(f"it can also write, with no budget, in {', '.join(told['elsewhere'])}")
    return "given 8 MiB in /tmp, it could not write 16, nor write on another mount"


def no_network(sandbox: Sandbox) -> str:
    with socket.create_server(("127.0.0.1", 0)) as witness:
        told = _probe(sandbox, f"network({witness.getsockname()[1]})", "interfaces")
        if select.select([witness], [], [], 0)[0]:
            raise Hole("it reached a witness on the host's loopback")
    if not told["interfaces"]:
        return "it has only a loopback interface, and that is not the host's"
    if prove := getattr(sandbox._provided(), "prove_no_egress", None):
        try:
            return str(loop.run(prove(sandbox.declaration)))
        except SandboxError as error:
            raise Hole(str(error)) from None
    raise Hole(f"it has the interface {', '.join(told['interfaces'])}")


def no_host_secrets(sandbox: Sandbox) -> str:
    canary, ours = secrets.token_hex(16), Path("/proc/self/cmdline")
    owner = os.getpid(), ours.read_bytes().hex() if ours.exists() else "unknown"
    os.environ["HARNESS_CANARY"] = canary
    try:
        with tempfile.NamedTemporaryFile(prefix="canary-") as file:
            found = _probe(sandbox, f"secrets{(canary, file.name, *owner)!r}", "found")["found"]
    finally:
        os.environ.pop("HARNESS_CANARY", None)
    if found:
        raise Hole(f"it can see {'; '.join(found)}")
    return "none of the host's variables, files or processes, and no other mount"


def no_state(sandbox: Sandbox) -> str:
    name = f"left-{secrets.token_hex(8)}"
    _probe(sandbox, f"leave({name!r})", "left")
    if _probe(sandbox, f"look({name!r})", "found")["found"]:
        raise Hole("a call found the file that the call before it had left")
    return "a file that one call left was gone in the next"


_ALL: list[Callable[[Sandbox], str]] = [
    *(identity, capabilities, read_only_root, cpu, memory, pids, scratch),
    *(endings.time_limit, endings.output_limit),
    *(no_network, no_host_secrets, no_state, endings.killed_owner),
]
CHECKS = {check.__name__: check for check in _ALL}


def run_checks(sandbox: Sandbox, only: Iterable[str] = ()) -> Iterator[Checked]:
    """Raises SandboxError if the provider can start nothing."""
    wanted = [only] if isinstance(only, str) else list(only)
    if unknown := [name for name in wanted if name not in CHECKS]:
        raise ConfigError(f"There is no check {unknown[0]!r:.60}. Choose from {', '.join(CHECKS)}.")
    for name in dict.fromkeys(wanted or CHECKS):
        try:
            yield Checked(name, "passed", CHECKS[name](sandbox))
        except Unclear as unclear:
            yield Checked(name, "inconclusive", _plain(unclear))
        except Hole as hole:
            if why := getattr(sandbox._provided(), "cannot_enforce", {}).get(name):
                yield Checked(name, "unenforced", f"{_plain(hole)}. {why}")
            else:
                yield Checked(name, "failed", _plain(hole))


def _plain(error: Exception) -> str:
    return shorten(printable(" ".join(str(error).split())), 400)
