"""Bring up a real Kubernetes node in namespaces of its own, run a command, and take it down.

    python tests/platforms/cluster/node.py COMMAND...

The command runs in the node's network, which has no route out, with a KUBECONFIG for the role in
deploy/kubernetes.yaml. It needs root, Debian, cgroup v1, micromamba and 8 GiB of free memory.
"""

import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import trustme

sys.path.insert(0, str(Path(__file__).parents[1]))
from confined import ROOT, Confined, Unfit, conclude, require, tally

from harness import BROWSER_IMAGE
from harness.install import engine
from harness.install.system import find_program, install, say, state_folder
from harness.resources import SECCOMP

TOOLS = state_folder() / "kubernetes"
NAMESPACE, PODS = "browser-sandbox-lab", "10.244.0.0/16"
MEMORY_GIB, DISK_GIB = 8, 2
PAUSE = "browser-sandbox-lab:pause"
CONTAINERD = """version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/{pause}"
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{state}/cni" }}
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.second.runtime_type = "io.containerd.runc.v2"
"""
# This stands in for a network plugin that enforces the policies in deploy/kubernetes.yaml.
FIREWALL = f"""table ip stand_in {{
    set control {{ type ipv4_addr; }}
    set witness {{ type ipv4_addr; }}
    chain forward {{
        type filter hook forward priority 0; policy accept;
        ip saddr @control ip daddr @witness accept
        ip saddr @witness ip daddr @control accept
        jump others
    }}
    chain input {{ type filter hook input priority 0; ip saddr {PODS} jump others; }}
    chain others {{ drop; }}
}}"""


class Node(Confined):
    def kubectl(self, *arguments, input=None):
        """As the cluster's administrator."""
        return self.run(*self._kubectl, *arguments, input=input)

    @property
    def _kubectl(self):
        options = [f"--kubeconfig={self.state}/admin.json", f"--cache-dir={self.state}/cache"]
        return [TOOLS / "bin" / "kubectl", *options, f"--namespace={NAMESPACE}"]

    def write_settings(self):
        ca, token = trustme.CA(), secrets.token_hex(16)
        server = ca.issue_cert("127.0.0.1")
        plugin = {"type": "ptp", "ipam": {"type": "host-local", "subnet": PODS}}
        plugin["ipam"]["routes"] = [{"dst": "0.0.0.0/0"}]
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "oomScoreAdj": 500,
            "failSwapOn": False,
            "evictionHard": {"memory.available": "50Mi"},
            "imageGCHighThresholdPercent": 100,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "volumePluginDir": "/var/lib/plugins",
        }
        (self.state / "cni").mkdir()
        (self.state / "seccomp").mkdir()
        for name, text in {
            "ca.pem": ca.cert_pem.bytes().decode(),
            "server.pem": server.private_key_and_cert_chain_pem.bytes().decode(),
            "accounts.pem": ca.issue_cert("accounts.test").private_key_pem.bytes().decode(),
            "tokens.csv": f"{token},admin,admin,system:masters\n",
            "admin.json": self._kubeconfig(token),
            "kubelet.json": json.dumps(kubelet),
            "containerd.toml": CONTAINERD.format(state=self.state, pause=PAUSE),
            "cni/pods.conf": json.dumps({"cniVersion": "0.4.0", "name": "pods", **plugin}),
            "seccomp/browser-sandbox-lab.json": SECCOMP.read_text(),
        }.items():
            (self.state / name).write_text(text)

    def _kubeconfig(self, token):
        cluster = {"server": "https://127.0.0.1:6443"}
        cluster["certificate-authority"] = str(self.state / "ca.pem")
        return json.dumps(
            {
                "clusters": [{"name": "node", "cluster": cluster}],
                "users": [{"name": "node", "user": {"token": token}}],
                "contexts": [{"name": "node", "context": {"cluster": "node", "user": "node"}}],
                "current-context": "node",
            }
        )

    def save_images(self):
        """The node can pull nothing, so its pause image is the browser image, asleep."""
        api = engine.connect()
        made = api.create_container(BROWSER_IMAGE, entrypoint=["true"])
        api.commit(made, PAUSE, changes='ENTRYPOINT ["sleep", "infinity"]')
        api.remove_container(made)
        try:
            both = api.get(
                api._url("/images/get"), params={"names": [BROWSER_IMAGE, PAUSE]}, stream=True
            )
            with (self.state / "images.tar").open("wb") as archive:
                archive.writelines(both.iter_content(1 << 20))
        finally:
            api.remove_image(PAUSE)

    def configure(self):
        self.kubectl("apply", "-f", ROOT / "deploy" / "kubernetes.yaml")
        token = self.kubectl("create", "token", "harness", "--duration=12h").strip()
        (self.state / "harness.json").write_text(self._kubeconfig(token))
        self.run("nft", "-f", "-", input=FIREWALL)

    def admit_roles(self, stack):
        """The other half of the stand-in: tell the firewall each control's and witness's address."""
        fields = r'{.metadata.labels.browser-sandbox-lab/role} {.status.podIP}{"\n"}'
        chosen = "browser-sandbox-lab/role in (control,witness)"
        command = self.inside(
            *self._kubectl, "get", "pods", "-w", "-l", chosen, f"-ojsonpath={fields}"
        )
        watch = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(watch.kill)

        def follow():
            for role, *address in map(str.split, watch.stdout):
                if address:
                    self.run("nft", f"add element ip stand_in {role} {{ {address[0]} }}")

        threading.Thread(target=follow, daemon=True).start()


def install_tools():
    if not all(map(find_program, ("nft", "ip", "ctr"))) or not Path("/usr/lib/cni/ptp").exists():
        install("containerd", "containernetworking-plugins", "iproute2", "nftables")
    if not (TOOLS / "bin" / "kubelet").exists():
        if not shutil.which("micromamba"):
            raise Unfit("Kubernetes comes from conda-forge, so install micromamba")
        say("Installing Kubernetes from conda-forge.")
        packages = [f"kubernetes-{part}=1.34" for part in ("server", "node", "client")]
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", TOOLS, "-c", "conda-forge", *packages, "etcd"],
            check=True,
        )


def start(stack):
    require(MEMORY_GIB, DISK_GIB)
    install_tools()
    say("Starting the node.")
    node = Node(stack.enter_context(tempfile.TemporaryDirectory(prefix="node-")))
    node.write_settings()
    node.save_images()
    script = Path(__file__).with_name("inside.sh")
    node.start(stack, script, memory_gib=MEMORY_GIB, path=f":{TOOLS}/bin")
    node.wait_for(lambda: node.kubectl("wait", "--for=condition=Ready", "node/node"), "Ready")
    node.configure()
    node.wait_for(lambda: node.kubectl("get", "serviceaccount", "default"), "the namespace")
    node.wait_for(lambda: node.kubectl("get", "quota", "-ojsonpath={..status.used}"), "the quota")
    node.admit_roles(stack)
    return node


def main(command):
    def work(stack):
        node = start(stack)
        say("The node is ready.")
        stack.callback(say, "Taking the node down.")
        ours = {"KUBECONFIG": str(node.state / "harness.json"), "TEST_NODE": str(node.state)}
        status = node.call(command, ours | {"PYTEST_ADDOPTS": f"--junitxml={report.name}/tests"})
        node.wait_for(lambda: True, "the command")
        return status

    if not command:
        sys.exit(__doc__)
    with (report := tempfile.TemporaryDirectory()):
        status, line = conclude("on Kubernetes", work)
        say(line + tally(Path(report.name, "tests")))
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
