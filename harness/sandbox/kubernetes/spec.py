"""Everything that a pod is given. It meets the restricted Pod Security profile."""

import math
import re
from typing import Literal

from harness.resources import MANIFESTS, PACKAGE
from harness.sandbox.declaration import Declaration
from harness.sandbox.provider import GRACE_SECONDS
from harness.tunnel.frames import Json

# The witness and the control are for the proof of no egress. A lease is a Job that runs no pod.
Role = Literal["sandbox", "witness", "control", "lease"]
APPLY = f"Apply {MANIFESTS}, and use its service account: see docs/kubernetes.md."
START_SECONDS = 120  # To find a node and pull the image.
SECCOMP_ON_NODE = "browser-sandbox-lab.json"
_HOLD = (PACKAGE / "guest" / "pod" / "hold.py").read_text()


def labels(role: Role) -> dict[str, str]:
    return {"app.kubernetes.io/name": "browser-sandbox-lab", "browser-sandbox-lab/role": role}


def pod_spec(declaration: Declaration) -> Json:
    budget = declaration.budget
    # A bare name would be pulled from Docker Hub, where it may be a stranger's.
    names_registry = re.match(r"(localhost|[^/]*[.:][^/]*)/", declaration.image)
    seccomp = {"type": "RuntimeDefault"}
    if declaration.chromium_sandbox:
        seccomp = {"type": "Localhost", "localhostProfile": SECCOMP_ON_NODE}
    limits = {"cpu": f"{round(budget.cpu * 1000)}m", "memory": str(budget.memory_bytes)}
    container = {
        "name": "sandbox",
        "image": declaration.image,
        "imagePullPolicy": "IfNotPresent" if names_registry else "Never",
        "command": ["python3", "-I", "-S", "-c", _HOLD],
        "env": [{"name": "HOME", "value": "/tmp"}],
        "workingDir": "/tmp",
        # A warm pod is idle, so it reserves its memory but little CPU.
        "resources": {"limits": limits, "requests": limits | {"cpu": "10m"}},
        "securityContext": {
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "scratch", "mountPath": "/tmp"},
            {"name": "nothing", "mountPath": "/dev/shm", "readOnly": True},
        ],
        # This is a writable file on the node's disk, so it goes where our user cannot reach it.
        "terminationMessagePath": "/root/termination-log",
    }
    scratch = {"medium": "Memory", "sizeLimit": str(budget.scratch_bytes)}
    life = declaration.timeout_seconds + 2 * GRACE_SECONDS + START_SECONDS
    return {
        "containers": [container],
        "volumes": [{"name": "scratch", "emptyDir": scratch}, {"name": "nothing", "emptyDir": {}}],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "runAsGroup": 65534,
            "seccompProfile": seccomp,
        },
        "runtimeClassName": declaration.runtime,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "dnsPolicy": "None",  # The cluster's DNS would be a way out.
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
        "restartPolicy": "Never",
        "activeDeadlineSeconds": math.ceil(life),
        "terminationGracePeriodSeconds": 1,
    }
