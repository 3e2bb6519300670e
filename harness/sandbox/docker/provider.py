"""The Docker provider. `DockerProvider.options` is everything that a container is given."""

import asyncio
import contextlib
import math
import os
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, ImageNotFound, NotFound

from harness import loop
from harness.errors import SandboxError
from harness.install import engine, images
from harness.resources import SECCOMP
from harness.sandbox.declaration import Declaration, SharedNetwork
from harness.sandbox.docker.attach import Attached
from harness.sandbox.provider import GRACE_SECONDS, Cause, Exit, Process
from harness.tunnel.frames import Json

# "+55" is seconds from the container's creation, so that only the engine's clock is ever read.
EXPIRES = "browser-sandbox-lab.expires"
OWNER = "browser-sandbox-lab.owner"
_LOST = Exit(None, "lost", "The Docker engine stopped answering. Run `harness doctor`.")


class DockerProvider:
    def __init__(self, context: Path | None = None) -> None:
        self._context = context
        self._built: str | None = None
        self._building = threading.Lock()

    def options(self, declaration: Declaration) -> dict[str, Any]:
        budget, network = declaration.budget, declaration.network
        if isinstance(network, SharedNetwork):
            network_mode = f"container:{network.container}"
        else:
            network_mode = "bridge" if network else "none"
        run = "exec" if declaration.scratch_executable else "noexec"
        # Docker's own filter of system calls forbids the namespaces that Chromium's sandbox needs.
        seccomp = [f"seccomp={SECCOMP.read_text()}"] if declaration.chromium_sandbox else []
        return {
            "user": "65534:65534",
            "environment": {"HOME": "/tmp"},
            "working_dir": "/tmp",
            "use_config_proxy": False,  # The user's proxy settings may hold a password.
            # Still a network of its own with only loopback, but the engine spends no time on it.
            "network_disabled": not (network or declaration.hosts_file),
            "healthcheck": {"test": ["NONE"]},
            "host_config": {
                "network_mode": network_mode,
                "read_only": True,
                "cap_drop": ["ALL"],
                "security_opt": ["no-new-privileges", *seccomp],
                "runtime": declaration.runtime,
                "init": True,
                "nano_cpus": int(budget.cpu * 1e9),
                "mem_limit": budget.memory_bytes,
                "memswap_limit": budget.memory_bytes,  # Memory and swap together: so, no swap.
                "pids_limit": budget.pids,
                "tmpfs": {"/tmp": f"size={budget.scratch_bytes},mode=1777,{run},nosuid,nodev"},
                "ipc_mode": "none",  # No /dev/shm, which would be scratch beyond the budget.
                "ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
                "log_config": {"type": "none"},  # Output holds pages, and the tunnel's traffic.
                "auto_remove": True,
            },
        }

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        return await loop.blocking(self._start, declaration, command)

    async def exists(self, identity: str) -> bool:
        query: dict[str, Any] = {"all": True, "filters": {"id": identity}}
        return bool(await loop.blocking(lambda: engine.connect().containers(**query)))

    def _start(self, declaration: Declaration, command: Sequence[str]) -> "Container":
        api = engine.connect()
        image = declaration.image
        try:
            if self._context is not None:
                with self._building:
                    image = self._built = self._built or images.build_once(api, self._context)
            if declaration.network is True and not engine.has_bridge(api):
                raise SandboxError(
                    "network=True needs an engine with a bridge network, and this one has none "
                    "(the private engine never does). Use Browser, which needs no network in the "
                    "container, or set DOCKER_HOST to an ordinary engine."
                )
            if declaration.runtime:
                engine.require_runtime(api, declaration.runtime)
            return self._run(api, image, declaration, command)
        except ImageNotFound:
            raise SandboxError(images.missing(api, image)) from None
        except APIError as error:
            problem = f"The engine refused the container: {error.explanation}"
            raise SandboxError(
                f"{problem}\nChange the declaration, or run `harness doctor`."
            ) from None
        except OSError as error:
            raise SandboxError(_LOST.detail) from error

    def _run(
        self, api: APIClient, image: str, declaration: Declaration, command: Sequence[str]
    ) -> "Container":
        options = self.options(declaration)
        if volumes := api.inspect_image(image)["Config"].get("Volumes"):
            # An image's VOLUME would be writable disk with no budget.
            options["host_config"]["tmpfs"] = (
                dict.fromkeys(volumes, "ro") | options["host_config"]["tmpfs"]
            )
        if engine.is_podman(api):
            _adjust_for_podman(options)
        options["host_config"] = api.create_host_config(**options["host_config"])
        life = math.ceil(declaration.timeout_seconds) + 2 * GRACE_SECONDS
        created = api.create_container(
            image,
            entrypoint=list(command),
            stdin_open=True,  # And it closes when we detach, or die.
            labels={EXPIRES: f"+{life}", OWNER: str(os.getpid())},
            **options,
        )
        with contextlib.ExitStack() as undo:
            undo.callback(remove, api, created["Id"])
            if created.get("Warnings"):  # Such as: this kernel cannot enforce that limit.
                engine.require_limits(api)
            remove_expired(api, created["Id"])
            # The engine removes an ended container at once, so its events are the only record.
            events = api.events(since=1, filters={"container": created["Id"]}, decode=True)
            undo.callback(events.close)
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            container = Container(api, created["Id"], api.attach_socket(created, streams), events)
            api.start(created)
            undo.pop_all()
        return container


class Container(Attached):
    def __init__(self, api: APIClient, identity: str, socket: Any, events: Any) -> None:
        super().__init__(socket)
        self.id = identity
        self._api = api
        self._events = events
        self._ended: asyncio.Task[Exit] | None = None

    async def wait(self) -> Exit:
        self._ended = self._ended or loop.spawn(loop.blocking(self._follow_events))
        return await asyncio.shield(self._ended)

    async def kill(self) -> None:
        self.close()  # First: the engine cannot remove a container whose output is backed up.
        try:
            async with asyncio.timeout(2 * GRACE_SECONDS):
                if not (self._ended and self._ended.done()) or self._ended.result() is _LOST:
                    await loop.blocking(remove, self._api, self.id)
                await self.wait()
        except TimeoutError:
            _warn_not_removed(self.id, f"it was still there after {2 * GRACE_SECONDS} seconds")

    def _follow_events(self) -> Exit:
        code, ended = None, _LOST
        cause: Cause = "exited"
        with contextlib.suppress(Exception):
            for event in self._events:
                if event["Action"] == "oom":
                    cause = "out_of_memory"
                elif event["Action"] == "die":
                    code = int(event["Actor"]["Attributes"]["exitCode"])
                elif event["Action"] in ("destroy", "remove"):  # Docker's word, and Podman's.
                    ended = Exit(code, cause)
                    self._events.close()  # The socket is freed by the next read, which finds none.
        return ended


def _adjust_for_podman(options: dict[str, Any]) -> None:
    """Adjust the options that Podman would treat otherwise than Docker."""
    host, text = options["host_config"], f"seccomp={SECCOMP.read_text()}"
    host["security_opt"] = [
        f"seccomp={SECCOMP}" if given == text else given for given in host["security_opt"]
    ]
    if host["network_mode"].startswith("container:"):  # It would keep the image's name server.
        host["security_opt"].append("mask=/etc/resolv.conf")  # With none, loopback is asked.
    # It would make these writable, as scratch with no budget.
    host["tmpfs"] = {"/run": "ro", "/var/tmp": "ro"} | host["tmpfs"]
    options["stop_signal"] = "SIGKILL"  # A forced removal would ask first, and wait ten seconds.


def remove(api: APIClient, container: str) -> None:
    try:
        api.remove_container(container, force=True, v=True)
    except NotFound:
        pass
    except APIError as error:
        if "already in progress" not in str(error.explanation):
            _warn_not_removed(container, str(error.explanation))
    except OSError:
        _warn_not_removed(container, "it did not answer")


def _warn_not_removed(container: str, cause: str) -> None:
    engine.warn_once(
        container,
        f"The engine did not remove the container {container[:12]}: {cause}. It may still be "
        f"running. Remove it with `docker rm -f {container[:12]}`, or restart the engine.",
    )


def remove_expired(api: APIClient, newest: str) -> None:
    """A hostile container can stop its own watchdog, and so outlive an owner that was killed.

    `newest` has just been created, so its date is the time on the engine's clock.
    """
    containers = api.containers(all=True, filters={"label": EXPIRES})
    now = next((found["Created"] for found in containers if found["Id"] == newest), 0)
    for container in containers:
        if _deadline(container) < now:
            remove(api, container["Id"])


def _deadline(container: Json) -> float:
    lifetime = re.fullmatch(r"\+([0-9]+)", container["Labels"][EXPIRES])
    return int(container["Created"]) + int(lifetime[1]) if lifetime else math.inf
