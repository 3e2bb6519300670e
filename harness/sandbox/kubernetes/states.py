"""What a pod's state means, in words that name the remedy. No I/O."""

import re

from harness.resources import SECCOMP
from harness.sandbox.kubernetes.spec import SECCOMP_ON_NODE, START_SECONDS
from harness.text import printable
from harness.tunnel.frames import Json

_STILL_STARTING = (None, "ContainerCreating", "PodInitializing")
_NO_RUNTIME = re.compile("no runtime for|find runtime handler")  # From containerd, and from CRI-O.


def _container(pod: Json, state: str) -> Json:
    containers = pod.get("status", {}).get("containerStatuses") or [{}]
    return dict(containers[0].get("state", {}).get(state, {}))


def _describe(part: Json) -> str:
    return printable(f"{part.get('reason', '')}: {part.get('message', '')}".strip(": "))[:500]


def _condition(pod: Json, kind: str, status: str) -> Json:
    found = pod.get("status", {}).get("conditions", [])
    return next((c for c in found if (c["type"], c["status"]) == (kind, status)), {})


def ended(pod: Json) -> bool:
    return bool(_container(pod, "terminated")) or pod["status"].get("phase") == "Failed"


def out_of_memory(pod: Json) -> bool:
    return _container(pod, "terminated").get("reason") == "OOMKilled"


def settled(pod: Json) -> bool:
    """It runs, or it never will."""
    return bool(_container(pod, "running") or why_not_running(pod))


def why_not_running(pod: Json) -> str:
    image, waiting = pod["spec"]["containers"][0]["image"], _container(pod, "waiting")
    if "Image" in waiting.get("reason", ""):
        return (
            f"The cluster has no image {image} ({_describe(waiting)}). Push it to a registry and "
            "set `image` to its full name, the registry's host included, or load it on each node."
        )
    if "seccomp" in waiting.get("message", ""):
        return (
            f"The node lacks the seccomp profile for Chromium's sandbox ({_describe(waiting)}). "
            f"Copy {SECCOMP} to the kubelet's seccomp/{SECCOMP_ON_NODE}."
        )
    if waiting.get("reason") not in _STILL_STARTING or ended(pod):
        detail = _describe(waiting or _container(pod, "terminated") or pod["status"])
        return f"The pod did not start ({detail}). Check the budget, and that {image} has python3."
    return ""


def lacks_runtime(failures: list[Json]) -> Json:
    """The kubelet tries again after any failure to make a pod, but this one cannot pass."""
    return next((one for one in failures if _NO_RUNTIME.search(one.get("message", ""))), {})


def why_pending(pod: Json, failures: list[Json]) -> str:
    if failure := lacks_runtime(failures):
        return f"The node could not make the pod ({_describe(failure)}). Check `runtime`."
    if failures:
        return (
            f"The node could not make the pod in {START_SECONDS} s ({_describe(failures[-1])}). "
            "Check the node, and its network plugin."
        )
    detail = _describe(_condition(pod, "PodScheduled", "False") or _container(pod, "waiting"))
    return f"The pod did not start in {START_SECONDS} s ({detail}). Add nodes, or lower the budget."


def why_disrupted(pod: Json) -> str:
    """Why the cluster is ending a pod that we have not asked it to."""
    status, name = pod.get("status", {}), pod["metadata"]["name"]
    if status.get("reason") == "Evicted" or _condition(pod, "DisruptionTarget", "True"):
        detail = _describe(_condition(pod, "DisruptionTarget", "True") or status)
        return f"The pod {name} was evicted ({detail}). Call again; if it recurs, check the node."
    if status.get("reason") == "DeadlineExceeded":
        return f"The pod {name} passed its deadline. Call again."
    if pod["metadata"].get("deletionTimestamp"):
        return f"The pod {name} was deleted by something else in the cluster. Call again."
    return ""
