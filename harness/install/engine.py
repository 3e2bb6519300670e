"""Finding a Docker engine: the user's own if one answers, otherwise the private one."""

import logging
import os
import threading

import docker
from docker import APIClient
from docker.errors import DockerException

from harness.errors import SandboxError
from harness.install.private_engine import PrivateEngine

_CHOICE = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY")
_LIMITS = {"MemoryLimit": "memory", "CpuCfsQuota": "CPU", "PidsLimit": "process"}
NO_SWAP_LIMIT = (
    "This engine cannot limit swap, so a container may use the machine's swap beyond its memory "
    "budget. Boot the engine's kernel with swapaccount=1, or turn swap off there."
)
log = logging.getLogger("harness")
_said: set[str] = set()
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


def _from_environment(version: str) -> APIClient:
    api = docker.from_env(version=version, timeout=30, max_pool_size=256).api
    api.trust_env = api.verify is True  # Or REQUESTS_CA_BUNDLE would replace the engine's CA.
    return api


def _find() -> APIClient:
    try:
        # docker-py would ask for the version itself, but before `trust_env` could be set.
        with _from_environment("1.41") as asking:
            return _from_environment(asking.version(api_version=False)["ApiVersion"])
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
    if not info.get("SwapLimit"):  # Not refused: memory is still bounded, and there may be no swap.
        warn_once("swap", NO_SWAP_LIMIT)


def warn_once(subject: str, message: str) -> None:
    """What is wrong with an engine shows again at every start."""
    if subject not in _said:
        _said.add(subject)
        log.warning("%s", message)


def require_runtime(api: APIClient, name: str) -> None:
    if name not in (known := api.info()["Runtimes"]):
        raise SandboxError(
            f"The engine has no runtime {name}; it has {', '.join(sorted(known))}. "
            "For gVisor's runsc, run `harness setup --gvisor`."
        )
