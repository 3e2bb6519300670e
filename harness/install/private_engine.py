"""A Docker engine of our own, for a machine that has none. It leaves the network alone."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.errors import SandboxError
from harness.files import write_whole
from harness.install.system import as_root, find_program, state_folder


@dataclass(frozen=True)
class PrivateEngine:
    folder: Path

    @classmethod
    def default(cls) -> Self:
        return cls(state_folder() / "engine")

    @property
    def address(self) -> str:
        return f"unix://{self.folder}/docker.sock"

    @property
    def _config(self) -> Path:
        return self.folder / "daemon.json"

    def exists(self) -> bool:
        return self._config.is_file()

    def create(self, **extra: Any) -> None:
        if len(bytes(self.folder)) > 66:  # Its sockets lie up to 38 bytes deeper, of 104.
            raise SandboxError(
                f"{self.folder} is too long a path for an engine's sockets. "
                "Set HARNESS_STATE_DIR to a shorter one."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)  # Whoever can reach the socket is root.
        config = {
            "hosts": [self.address],
            "group": str(os.getgid()),
            "data-root": f"{self.folder}/data",
            "exec-root": f"{self.folder}/exec",
            "pidfile": f"{self.folder}/pid",
            "containerd-namespace": "browser-sandbox-lab",
            "bridge": "none",
            "iptables": False,
            "ip6tables": False,
            "ip-forward": False,
            "ip-masq": False,
        }
        if not Path("/run/systemd/system").is_dir():  # Where systemd runs, it places cgroups.
            config["cgroup-parent"] = "browser-sandbox-lab"
        write_whole(self._config, json.dumps(config | extra, indent=2))

    def register(self, name: str, program: str, arguments: list[str]) -> None:
        """Add a runtime. The engine rereads its settings, and running containers go on."""
        config = json.loads(self._config.read_text())
        config.setdefault("runtimes", {})[name] = {"path": program, "runtimeArgs": arguments}
        write_whole(self._config, json.dumps(config, indent=2))
        if (pid := self.pid()) is not None:
            as_root(f"register {name} with the private engine", ["sh", "-c", f"kill -HUP {pid}"])

    def answers(self) -> bool:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(5)
            probe.connect(str(self.folder / "docker.sock"))
            probe.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
            return b" 200 " in probe.recv(64)
        return False

    def pid(self) -> int | None:
        """The engine's process. After a kill, the pid file may name some other one."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.folder / "pid").read_text())
            if bytes(self._config) in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def start(self) -> None:
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Two programs may find it dead at once.
            if self.pid() is None:
                self._launch()
            started = time.monotonic()
            while not self.answers():
                waited = time.monotonic() - started
                if waited > 90 or (waited > 5 and self.pid() is None):
                    log = (self.folder / "log").read_text(errors="replace").strip().splitlines()
                    raise SandboxError(
                        f"The private engine did not start: {' '.join(log[-1:])[-400:]}\n"
                        f"See {self.folder}/log, or start afresh with `harness engine remove`."
                    )
                time.sleep(0.1)

    def _launch(self) -> None:
        dockerd = find_program("dockerd")
        if dockerd is None:
            raise SandboxError("dockerd is no longer installed. Run `harness setup`.")
        if Path("/sys/class/net/docker0").exists():  # An engine with no bridge deletes it.
            raise SandboxError(
                "This machine has a Docker engine of its own, which is not answering. "
                "Start it (sudo systemctl start docker)."
            )
        stale = [f"{self.folder}/{name}" for name in ("pid", "exec/containerd/containerd.pid")]
        script = 'rm -f "$1" "$2"; setsid "$3" --config-file "$4" </dev/null >"$5" 2>&1 &'
        arguments = [*stale, dockerd, str(self._config), f"{self.folder}/log"]
        (self.folder / "log").touch()
        as_root("start the private Docker engine", ["sh", "-c", script, "sh", *arguments])

    def stop(self) -> None:
        if (pid := self.pid()) is None:
            return
        as_root("stop the private Docker engine", ["sh", "-c", f"kill {pid}"])
        deadline = time.monotonic() + 60
        while self.pid() is not None:
            if time.monotonic() > deadline:
                raise SandboxError(f"The private engine (process {pid}) did not stop; kill it.")
            time.sleep(0.1)

    def remove(self) -> None:
        """Delete the engine with its images. Debian's packages stay installed."""
        if not self.exists():
            return
        with contextlib.suppress(SandboxError):
            self.start()  # After a kill, only the engine can undo its containers' mounts.
        self.stop()
        script = 'cd "$1" && { umount -ql exec/netns/default data; rm -rf data exec; }'
        as_root("delete the private engine's images", ["sh", "-c", script, "sh", str(self.folder)])
        shutil.rmtree(self.folder)
