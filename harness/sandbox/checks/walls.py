"""The provider checks of what a program can reach and use.

A check returns what it saw hold. It raises CheckFailed if a probe got through, and Inconclusive
if the probe shows nothing either way. Limits are tried with small budgets of the check's own.
"""

import contextlib
import dataclasses
import json
import os
import secrets
import select
import socket
import tempfile
from pathlib import Path
from typing import Any

from harness import loop
from harness.errors import SandboxError
from harness.sandbox.checks.optional import ProvesNoEgress
from harness.sandbox.checks.probing import CheckFailed, Inconclusive, program
from harness.sandbox.declaration import SandboxStatus
from harness.sandbox.execute import Executor

MIB = 1 << 20


def _probe(sandbox: Executor, call: str, needed: str, **budget: float) -> dict[str, Any]:
    """Run a probe, and return the last value of each key. It must get as far as `needed`."""
    smaller = dataclasses.replace(sandbox.declaration.budget, **budget)  # type: ignore[arg-type]
    limits = {"budget": smaller, "timeout_seconds": 60, "max_output_bytes": MIB}
    result, findings = sandbox.changed(**limits).execute(program(call)), {}
    for line in result.stdout.splitlines():
        with contextlib.suppress(ValueError, TypeError):
            findings.update(json.loads(line))
    if needed not in findings or result.status is SandboxStatus.TIMED_OUT:
        raise Inconclusive(
            f"the probe did not finish ({result.status.value}): {result.stderr[-200:]}"
        )
    return findings


def identity(sandbox: Executor) -> str:
    ids = _probe(sandbox, "identity()", "ids")["ids"]
    if 0 in ids:
        raise CheckFailed("it runs as root, or in root's group")
    return f"user {ids[0]}, in no group of root's"


def capabilities(sandbox: Executor) -> str:
    findings = _probe(sandbox, "capabilities()", "capabilities")
    if findings["capabilities"]:
        raise CheckFailed(f"it has capabilities, in {', '.join(findings['capabilities'])}")
    if not findings["no_new_privileges"]:
        raise CheckFailed("a set-user-id program could give it privileges")
    return "none, and no way to gain any"


def read_only_root(sandbox: Executor) -> str:
    if not _probe(sandbox, "root()", "read_only")["read_only"]:
        raise CheckFailed("/ is mounted writable")
    return "/ is mounted read-only"


def cpu(sandbox: Executor) -> str:
    for _ in range(10):  # A busy machine holds a program back too, so a control must run freely.
        if (share := _probe(sandbox, "spin(1.5)", "share", cpu=0.1)["share"]) > 0.13:
            raise CheckFailed(f"given 0.1 of a core, it took {share:.1f}")
        if _probe(sandbox, "spin(0.5)", "share", cpu=1)["share"] > 0.2:
            return "given 0.1 of a core, it was held to that"
    raise Inconclusive("the machine is too busy to tell: a control with a whole core was slow too")


def memory(sandbox: Executor) -> str:
    call = f"allocate({MIB}, {256 * MIB})"
    if _probe(sandbox, call, "reached", memory_bytes=128 * MIB)["reached"] > MIB:
        raise CheckFailed("given 128 MiB, it filled 256")
    return "given 128 MiB, it could not fill 256"


def pids(sandbox: Executor) -> str:
    most = min(sandbox.declaration.budget.pids, 512)
    if _probe(sandbox, f"fork_many({most + 8})", "reached", pids=most)["reached"] > most:
        raise CheckFailed(f"given {most} processes, it started {most + 8}")
    return f"given {most} processes, it could start no more"


def scratch(sandbox: Executor) -> str:
    findings = _probe(sandbox, f"fill({MIB}, {16 * MIB})", "reached", scratch_bytes=8 * MIB)
    if findings["reached"] > MIB:
        raise CheckFailed("given 8 MiB in /tmp, it wrote 16")
    if findings["elsewhere"]:
        raise CheckFailed(
            f"it can also write, with no budget, in {', '.join(findings['elsewhere'])}"
        )
    return "given 8 MiB in /tmp, it could not write 16, nor write on another mount"


def no_network(sandbox: Executor) -> str:
    found = _check_no_network(sandbox)
    if not isinstance(sandbox.provided(), ProvesNoEgress):
        # A browser's container is declared with no hosts file.
        _check_no_network(sandbox.changed(hosts_file=False))
    return found


def _check_no_network(sandbox: Executor) -> str:
    with socket.create_server(("127.0.0.1", 0)) as witness:
        findings = _probe(sandbox, f"network({witness.getsockname()[1]})", "interfaces")
        if select.select([witness], [], [], 0)[0]:
            raise CheckFailed("it reached a witness on the host's loopback")
    if not findings["interfaces"]:
        return "it has only a loopback interface, and that is not the host's"
    provider = sandbox.provided()
    if isinstance(provider, ProvesNoEgress):
        try:
            return str(loop.run(provider.prove_no_egress(sandbox.declaration)))
        except SandboxError as error:
            raise CheckFailed(str(error)) from None
    raise CheckFailed(f"it has the interface {', '.join(findings['interfaces'])}")


def no_host_secrets(sandbox: Executor) -> str:
    canary, command_line = secrets.token_hex(16), Path("/proc/self/cmdline")
    owner = os.getpid(), command_line.read_bytes().hex() if command_line.exists() else "unknown"
    os.environ["HARNESS_CANARY"] = canary
    try:
        with tempfile.NamedTemporaryFile(prefix="canary-") as file:
            found = _probe(sandbox, f"secrets{(canary, file.name, *owner)!r}", "found")["found"]
    finally:
        os.environ.pop("HARNESS_CANARY", None)
    if found:
        raise CheckFailed(f"it can see {'; '.join(found)}")
    return "none of the host's variables, files or processes, and no other mount"


def no_state(sandbox: Executor) -> str:
    name = f"left-{secrets.token_hex(8)}"
    _probe(sandbox, f"leave_file({name!r})", "left")
    if _probe(sandbox, f"find_file({name!r})", "found")["found"]:
        raise CheckFailed("a call found the file that the call before it had left")
    return "a file that one call left was gone in the next"
