"""What makes pods go when their owner does, with no controller of ours in the cluster.

A pod whose program has ended stays listed for ever. So each belongs to a Job that runs nothing and
has a deadline, which the owner keeps extending. Once it passes, the cluster deletes them all.
"""

import asyncio
import contextlib
import math
import time
from typing import Self

from harness import loop
from harness.errors import SandboxError
from harness.sandbox.declaration import Declaration
from harness.sandbox.kubernetes.api import Cluster
from harness.sandbox.kubernetes.pod import Pod
from harness.sandbox.kubernetes.spec import labels, pod_spec
from harness.tunnel.frames import Json

LEASE_SECONDS = 30


class Lease:
    def __init__(self, cluster: Cluster, job: Json, created: float) -> None:
        self._cluster, self._created, self._expires = cluster, created, created + LEASE_SECONDS
        name, uid = job["metadata"]["name"], job["metadata"]["uid"]
        self.reference = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
        self.pods: set[Pod] = set()
        loop.spawn(self._renew())

    @classmethod
    async def take(cls, cluster: Cluster, declaration: Declaration) -> Self:
        spec = {
            "parallelism": 0,
            "activeDeadlineSeconds": LEASE_SECONDS,
            "ttlSecondsAfterFinished": 0,
            "template": {"spec": pod_spec(declaration)},
        }
        job = {"metadata": {"generateName": "lease-", "labels": labels("lease")}, "spec": spec}
        created = time.time()  # The wall clock, which runs on while a laptop sleeps.
        return cls(cluster, await loop.blocking(cluster.call, "POST", "jobs", job), created)

    def seconds_left(self) -> float:
        return self._expires - time.time()

    async def _renew(self) -> None:
        while self.seconds_left() > 0:
            await asyncio.sleep(1)
            self.pods = {pod for pod in self.pods if pod.in_use}
            if self.pods and 0 < self.seconds_left() < LEASE_SECONDS * 2 / 3:
                expires, path = time.time() + LEASE_SECONDS, f"jobs/{self.reference['name']}"
                patch = {"spec": {"activeDeadlineSeconds": math.ceil(expires - self._created)}}
                with contextlib.suppress(SandboxError):
                    await loop.blocking(self._cluster.call, "PATCH", path, patch)
                    self._expires = expires
