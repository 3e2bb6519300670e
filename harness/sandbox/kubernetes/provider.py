"""`KubernetesProvider`. docs/kubernetes.md says what it needs of a cluster."""

import asyncio
import dataclasses
import time
from collections.abc import Sequence
from typing import ClassVar

from harness import loop
from harness.errors import SandboxError
from harness.sandbox.declaration import Declaration, SandboxBudget
from harness.sandbox.kubernetes import egress, verdicts
from harness.sandbox.kubernetes.api import Cluster, NotFound
from harness.sandbox.kubernetes.lease import LEASE_SECONDS, Lease
from harness.sandbox.kubernetes.pod import Pod
from harness.sandbox.kubernetes.spec import Role, labels, pod_spec
from harness.sandbox.provider import Process

PROOF_SECONDS = 3600


class KubernetesProvider:
    cannot_enforce: ClassVar = {
        "pids": "A pod cannot ask for it; set podPidsLimit on each kubelet."
    }
    clean_up_seconds = 2 * LEASE_SECONDS

    def __init__(self, namespace: str, context: str | None) -> None:
        self._cluster = Cluster(namespace, context)
        self._lease: Lease | None = None
        self._leasing = asyncio.Lock()
        self._proof: asyncio.Task[str] | None = None
        self._proved_until = 0.0

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        if declaration.network:
            raise SandboxError("A pod is never given a network. Declare network=False.")
        if time.time() > self._proved_until:
            if self._proof is None or self._proof.done():
                self._proof = loop.spawn(self.prove_no_egress(declaration))
            await asyncio.shield(self._proof)
        return await self._start_pod(declaration, "sandbox", command)

    async def exists(self, identity: str) -> bool:
        try:
            return bool(await loop.blocking(self._cluster.call, "GET", f"pods/{identity}"))
        except NotFound:
            return False

    async def prove_no_egress(self, declaration: Declaration) -> str:
        self._proved_until = 0
        policies = await loop.blocking(self._cluster.call, "GET", "networkpolicies")
        verdicts.check_policies(policies["items"])
        budget = SandboxBudget(memory_bytes=128 << 20, scratch_bytes=1 << 20)
        small = dataclasses.replace(declaration, budget=budget, timeout_seconds=60)
        await egress.prove_closed(lambda role: self._start_pod(small, role))
        self._proved_until = time.time() + PROOF_SECONDS
        return "a control pod reached our witness by TCP and UDP, and a sandbox did not"

    async def _start_pod(
        self, declaration: Declaration, role: Role, command: Sequence[str] = ()
    ) -> Pod:
        async with self._leasing:
            if self._lease is None or self._lease.seconds_left() < LEASE_SECONDS / 3:
                self._lease = await Lease.take(self._cluster, declaration)
            lease = self._lease
        metadata = {"generateName": f"{role}-", "labels": labels(role)}
        manifest = {
            "metadata": metadata | {"ownerReferences": [lease.reference]},
            "spec": pod_spec(declaration),
        }
        pod = Pod(self._cluster, await loop.blocking(self._cluster.call, "POST", "pods", manifest))
        lease.pods.add(pod)
        try:
            await pod.running()
            if command:
                await pod.run(command)
        except BaseException:
            await pod.kill()
            raise
        return pod
