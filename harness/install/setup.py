"""Set-up: make sure of an engine, a base image and the browser image."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

from docker import APIClient

from harness.errors import SandboxError
from harness.install import build_environment, engine, images
from harness.install.private_engine import PrivateEngine
from harness.install.system import as_root, distribution, find_program, install, say
from harness.resources import BROWSER_IMAGE, IMAGES

ImageName = Literal["debian", "node", "webkit"]
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def ensure_engine() -> APIClient:
    private = PrivateEngine.default()
    if not private.exists() or find_program("dockerd"):
        try:
            return engine.connect()
        except engine.NoEngine:
            pass
    if "debian" not in distribution():
        product = "Docker Desktop or Colima" if sys.platform == "darwin" else "Docker Engine"
        raise SandboxError(
            f"No Docker engine answers. Install and start {product} "
            f"(https://docs.docker.com/get-docker/), then run this again.{engine.podman_hint()}"
        )
    who = "You are root, so set-up goes on and starts" if os.geteuid() == 0 else "Set-up can start"
    say(f"No Docker engine answers. {who} a private one in {private.folder}.")
    if hint := engine.podman_hint():
        say(hint.strip())
    if not find_program("dockerd"):
        install("docker.io")
    private.create()
    return engine.connect()


def ensure_image(api: APIClient, name: ImageName, tag: str, *, fresh: bool = False) -> None:
    """Build images/NAME, if it is missing or was built from other files than today's."""
    found, wanted = images.labels(api, tag), images.fingerprint(IMAGES / name)
    built = None if found is None else found.get(images.CONTEXT_LABEL, wanted)
    if built == wanted and not fresh:
        return
    if built not in (None, wanted):
        say(f"{tag} is stale: it was built from files {built}, and they are now {wanted}.")
    base = images.base_of(IMAGES / name)
    if fresh or images.labels(api, base) is None:
        _get_base(api, base)
    say(f"Building {tag}. This takes a minute or two.")

    def progress(line: str) -> None:
        if line.startswith(("Step ", "STEP ", "Fetched ", "Successfully ", "Chromium ")):
            say("  " + line[:96])

    images.build(api, IMAGES / name, tag, fresh=fresh, progress=progress)


def ensure_all(*, fresh: bool = False) -> APIClient:
    api = ensure_engine()
    engine.require_limits(api)
    ensure_image(api, "debian", BROWSER_IMAGE, fresh=fresh)
    return api


def ensure_gvisor(api: APIClient) -> None:
    """Only the private engine is changed. Another's settings are its owner's to change."""
    if "runsc" in api.info()["Runtimes"]:
        return
    if not engine.is_private(api):
        raise SandboxError(
            "Your engine has no runtime runsc, and set-up changes no engine but its own. "
            "Add gVisor to it: https://gvisor.dev/docs/user_guide/install/"
        )
    if not find_program("runsc"):
        install("runsc")
    PrivateEngine.default().register("runsc", str(find_program("runsc")), ["--network=none"])
    deadline = time.monotonic() + 10
    while "runsc" not in api.info()["Runtimes"] and time.monotonic() < deadline:
        time.sleep(0.1)
    engine.require_runtime(api, "runsc")


def _get_base(api: APIClient, base: str) -> None:
    # An engine with no bridge is the private one, or one made like it for want of a registry.
    if not engine.has_bridge(api) and "debian" in distribution():
        return _bootstrap(api, base.removeprefix("debian:").removesuffix("-slim"))
    say(f"Pulling {base}.")
    images.pull(api, base)


def _bootstrap(api: APIClient, suite: str) -> None:
    """Make the base from Debian's packages, under the name that the Dockerfiles ask for."""
    if not find_program("mmdebstrap") or not Path(_KEYRING).exists():
        install("mmdebstrap", "debian-archive-keyring")
    say(f"Making debian:{suite}-slim from Debian's packages. This takes about half a minute.")
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "base.tar"
        command = ["mmdebstrap", "--variant=apt", f"--keyring={_KEYRING}"]
        command += [f"--dpkgopt=path-exclude=/usr/share/{d}/*" for d in ("doc", "man", "locale")]
        changes = ["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
        (Path(folder) / "ca.crt").write_bytes(build_environment.roots())
        (Path(folder) / "ca.crt").chmod(0o644)
        command.append(f"--customize-hook=upload {folder}/ca.crt {build_environment.ROOTS_FILE}")
        changes.append(build_environment.ROOTS_SETTING)
        as_root("make the base image", [*command, "--quiet", suite, str(archive)])
        api.import_image_from_file(str(archive), "debian", f"{suite}-slim", changes=changes)
