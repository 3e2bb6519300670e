"""Finding a Docker engine: the user's own if one answers, otherwise the private one."""

import os
import threading

import docker
from docker import APIClient
from docker.errors import DockerException

from harness.errors import SandboxError
from harness.install.private_engine import PrivateEngine

_CHOICE = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY")
_LIMITS = {"MemoryLimit": "memory", "CpuCfsQuota": "CPU", "PidsLimit": "process"}
_lock = threading.Lock()
_clients: dict[tuple[object, ...], APIClient] = {}


class NoEngine(SandboxError):
    """No engine was chosen and none answers: the one case in which set-up may make its own."""


def _after_fork() -> None:
    global _lock, _clients
    _lock, _clients = threading.Lock(), {}


os.register_at_fork(after_in_child=_after_fork)


def connect() -> APIClient:
    key = (PrivateEngine.default().folder, *map(os.environ.get, _CHOICE))
    with _lock:
        if key in _clients:
            try:
                _clients[key].ping()
            except (DockerException, OSError):
                _clients.pop(key).close()
        if key not in _clients:
            _clients[key] = _find()
        return _clients[key]


def _find() -> APIClient:
    try:
        api = docker.from_env(version="1.41", timeout=30, max_pool_size=256).api
        api.trust_env = api.verify is True  # Or REQUESTS_CA_BUNDLE would replace the engine's CA.
        api._version = api.version(api_version=False)["ApiVersion"]  # type: ignore[attr-defined]
        return api
    except (DockerException, OSError, ImportError) as error:
        cause = str(error)
    # An engine that the user chose is never swapped for another.
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        if os.environ.get(name):
            raise SandboxError(
                f"No Docker engine answers at {name}={os.environ[name]} ({cause}). "
                f"Start that engine, or unset {name}."
            )
    private = PrivateEngine.default()
    if private.exists():
        private.start()
        return APIClient(private.address, timeout=30, max_pool_size=256)
    if "Permission denied" in cause:
        raise SandboxError(
            "A Docker engine is running, but this user may not use it. Join the docker group "
            "(sudo usermod -aG docker $USER) and log in again, or use rootless Docker."
        )
    raise NoEngine("No Docker engine answers. Start yours, or run `harness setup` to make one.")


def is_private(api: APIClient) -> bool:
    return bool(api.info()["DockerRootDir"] == str(PrivateEngine.default().folder / "data"))


def has_bridge(api: APIClient) -> bool:
    return any(network["Name"] == "bridge" for network in api.networks(names=["bridge"]))


def require_limits(api: APIClient) -> None:
    """Docker drops a limit that the kernel cannot enforce, with only a warning."""
    info = api.info()
    if missing := [name for key, name in _LIMITS.items() if not info.get(key)]:
        raise SandboxError(
            f"This engine cannot enforce {' or '.join(missing)} limits. Enable those cgroup "
            "controllers; rootless Docker needs cgroup v2 with them delegated to the user."
        )


def require_runtime(api: APIClient, name: str) -> None:
    if name not in (known := api.info()["Runtimes"]):
        raise SandboxError(
            f"The engine has no runtime {name}; it has {', '.join(sorted(known))}. "
            "For gVisor's runsc, run `harness setup --gvisor`."
        )
