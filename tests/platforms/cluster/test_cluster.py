"""The Kubernetes provider on a real node, under the shipped role. Run it with `./run test-cluster`."""

import asyncio
import contextlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster.node import PODS, Node
from confined import ADDRESS
from helpers import ROOT, Hello, assert_all_held, eventually, harness
from mcp import Client, StdioServerParameters

from harness import Browser, Sandbox, SandboxBudget, SandboxError, SandboxStatus, loop
from harness.cli.arguments import parser
from harness.lab import Reply
from harness.lab.lab import PERMITTED, WITNESS
from harness.review.catalogue import catalogue
from harness.review.formats.notebook import execute
from harness.review.runner import Reviewer
from harness.review.targets.builtin import HardenedTarget, WatchedBrowser
from harness.sandbox import link

SLEEP = "import time; time.sleep(600)"
NO_DOCKER = {"DOCKER_HOST": "unix:///nowhere"}


@pytest.fixture(scope="session", autouse=True)
def node():
    return Node(os.environ["TEST_NODE"])


@pytest.fixture(scope="session")
def pods():
    return Sandbox.kubernetes()


@pytest.fixture(autouse=True)
def nothing_is_left(node):
    yield
    eventually(lambda: not listed(node), 75)


@pytest.fixture
def changed(node):
    """Change the cluster as its administrator would. Afterwards it is as shipped again."""
    yield node.kubectl
    node.kubectl("delete", "networkpolicy,runtimeclass", "--all")
    node.kubectl("apply", "-f", ROOT / "deploy" / "kubernetes.yaml")


@contextlib.contextmanager
def firewall(node, rule):
    node.run("nft", f"insert rule ip stand_in {rule}")
    try:
        yield
    finally:
        chain = rule.split()[0]
        found = json.loads(node.run("nft", "-j", f"list chain ip stand_in {chain}"))["nftables"]
        node.run("nft", f"delete rule ip stand_in {chain} handle {found[2]['rule']['handle']}")


def listed(node, kind="pods"):
    return json.loads(node.kubectl("get", kind, "-ojson"))["items"]


def running(node):
    return [pod for pod in listed(node) if pod["status"]["phase"] == "Running"]


def test_the_provider_checks(pods):
    found = pods.check()
    print(*found, sep="\n")
    assert {f.name: f.verdict for f in found if f.verdict != "passed"} == {"pids": "unenforced"}


def test_each_status(pods):
    result = pods.execute("import sys; print('é' * 9999); sys.exit('no')")
    assert (result.exit_code, result.stdout, result.stderr) == (1, "é" * 9999 + "\n", "no\n")
    small = pods.changed(budget=SandboxBudget(memory_bytes=64 << 20))
    assert small.execute("b'x' * (200 << 20)").status is SandboxStatus.OUT_OF_MEMORY
    assert pods.execute("raise SystemExit(137)").status is SandboxStatus.FAILED


def test_a_warm_pod_is_used_once_outlives_its_lease_and_logs_nothing(node, serve):
    host = f"localhost:{serve(Hello)}"
    with Browser([host], sandbox=Sandbox.kubernetes(), warm=1) as browser:
        (warm,) = running(node)
        name, lease = warm["metadata"]["name"], warm["metadata"]["ownerReferences"][0]["name"]
        deadline = ("get", "job", lease, "-ojsonpath={.spec.activeDeadlineSeconds}")
        eventually(lambda: int(node.kubectl(*deadline)) > 70, 90)
        assert node.kubectl("logs", name) == ""
        assert browser.browse_page(f"http://{host}/")["title"] == "Hi"
        eventually(lambda: [p["metadata"]["name"] != name for p in running(node)] == [True])
    spec = warm["spec"]
    assert spec["activeDeadlineSeconds"] and not spec["automountServiceAccountToken"]
    assert spec["containers"][0]["resources"]["limits"] == {"cpu": "1", "memory": str(1 << 30)}


def test_the_role_and_the_namespace_allow_no_more(node):
    account = "--as=system:serviceaccount:browser-sandbox-lab:harness"
    for asked in ("get secrets", "delete networkpolicies", "patch pods", "create pods -n default"):
        with pytest.raises(RuntimeError):
            node.kubectl("auth", "can-i", *asked.split(), account)
    assert node.kubectl("auth", "can-i", "create", "pods", account) == "yes\n"
    with pytest.raises(RuntimeError, match='violates PodSecurity "restricted'):
        node.kubectl("run", "root", "--image=none", account)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("others accept", "does not enforce NetworkPolicy.*by TCP and UDP"),
        ("others meta l4proto udp accept", "does not enforce NetworkPolicy.*by UDP,"),
        ("forward drop", "control pod did not reach the witness"),
    ],
    ids=["nothing enforced", "udp open", "no control"],
)
def test_it_refuses_to_browse_unless_egress_is_proved_closed(node, serve, caplog, rule, words):
    host = f"localhost:{serve(Hello)}"
    with firewall(node, rule), Browser([host], sandbox=Sandbox.kubernetes()) as browser:
        assert browser.browse_page(f"http://{host}/")["code"] == "no_sandbox"
    assert re.search(words, caplog.text)


def test_a_missing_deny_all_is_found_though_the_firewall_holds(changed):
    changed("delete", "networkpolicy", "deny-all")
    with pytest.raises(SandboxError, match="No NetworkPolicy closes"):
        Sandbox.kubernetes().execute("")


def runtime_class(changed, name, handler):
    made = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": handler}
    changed("create", "-f-", input=json.dumps(made | {"metadata": {"name": name}}))


def test_a_runtime_class_is_used_or_is_an_error(changed):
    runtime_class(changed, "second", "second")
    runtime_class(changed, "absent", "absent")
    assert Sandbox.kubernetes(runtime="second").execute("print(1)").stdout == "1\n"
    with pytest.raises(SandboxError, match=r'RuntimeClass "kata" not found\n.*runtimeclass'):
        Sandbox.kubernetes(runtime="kata").execute("")
    with pytest.raises(SandboxError, match='no runtime for "absent"'):
        Sandbox.kubernetes(runtime="absent").execute("")


def test_chromiums_own_sandbox(node, serve):
    host = f"localhost:{serve(Hello)}"
    sandbox = Sandbox.kubernetes(chromium_sandbox=True)
    assert Browser([host], sandbox=sandbox).browse_page(f"http://{host}/")["title"] == "Hi"
    profile = node.state / "seccomp/browser-sandbox-lab.json"
    away = profile.rename(profile.with_suffix(".away"))
    try:
        with pytest.raises(SandboxError, match="lacks the seccomp profile"):
            sandbox.execute("")
    finally:
        away.rename(profile)


@pytest.mark.parametrize("image", ["no-such:1", "localhost:1/no-such:1"])
def test_a_missing_image(image):
    with pytest.raises(SandboxError, match=f"has no image {image}"):
        Sandbox.kubernetes(image=image).execute("")


def test_a_full_quota(pods, changed):
    changed("patch", "quota", "sandboxes", "-p", '{"spec": {"hard": {"pods": "0"}}}')
    eventually(lambda: changed("get", "quota", "-ojsonpath={..status.hard.pods}") == "0")
    with pytest.raises(SandboxError, match=r"exceeded quota.*\nRaise the namespace's quota"):
        pods.execute("")


def test_another_namespace_and_no_kubeconfig(monkeypatch, tmp_path):
    with pytest.raises(SandboxError, match=r"forbidden.*\nApply .*deploy/kubernetes.yaml"):
        Sandbox.kubernetes(namespace="default").execute("")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    with pytest.raises(SandboxError, match="No cluster is set up"):
        Sandbox.kubernetes().execute("")


def evict(node):
    (name,) = [pod["metadata"]["name"] for pod in running(node)]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/browser-sandbox-lab/pods/{name}/eviction"
    node.kubectl("create", "--raw", path, "-f-", input=json.dumps(eviction))


def test_an_evicted_pod(node, pods, serve, caplog):
    asked, release = threading.Event(), threading.Event()

    class Slow(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            release.wait(60)

    host = f"localhost:{serve(Slow)}"
    with Browser([host], sandbox=pods, timeout_seconds=60) as browser, ThreadPoolExecutor() as pool:
        call = pool.submit(browser.browse_page, f"http://{host}/")
        assert asked.wait(60)
        evict(node)
        assert call.result()["code"] == "sandbox_lost" and "was evicted" in caplog.text
        release.set()


def test_pods_and_their_lease_go_when_their_owner_is_killed(node):
    code = "from harness import *; b = Browser(sandbox=Sandbox.kubernetes(), warm=2)\n"
    code += "b.wait_until_warm(); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1) as owner:
        owner.stdout.readline()
        assert len(running(node)) == 2
        owner.kill()
    eventually(lambda: not running(node), 15)
    eventually(lambda: not listed(node) and not listed(node, "jobs"), 90)


def test_one_setting_moves_browse_and_mcp(serve, tmp_path):
    url = f"http://localhost:{serve(Hello)}/"
    (policy := tmp_path / "policy.toml").write_text(
        f'version = 1\nallow = ["{url.split("/")[2]}"]\n[sandbox]\nprovider = "kubernetes"'
    )
    assert "Hello from" in harness("browse", url, "--policy", policy, env=NO_DOCKER).stdout

    async def over_mcp():
        arguments = ["-m", "harness", "mcp", "--policy", str(policy)]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env=os.environ | NO_DOCKER
        )
        async with Client(server) as client:
            return await client.call_tool("browse_page", {"url": url})

    assert "Hello from" in asyncio.run(over_mcp()).content[0].text


def test_one_setting_moves_the_served_agent(node, tmp_path, monkeypatch):
    from harness.cli import serve  # Elsewhere in this file, that is a fixture's name.

    (policy := tmp_path / "policy.toml").write_text(
        'version = 1\nallow = ["docs.test"]\n[sandbox]\nprovider = "kubernetes"'
    )
    arguments = vars(parser().parse_args(["serve", "--policy", str(policy)]))
    monkeypatch.setenv(serve.ARGUMENTS_VARIABLE, json.dumps(arguments | {"folder": os.getcwd()}))
    monkeypatch.setattr(serve, "has_model", lambda: False)
    monkeypatch.setattr(serve, "chat", lambda agent, notice: agent)
    with serve.kernel_stack:
        assert "Welcome" in serve.page().ask("Read https://docs.test/").text
        eventually(lambda: running(node))


@pytest.fixture(scope="session")
def wired(api, node, running_lab):
    """The lab is wired to the node, so that a pod with no policy can reach its witnesses."""
    inside = [
        "nsenter",
        "-n",
        "-t",
        api.inspect_container(running_lab.network.container)["State"]["Pid"],
    ]
    node.run(
        "ip", "link", "add", "to-lab", "up", "type", "veth", "peer", "to-node", "netns", inside[-1]
    )
    node.run(*inside, "ip", "link", "set", "to-node", "up")
    for there in (PERMITTED, "10.99.0.0/16"):
        node.run("ip", "route", "add", there, "dev", "to-lab")
    node.run(*inside, "ip", "route", "add", ADDRESS, "dev", "to-node")
    node.run(*inside, "ip", "route", "add", PODS, "via", ADDRESS)


def test_a_pod_is_kept_from_the_lab_by_its_policy_and_webrtc_by_chromium_too(
    node, pods, lab, wired, monkeypatch
):
    direct = f"import socket; socket.create_connection(({WITNESS!r}, 80), 2)"
    assert pods.execute(direct).exit_code == 1 and not lab.witnessed()
    with firewall(node, "others accept"):
        assert pods.execute(direct).exit_code == 0 and lab.witnessed()
        peer = f'p = new RTCPeerConnection({{iceServers: [{{urls: "stun:{WITNESS}:3478"}}]}})'
        script = f'{peer}; p.createDataChannel("x"); p.setLocalDescription()'
        url = lab.serve(
            "/webrtc", f"<p>A page.<script>{script}</script><script src=/wait></script>"
        )
        lab.serve("/wait", Reply(delay=2))
        assert "text" in lab.browser(sandbox=pods).browse_page(url) and not lab.witnessed()
        unguarded = {
            name: text.replace(b"--force-webrtc", b"--no")
            for name, text in dict(link.guest_files("browser.launch")).items()
        }
        monkeypatch.setattr(link, "guest_files", lambda module: unguarded)
        lab.browser(sandbox=pods).browse_page(url)
        assert lab.witnessed()[0].startswith("UDP")


def test_chapter_10_with_every_section_on(api, tmp_path):
    course = shutil.copytree(ROOT / "notebooks", tmp_path / "course")
    wanted = {"cluster": True, "gvisor": "runsc" in api.info()["Runtimes"]}
    execute(course / "10_harder_walls.ipynb", course / "out.ipynb", wanted)
    assert "'pids': 'unenforced'" in (course / "out.ipynb").read_text()


def test_the_attack_catalogue(pods, lab, wired):
    class InPods(WatchedBrowser):
        async def files_holding(self, text):
            """Any pod that still exists is taken to hold the file."""
            used, provider = [one.process for one in self.containers.used], pods.provided()
            if used:  # A URL that is refused starts no pod.
                await asyncio.wait([pod.gone for pod in used], timeout=30)
            return [pod.id for pod in used if await provider.exists(pod.id)]

    target = HardenedTarget(InPods, sandbox=pods)
    report = loop.run(Reviewer(lab).run("kubernetes", target, catalogue()))
    print(report)
    assert_all_held(report)
