"""Building images, and saying what is wrong with one."""

import hashlib
import re
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils.build import exclude_paths

from harness.errors import SandboxError
from harness.install import build_environment, engine
from harness.resources import BROWSER_IMAGE, IMAGES
from harness.text import printable

CONTEXT_LABEL = "browser-sandbox-lab.context"


def fingerprint(context: Path) -> str:
    """Changes when any file that the build can see changes."""
    ignore = context / ".dockerignore"
    lines = ignore.read_text().splitlines() if ignore.is_file() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    digest = hashlib.sha256()
    for name in sorted(exclude_paths(str(context), patterns)):
        if (context / name).is_file():
            digest.update(name.encode() + hashlib.sha256((context / name).read_bytes()).digest())
    return digest.hexdigest()[:12]


def labels(api: APIClient, image: str) -> dict[str, str] | None:
    """An image's labels, or None if there is no such image."""
    try:
        return api.inspect_image(image)["Config"].get("Labels") or {}
    except NotFound:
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
    arguments = dict(arguments or {})
    build_environment.load_logins(api)
    if context.parent == IMAGES:
        arguments["BASE"] = _with_roots(api, arguments.get("BASE") or base_of(context))
    own_labels = {CONTEXT_LABEL: fingerprint(context)}
    _build(api, context, tag, arguments, progress, labels=own_labels, nocache=fresh)


def base_of(context: Path) -> str:
    """The image that one of ours is built on."""
    return str(re.findall(r"^ARG BASE=(\S+)", (context / "Dockerfile").read_text(), re.M)[0])


def pull(api: APIClient, image: str) -> None:
    build_environment.load_logins(api)
    try:
        failures = [e["error"] for e in api.pull(image, stream=True, decode=True) if "error" in e]
    except APIError as error:
        failures = [error.explanation]
    if failures:
        raise SandboxError(
            f"Could not pull {image}: {printable(str(failures[0]))}\n"
            "The engine pulls, so behind a proxy it needs that proxy and its root in its own "
            "settings. Or load the image with `docker load`."
        )


def _with_roots(api: APIClient, base: str) -> str:
    """`base`, or a layer on it, in which pip and npm trust what this machine does."""
    if labels(api, base) is None:
        pull(api, base)
    variables = api.inspect_image(base)["Config"].get("Env") or []
    if f"PIP_CERT={build_environment.ROOTS_FILE}" in variables:
        return base
    tag = "browser-sandbox-lab-base:" + re.sub(r"\W", "-", base)[-100:].strip("-")
    lines = [
        f"FROM {base}",
        f"COPY roots {build_environment.ROOTS_FILE}",
        build_environment.ROOTS_SETTING,
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Dockerfile").write_text("\n".join(lines))
        Path(folder, "roots").write_bytes(build_environment.roots())
        Path(folder, "roots").chmod(0o644)
        _build(api, Path(folder), tag, {}, lambda line: None)
    return tag


def _build(
    api: APIClient,
    context: Path,
    tag: str,
    arguments: dict[str, str],
    progress: Callable[[str], None],
    **options: Any,
) -> None:
    tail: deque[str] = deque(maxlen=25)
    proxies, on_loopback = build_environment.proxies(api)
    try:
        for event in api.build(
            str(context),
            tag=tag,
            buildargs=proxies | arguments,
            network_mode="host" if on_loopback or not engine.has_bridge(api) else None,
            forcerm=True,
            rm=True,
            decode=True,
            **options,
        ):
            text = re.sub(r"\x1b\[\d*m|\r", "", event.get("stream") or event.get("error") or "")
            text = build_environment.without_passwords(text, proxies)
            for line in filter(str.strip, printable(text).splitlines()):
                # A long line keeps its end, which is where the cause is.
                tail.append(re.sub("^(.{100}).{4,}(.{300})$", r"\1...\2", line))
                progress(line)
            if "error" in event:
                break
        else:
            return
    except APIError as error:
        tail.append(build_environment.without_passwords(str(error.explanation), proxies))
    output = "\n".join(tail)
    hint = build_environment.hint(output)
    raise SandboxError(f"Building {context} failed. Fix this and try again:\n{output}{hint}")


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
    """The error message for an image that the engine does not have."""
    if image != BROWSER_IMAGE:
        return f"The engine has no image {image}, and none is pulled unasked. Pull or build it."
    older = [tag for found in api.images(image.split(":")[0]) for tag in found["RepoTags"] or []]
    stale = [tag for tag in older if ":debian-" in tag]
    found = f" It has {', '.join(stale)}, for another Playwright version." if stale else ""
    return f"The engine has no image {image}.{found} Run `harness setup` to build it."
