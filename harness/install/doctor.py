"""The checks behind `harness doctor`."""

import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from docker.errors import DockerException

from harness.errors import SandboxError
from harness.install import engine, images
from harness.resources import BROWSER_IMAGE, IMAGES

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "amd64": "amd64", "arm64": "arm64"}


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def examine(image: str, check_browser: Callable[[str], str]) -> Iterator[Finding]:
    """Stops after a failure that later checks depend on. `check_browser` is given the image."""
    checks: dict[str, Callable[[], str]] = {
        "python": platform.python_version,  # An older one could not have imported this.
        "engine": _engine,
        "limits": _limits,
        "disk": _disk,
        "image": lambda: _image(image),
        "architecture": lambda: _architecture(image),
        "browser": lambda: check_browser(image),
    }
    for name, check in checks.items():
        try:
            yield Finding(name, True, check())
        except (SandboxError, DockerException, OSError) as error:
            yield Finding(name, False, str(error))
            if name in ("engine", "image"):
                return


def _engine() -> str:
    api = engine.connect()
    whose = "the private engine" if engine.is_private(api) else "your own engine"
    if api.info()["OSType"] != "linux":
        raise SandboxError("The engine runs Windows containers. Switch it to Linux containers.")
    kind = "Podman" if engine.is_podman(api) else "Docker"
    return f"{kind} {api.version()['Version']}, {whose}"


def _limits() -> str:
    engine.require_limits(api := engine.connect())
    if (memory := api.info()["MemTotal"] / 2**30) < 1.8:
        raise SandboxError(f"The engine has {memory:.1f} GiB of memory. Give it at least 2.")
    caveat = "" if api.info().get("SwapLimit") else ", but swap is not limited"
    return f"memory, CPU and process limits are enforced{caveat}"


def _disk() -> str:
    folder = engine.connect().info()["DockerRootDir"]
    try:
        free = shutil.disk_usage(folder).free / 1e9
    except OSError:
        return "not measured: the engine's disk is out of this user's sight"
    if free < 2:
        raise SandboxError(f"{free:.1f} GB free in {folder}. Free 2 GB: `docker image prune`.")
    return f"{free:.0f} GB free"


def _image(image: str) -> str:
    api, wanted = engine.connect(), images.fingerprint(IMAGES / "debian")
    if (labels := images.labels(api, image)) is None:
        raise SandboxError(images.missing(api, image))
    if image == BROWSER_IMAGE and (built := labels.get(images.CONTEXT_LABEL, wanted)) != wanted:
        raise SandboxError(
            f"{image} is stale: it was built from files {built}, and they are now {wanted}. "
            "Run `harness setup`."
        )
    return f"{image}, {api.inspect_image(image)['Size'] / 1e6:.0f} MB"


def _architecture(image: str) -> str:
    api = engine.connect()
    machine, built = api.info()["Architecture"], api.inspect_image(image)["Architecture"]
    if machine not in _ARCHITECTURES:
        raise SandboxError(f"Playwright has no build for {machine}. Use x86_64 or aarch64.")
    if built != _ARCHITECTURES[machine]:
        raise SandboxError(
            f"The image is {built}, the engine {machine}. `harness setup --rebuild`."
        )
    return str(machine)
