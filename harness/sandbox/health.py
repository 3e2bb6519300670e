"""The checks behind `harness doctor`."""

import json
import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from docker.errors import DockerException

from harness.errors import SandboxError
from harness.resources import BROWSER_IMAGE, IMAGES, PLAYWRIGHT_VERSION
from harness.sandbox import engine, images
from harness.sandbox.sandbox import Sandbox

_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
_LAUNCH = """
import json
from importlib.metadata import version
from playwright.sync_api import sync_playwright
with sync_playwright() as p:
    print(json.dumps([version("playwright"), p.chromium.launch().version]))
"""


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def findings(image: str = BROWSER_IMAGE) -> Iterator[Finding]:
    """Stops after a failure that the later checks depend on."""
    checks: dict[str, Callable[[], str]] = {
        "python": platform.python_version,  # An older one could not have imported this.
        "engine": _engine,
        "limits": _limits,
        "disk": _disk,
        "image": lambda: _image(image),
        "architecture": lambda: _architecture(image),
        "browser": lambda: _browser(image),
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
    return f"Docker {api.version()['Version']}, {whose}"


def _limits() -> str:
    engine.require_limits(api := engine.connect())
    if (memory := api.info()["MemTotal"] / 2**30) < 1.8:
        raise SandboxError(f"The engine has {memory:.1f} GiB of memory. Give it at least 2.")
    return "memory, CPU and process limits are enforced"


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
    if machine not in _MACHINES:
        raise SandboxError(f"Playwright has no build for {machine}. Use x86_64 or aarch64.")
    if built != _MACHINES[machine]:
        raise SandboxError(
            f"The image is {built}, the engine {machine}. `harness setup --rebuild`."
        )
    return str(machine)


def _browser(image: str) -> str:
    result = Sandbox.container(image=image).execute(_LAUNCH)
    if result.exit_code != 0:
        errors = [line for line in result.stderr.splitlines() if "Error" in line]
        cause = errors[-1] if errors else result.status.value
        raise SandboxError(f"Chromium did not launch ({cause}). Run `harness setup --rebuild`.")
    playwright, chromium = json.loads(result.stdout)
    if playwright != PLAYWRIGHT_VERSION:
        raise SandboxError(
            f"The image has Playwright {playwright}, and this harness needs {PLAYWRIGHT_VERSION}. "
            "Run `harness setup --rebuild`."
        )
    return f"Playwright {playwright} launches Chromium {chromium}"
