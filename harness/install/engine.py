"""Finding an engine: the user's Docker if it answers, else the private one, else their Podman."""

import contextlib
import functools
import logging
import os
import sys
import threading
from pathlib import Path

import docker
from docker import APIClient
from docker.errors import DockerException

from harness.errors import SandboxError
from harness.install.private_engine import PrivateEngine
from harness.install.system import find_program
from harness.outbound import is_loopback

_ENGINE_VARIABLES = (
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "CONTAINER_HOST",
)
_LIMITS = {"MemoryLimit": "memory", "CpuCfsQuota": "CPU", "PidsLimit": "process"}
NO_SWAP_LIMIT = (
    "This engine cannot limit swap, so a container may use the machine's swap beyond its memory "
    "budget. Boot the engine's kernel with swapaccount=1, or turn swap off there."
)
log = logging.getLogger("harness")
_warned: set[str] = set()
_lock = threading.Lock()
_clients: dict[tuple[object, ...], APIClient] = {}


class NoEngine(SandboxError):
    """No engine was chosen and none answers: the one case in which set-up may make its own."""


def _after_fork() -> None:
    global _lock, _clients
    _lock, _clients = threading.Lock(), {}


os.register_at_fork(after_in_child=_after_fork)


def connect() -> APIClient:
    key = (PrivateEngine.default().folder, *map(os.environ.get, _ENGINE_VARIABLES))
    with _lock:
        if key in _clients:
            try:
                _clients[key].ping()
            except (DockerException, OSError):
                _clients.pop(key).close()
        if key not in _clients:
            _clients[key] = _find()
        return _clients[key]


def _client(address: str = "") -> APIClient:
    """The engine at `address`, or the one that the `docker` command would use."""

    def with_version(version: str) -> APIClient:
        environment = {"DOCKER_HOST": address} if address else None
        api = docker.from_env(
            version=version, timeout=30, max_pool_size=256, environment=environment
        ).api
        # REQUESTS_CA_BUNDLE must not replace the engine's CA, nor HTTP_PROXY apply to loopback.
        api.trust_env = api.verify is True and not is_loopback(api.base_url)
        return api

    # docker-py would ask for the version itself, but before `trust_env` could be set.
    with with_version("1.41") as first:
        return with_version(first.version(api_version=False)["ApiVersion"])


def _podman_sockets() -> list[Path]:
    """The user's own, the system's, and their `podman machine`'s."""
    runtime_folder = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    sockets = [Path(runtime_folder, "podman/podman.sock"), Path("/run/podman/podman.sock")]
    if sys.platform == "darwin":  # Where the temporary folder is the user's alone.
        sockets += sorted(Path(os.environ.get("TMPDIR", "/var/empty")).glob("podman/*-api.sock"))
    return sockets


def podman_hint() -> str:
    if not find_program("podman"):
        return ""
    if sys.platform == "darwin":
        return " To use your Podman instead, run `podman machine start`."
    return " To use your Podman instead, run `systemctl --user enable --now podman.socket`."


def _find() -> APIClient:
    try:
        return _client()
    except (DockerException, OSError, ImportError) as error:
        failure = error
    # An engine that the user chose is never swapped for another.
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        if os.environ.get(name):
            raise SandboxError(
                f"No Docker engine answers at {name}={os.environ[name]} ({failure}). "
                f"Start that engine, or unset {name}."
            )
    if named := os.environ.get("CONTAINER_HOST"):
        try:
            return _client(named)
        except (DockerException, OSError, ImportError):
            raise SandboxError(
                "The Podman that CONTAINER_HOST names does not answer. Start it, or unset that."
            ) from None
    private = PrivateEngine.default()
    if private.exists():
        private.start()
        api = APIClient(private.address, timeout=30, max_pool_size=256)
        api.trust_env = False  # Or each request would search the environment for a proxy.
        return api
    for socket in _podman_sockets():
        with contextlib.suppress(DockerException, OSError):
            return _client(f"unix://{socket}")
    if _is_permission_error(failure):
        raise SandboxError(
            "A Docker engine is running, but this user may not use it. Join the docker group "
            "(sudo usermod -aG docker $USER) and log in again, or use rootless Docker."
        )
    raise NoEngine(
        f"No Docker engine answers. Start yours, or run `harness setup` to make one.{podman_hint()}"
    )


def _is_permission_error(error: BaseException | None) -> bool:
    """docker-py, requests and urllib3 each wrap the system's error in one of their own."""
    while error is not None and not isinstance(error, PermissionError):
        error = error.__cause__ or error.__context__
    return error is not None


@functools.lru_cache(8)
def is_podman(api: APIClient) -> bool:
    return any("Podman" in part["Name"] for part in api.version().get("Components") or [])


def is_private(api: APIClient) -> bool:
    return bool(api.info()["DockerRootDir"] == str(PrivateEngine.default().folder / "data"))


def has_bridge(api: APIClient) -> bool:
    """Podman's default network has another name, but it too answers to "bridge"."""
    return is_podman(api) or any(n["Name"] == "bridge" for n in api.networks(names=["bridge"]))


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
    """Warn only once about each subject, since an engine's fault recurs with every container."""
    if subject not in _warned:
        _warned.add(subject)
        log.warning("%s", message)


def require_runtime(api: APIClient, name: str) -> None:
    if name not in (known := api.info()["Runtimes"]):
        raise SandboxError(
            f"The engine has no runtime {name}; it has {', '.join(sorted(known))}. "
            "For gVisor's runsc, run `harness setup --gvisor`."
        )
