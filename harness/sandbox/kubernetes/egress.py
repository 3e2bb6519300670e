"""Proof that a pod cannot call out. Many clusters accept a NetworkPolicy and enforce nothing.

The policies are read to see that they ask for the right thing. Then three pods show that they are
enforced: a control must reach a witness, and a pod labelled like any sandbox must not.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from harness.errors import SandboxError
from harness.resources import PACKAGE
from harness.sandbox.kubernetes.api import APPLY
from harness.sandbox.kubernetes.pod import Pod
from harness.sandbox.kubernetes.spec import labels
from harness.sandbox.provider import STDOUT
from harness.sandbox.tunnel import Json

PATIENCE_SECONDS = 15  # A new pod's rules may take a moment to arrive.
_PROGRAM = (PACKAGE / "guest" / "witness.py").read_text()


def read_policies(policies: list[Json]) -> None:
    """Policies add up, so one that allows anything undoes a deny-all."""
    for direction in ("Egress", "Ingress"):
        if not (applying := _applying(policies, "sandbox", direction)):
            raise SandboxError(f"No NetworkPolicy closes a sandbox's {direction}. {APPLY}")
        for policy in applying:
            if policy["spec"].get(direction.lower()):
                raise SandboxError(
                    f"The NetworkPolicy {policy['metadata']['name']} opens a sandbox's "
                    f"{direction}. Remove it, or give the sandboxes a namespace of their own."
                )
    # Otherwise the witness's own rules could be what stops the probe.
    if not any(
        not rule.get("ports") and (not rule.get("from") or {"podSelector": {}} in rule["from"])
        for policy in _applying(policies, "witness", "Ingress")
        for rule in policy["spec"].get("ingress", [])
    ):
        raise SandboxError(f"No NetworkPolicy opens the witness to every pod. {APPLY}")


def _applying(policies: list[Json], role: str, direction: str) -> list[Json]:
    def selects(selector: Json, has: dict[str, str]) -> bool:
        return selector.get("matchLabels", {}).items() <= has.items() and all(
            (has.get(term["key"]) in term["values"] if term.get("values") else term["key"] in has)
            == (term["operator"] in ("In", "Exists"))
            for term in selector.get("matchExpressions", [])
        )

    return [
        policy
        for policy in policies
        if direction in policy["spec"]["policyTypes"]
        and selects(policy["spec"].get("podSelector", {}), labels(role))
    ]


async def try_the_door(start: Callable[[str], Awaitable[Pod]]) -> None:
    """`start` gives a running pod with that role."""
    started = await asyncio.gather(
        *map(start, ("witness", "control", "sandbox")), return_exceptions=True
    )
    pods = [pod for pod in started if isinstance(pod, Pod)]
    try:
        for failure in started:
            if isinstance(failure, BaseException):
                raise failure
        heard = await _listen(*pods)
    finally:
        await asyncio.gather(*(pod.kill() for pod in pods))
    if ways := [way.upper() for way in ("tcp", "udp") if f"{way} probe" in heard]:
        raise SandboxError(
            f"This cluster does not enforce NetworkPolicy: a sandbox reached our witness by "
            f"{' and '.join(ways)}, so a page could go around the gateway. Install a network "
            "plugin that enforces it, such as Calico or Cilium."
        )
    if "tcp after" not in heard or "udp after" not in heard:
        raise SandboxError(
            "Egress could not be proved closed: the control pod did not reach the witness, so "
            f"the sandbox's silence shows nothing. {APPLY}"
        )


async def _listen(witness: Pod, control: Pod, probe: Pod) -> str:
    """All that the witness heard. The control goes before and after the probe."""
    address, heard = witness.state["status"]["podIP"], ""
    for pod, call in ((witness, "listen"), (control, "knock"), (probe, "knock")):
        await pod.run(["python3", "-c", f"{_PROGRAM}\n{call}({address!r})"])

    async def said(pod: Pod) -> str:
        stream, data = await pod.read()
        if stream != STDOUT or not data:
            raise EOFError
        return data.decode(errors="replace")

    async def knock(pod: Pod, word: str) -> None:
        await pod.write(f"{word}\n".encode())
        while "\n" not in await said(pod):
            pass

    async def until_heard(word: str) -> None:
        nonlocal heard
        while f"tcp {word}" not in heard or f"udp {word}" not in heard:
            await knock(control, word)
            with contextlib.suppress(TimeoutError):
                while True:
                    heard += await asyncio.wait_for(said(witness), 0.2)

    with contextlib.suppress(OSError, EOFError):  # A timeout too. Then "after" was never heard.
        async with asyncio.timeout(PATIENCE_SECONDS):
            await until_heard("before")
        async with asyncio.timeout(PATIENCE_SECONDS):
            await knock(probe, "probe")
            await until_heard("after")
    return heard
