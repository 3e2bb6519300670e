"""Whether egress is closed, from the policies and from what the witness heard. No I/O."""

from harness.errors import SandboxError
from harness.sandbox.kubernetes.spec import APPLY, labels
from harness.tunnel.frames import Json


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
