"""The Kubernetes provider's decisions. tests/platforms/cluster has the provider on a real node."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
import yaml
from helpers import ROOT, Hello

from harness import SandboxError
from harness.guest.browser import launch
from harness.guest.task import driver
from harness.sandbox.declaration import Declaration
from harness.sandbox.kubernetes import api, states, verdicts
from harness.sandbox.kubernetes.spec import pod_spec

ROLE = "browser-sandbox-lab/role"


def shipped(*names):
    found = yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text())
    policies = [one for one in found if one["kind"] == "NetworkPolicy"]
    return [one for one in policies if not names or one["metadata"]["name"] in names]


def term(operator, *values):
    return {"matchExpressions": [{"key": ROLE, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "selects_a_sandbox"),
    [
        ({}, True),
        ({"matchLabels": {ROLE: "sandbox"}}, True),
        ({"matchLabels": {"app": "other"}}, False),
        (term("In", "sandbox"), True),
        (term("In", "control"), False),
        (term("NotIn", "control"), True),
        (term("NotIn", "sandbox"), False),
        (term("Exists"), True),
        (term("DoesNotExist"), False),
    ],
)
def test_a_policy_that_opens_anything_to_a_sandbox_is_refused(selector, selects_a_sandbox):
    spec = {
        "podSelector": selector,
        "policyTypes": ["Egress"],
        "egress": [{"ports": [{"port": 53}]}],
    }
    try:
        verdicts.check_policies([*shipped(), {"metadata": {"name": "dns"}, "spec": spec}])
        refusal = ""
    except SandboxError as error:
        refusal = str(error)
    assert ("dns opens a sandbox's Egress" in refusal) == bool(refusal) == selects_a_sandbox


def test_the_proof_needs_the_deny_all_and_a_witness_that_is_open_to_the_probe():
    with pytest.raises(SandboxError, match="closes a sandbox's Egress"):
        verdicts.check_policies(shipped("witness", "control"))
    (witness,) = shipped("witness")
    witness["spec"]["ingress"] = [{"from": [{"podSelector": {"matchLabels": {ROLE: "control"}}}]}]
    with pytest.raises(SandboxError, match="opens the witness"):
        verdicts.check_policies([*shipped("deny-all", "control"), witness])


@pytest.mark.parametrize(
    ("image", "pull"),
    [
        ("browser-sandbox-lab:1", "Never"),
        ("team/browser:1.61", "Never"),
        ("registry.test/team/browser:1", "IfNotPresent"),
        ("localhost:5000/browser", "IfNotPresent"),
    ],
)
def test_an_image_is_pulled_only_from_a_registry_that_it_names(image, pull):
    assert pod_spec(Declaration(image))["containers"][0]["imagePullPolicy"] == pull


def test_only_a_silent_sandbox_beside_a_control_that_fired_is_proof():
    control = "tcp before\nudp before\ntcp after\nudp after\n"
    verdicts.judge(control)
    with pytest.raises(SandboxError, match="by UDP"):
        verdicts.judge(control + "udp probe\n")
    with pytest.raises(SandboxError, match="could not be proved"):
        verdicts.judge(control.replace("udp after", ""))


def test_the_clusters_words_stay_text():
    status = {"reason": "Evicted", "message": "low on \x1b[2Jmemory"}
    why = states.why_disrupted({"metadata": {"name": "a"}, "status": status})
    assert "was evicted" in why and "memory" in why and "\x1b" not in why


@pytest.mark.parametrize(("status", "refusals", "asked"), [(409, 3, 4), (409, 99, 7), (403, 3, 1)])
def test_only_a_lost_race_is_tried_again(serve, tmp_path, monkeypatch, status, refusals, asked):
    requests = []

    class Server(Hello):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status if len(requests) <= refusals else 201)
            self.end_headers()
            self.wfile.write(b'{"message": "Operation cannot be fulfilled on resourcequotas"}')

    config = {
        "clusters": [{"name": "a", "cluster": {"server": f"http://127.0.0.1:{serve(Server)}"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    }
    (tmp_path / "config").write_text(yaml.dump(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setattr(api.random, "uniform", lambda *_: 0)
    cluster = api.Cluster("space", None)
    if asked > refusals:
        assert cluster.call("POST", "pods", {"a": 1})
    else:
        with pytest.raises(SandboxError, match="Call again"):
            cluster.call("POST", "pods", {"a": 1})
    assert requests == [b'{"a": 1}'] * asked


@pytest.mark.parametrize(
    ("flags", "pauses"), [(["c0", "c0", "80"], 2), (["80"], 0), (["c8"], 0), (["c0"] * 101, 100)]
)
def test_chromium_starts_once_a_pods_address_is_settled(monkeypatch, tmp_path, flags, pauses):
    table, left = tmp_path / "if_inet6", list(flags)

    def change(seconds=0):
        table.write_text(f"{1:032} 01 80 10 80 lo\nfe80{1:028} 02 40 20 {left.pop(0)} eth0\n")

    change()
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "cluster.test")
    monkeypatch.setattr(launch, "time", SimpleNamespace(sleep=change))
    launch.wait_for_addresses(table)
    assert len(flags) - 1 - len(left) == pauses


def test_a_read_and_a_task_both_wait_for_that_before_chromium_starts(monkeypatch, tmp_path):
    class Waited(Exception):
        pass

    def too_soon(*arguments):
        raise AssertionError("Chromium was started first")

    monkeypatch.setattr(launch, "wait_for_addresses", Mock(side_effect=Waited))
    monkeypatch.setattr(launch, "installed", lambda: ("1", "chromium"))
    monkeypatch.setattr(launch, "listen", lambda: (0, 0))
    monkeypatch.setattr(launch, "ROOTS", tmp_path)
    monkeypatch.setattr(launch, "switches", too_soon)
    monkeypatch.setattr(driver, "async_playwright", too_soon)
    monkeypatch.setattr(driver.Driver, "listen_socks", AsyncMock())
    with pytest.raises(Waited):
        launch.main({})
    with pytest.raises(Waited):
        asyncio.run(driver.Driver({}).op_start([], False))
