"""Running a node or an engine in namespaces of its own, within limits that spare the machine."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
ADDRESS = "198.51.100.1"  # On an interface inside the namespace, which has no route out.
GIB = 1 << 30
MAX_TASKS = 6000


class Unfit(Exception):
    """The machine lacks something, and nothing has been started."""


def require(memory_gib, disk_gib):
    if os.geteuid() != 0 or not Path("/sys/fs/cgroup/memory").is_dir():
        raise Unfit(
            "it needs root and cgroup v1. Use a Debian VM booted with systemd.unified_cgroup_hierarchy=0"
        )
    ours = _our_cgroups()["memory"]
    limit = int((ours / "memory.limit_in_bytes").read_text())
    stat = dict(map(str.split, (ours / "memory.stat").read_text().splitlines()))
    limit = min(limit, int(stat["hierarchical_memory_limit"]))
    memory = min(psutil.virtual_memory().available, limit - int(stat["total_rss"])) / GIB
    disk = shutil.disk_usage(folder := tempfile.gettempdir()).free / GIB
    if memory < memory_gib:
        raise Unfit(f"it needs {memory_gib} GiB of free memory, and there are {memory:.1f}")
    if disk < disk_gib:
        raise Unfit(f"it needs {disk_gib} GiB free in {folder} (TMPDIR), and there are {disk:.1f}")


def _our_cgroups():
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        kind: Path("/sys/fs/cgroup", kind.removeprefix("name="), path.lstrip("/"))
        for _, kind, path in lines
        if kind
    }


def _make_cgroups(stack, memory_gib):
    """One below our own in each hierarchy, so that all that is inside stays within our limits."""
    made = {}
    for kind, ours in _our_cgroups().items():
        made[kind] = group = ours / f"confined-{os.getpid()}"
        group.mkdir()
        stack.callback(_remove_cgroup, group)
        for name in ("cpuset.cpus", "cpuset.mems") if kind == "cpuset" else ():
            (group / name).write_text((ours / name).read_text())
    (made["memory"] / "memory.limit_in_bytes").write_text(str(memory_gib * GIB))
    (made["pids"] / "pids.max").write_text(str(MAX_TASKS))
    return made.values()


def _remove_cgroup(group):
    def removed():
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)
        return True

    wait_for(removed, "its cgroups to empty")


def wait_for(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, RuntimeError):
            if value := condition():
                return value
        time.sleep(0.5)
    raise TimeoutError(f"waited {seconds} s in vain for {what}")


class Confined:
    """`state` is a folder that both sides see. Each program inside writes NAME.log there."""

    def __init__(self, state):
        self.state = Path(state)

    def start(self, stack, script, *arguments, memory_gib, path=""):
        """Run `script`, which begins with confine.sh. All of it dies with this process."""
        groups = _make_cgroups(stack, memory_gib)
        (self.state / "machine").write_text(os.readlink("/proc/self/ns/net"))
        command = ["setpriv", "--pdeathsig=KILL"]
        command += ["--bounding-set=-sys_module,-sys_boot,-sys_time,-sys_rawio"]
        command += ["unshare", "-nmpfCiu", "--mount-proc", "--kill-child", "bash", script]
        with (self.state / "script.log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, self.state, ADDRESS, *arguments],
                env={"PATH": f"/usr/sbin:/usr/bin:/sbin:/bin{path}", "HOME": str(self.state)},
                preexec_fn=lambda: [(group / "cgroup.procs").write_text("0") for group in groups],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        (self.state / "pid").write_text(str(self.process.pid))
        self.wait_for((self.state / "confined").exists, "its namespaces")

    def wait_for(self, condition, what):
        """A failure comes with the end of each log, since the logs go with the folder."""
        try:
            wait_for(lambda: self.process.poll() is not None or condition(), what)
            if self.process.poll() is not None:
                raise RuntimeError(f"it ended while we waited for {what}")
        except Exception:
            for log in self.state.glob("*.log"):
                print(f"{log.name}: {log.read_text(errors='replace')[-1500:]}", file=sys.stderr)
            raise

    @property
    def network(self):
        network = f"/proc/{(self.state / 'pid').read_text()}/ns/net"
        assert os.readlink(network) != (self.state / "machine").read_text()
        return network

    def inside(self, *command):
        return ["nsenter", f"--net={self.network}", *map(str, command)]

    def run(self, *command, input=None):
        """In its network, and so never on the machine's."""
        done = subprocess.run(self.inside(*command), input=input, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command[0]}: {done.stderr}")
        return done.stdout

    def call(self, command, environment):
        direct = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        return subprocess.call(self.inside(*command), env=direct | environment)


def conclude(name, work):
    """Call `work(stack)`, which returns an exit status. Returns that, and a line that explains it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with contextlib.ExitStack() as stack:
            status = work(stack)
    except Unfit as why:
        return 2, f"NOT RUN {name}: {why}."
    except Exception as error:
        return 3, f"FAILED {name}, outside the tests: {' '.join(str(error).split())[-400:]}"
    return status, f"FAILED {name}, with status {status}" if status else f"PASSED {name}"


def tally(junit):
    """What pytest's report holds, in a few words."""
    from xml.etree import ElementTree

    if not junit.exists():
        return ""
    cases = list(ElementTree.parse(junit).iter("testcase"))
    bad = [c.get("name") for c in cases if {"failure", "error", "skipped"} & {x.tag for x in c}]
    return f": {len(cases) - len(bad)} of {len(cases)} tests passed" + "".join(
        f"; not {name}" for name in bad
    )
