"""Whether egress is closed, from the policies and from what the witness heard. No I/O."""

from typing import Literal, get_args

from harness.errors import SandboxError
from harness.sandbox.kubernetes.spec import APPLY, Role, labels
from harness.tunnel.frames import Json

_Direction = Literal["Egress", "Ingress"]


def check_policies(policies: list[Json]) -> None:
    """Policies add up, so one that allows anything undoes a deny-all."""
    for direction in get_args(_Direction):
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


def _applying(policies: list[Json], role: Role, direction: _Direction) -> list[Json]:
    return [
        policy
        for policy in policies
        if direction in policy["spec"]["policyTypes"]
        and _selects(policy["spec"].get("podSelector", {}), labels(role))
    ]


def _selects(selector: Json, pod_labels: dict[str, str]) -> bool:
    if not selector.get("matchLabels", {}).items() <= pod_labels.items():
        return False
    return all(_satisfies(term, pod_labels) for term in selector.get("matchExpressions", []))


def _satisfies(term: Json, pod_labels: dict[str, str]) -> bool:
    if term.get("values"):
        present = pod_labels.get(term["key"]) in term["values"]
    else:
        present = term["key"] in pod_labels
    return present if term["operator"] in ("In", "Exists") else not present


def judge(heard: str) -> None:
    """The sandbox sent the word "probe", and then the control sent "after"."""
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
