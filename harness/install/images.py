"""Building images, and saying what is wrong with one."""

import hashlib
import re
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from docker import APIClient
from docker.errors import APIError, ImageNotFound
from docker.utils.build import exclude_paths

from harness.errors import SandboxError
from harness.install import engine
from harness.resources import BROWSER_IMAGE
from harness.text import printable

CONTEXT_LABEL = "browser-sandbox-lab.context"


def fingerprint(context: Path) -> str:
    """Changes when any file that the build can see changes."""
    ignore = context / ".dockerignore"
    patterns = ignore.read_text().splitlines() if ignore.is_file() else []
    wanted = [line.strip() for line in patterns if line.strip() and not line.startswith("#")]
    digest = hashlib.sha256()
    for name in sorted(exclude_paths(str(context), wanted)):
        if (context / name).is_file():
            digest.update(name.encode() + hashlib.sha256((context / name).read_bytes()).digest())
    return digest.hexdigest()[:12]


def labels(api: APIClient, image: str) -> dict[str, str] | None:
    """An image's labels, or None if there is no such image."""
    try:
        return api.inspect_image(image)["Config"].get("Labels") or {}
    except ImageNotFound:
        return None


def build(
    api: APIClient,
    context: Path,
    tag: str,
    *,
    arguments: Mapping[str, str] | None = None,
    fresh: bool = False,
    progress: Callable[[str], None] = lambda line: None,
) -> None:
    tail: deque[str] = deque(maxlen=25)
    try:
        for event in api.build(
            str(context),
            tag=tag,
            buildargs=dict(arguments or {}),
            labels={CONTEXT_LABEL: fingerprint(context)},
            network_mode=None if engine.has_bridge(api) else "host",
            nocache=fresh,
            forcerm=True,
            rm=True,
            decode=True,
        ):
            text = re.sub(r"\x1b\[\d*m|\r", "", event.get("stream") or event.get("error") or "")
            for line in filter(str.strip, printable(text).splitlines()):
                tail.append(line[:300])
                progress(line)
            if "error" in event:
                break
        else:
            return
    except APIError as error:
        tail.append(str(error.explanation))
    raise SandboxError(f"Building {context} failed. Fix this and try again:\n" + "\n".join(tail))


def build_once(api: APIClient, context: Path) -> str:
    """Build a `docker_path`, unless these very files have been built before."""
    if context.name == "Dockerfile" and context.is_file():
        context = context.parent
    if not (context / "Dockerfile").is_file():
        raise SandboxError(f"{context} has no Dockerfile. docker_path must be a folder with one.")
    tag = f"browser-sandbox-lab-built:{fingerprint(context)}"
    if labels(api, tag) is None:
        build(api, context, tag)
    return tag


def missing(api: APIClient, image: str) -> str:
    if image != BROWSER_IMAGE:
        return f"The engine has no image {image}, and none is pulled unasked. Pull or build it."
    older = [tag for found in api.images(image.split(":")[0]) for tag in found["RepoTags"] or []]
    stale = [tag for tag in older if ":debian-" in tag]
    found = f" It has {', '.join(stale)}, for another Playwright version." if stale else ""
    return f"The engine has no image {image}.{found} Run `harness setup` to build it."
