"""A project folder: what of it is copied, and how it is likely to be run."""

import io
import json
import os
import tarfile
from pathlib import Path

from harness.config import FilePath, read_text
from harness.errors import ConfigError
from harness.tunnel.frames import Json

MAX_BYTES = 200_000_000
# Most particular first: Remix and Nuxt projects list Vite or Express too.
_FRAMEWORKS = {
    "next": ("next dev --port {}", 3000),
    "nuxt": ("nuxt dev --port {}", 3000),
    "@remix-run/dev": ("remix vite:dev --port {}", 5173),
    "vite": ("vite --port {} --strictPort", 5173),
}


def left_out(name: str) -> bool:
    """node_modules is built for the host, and .npmrc often holds a token."""
    return name.lower().startswith(".env") or name.lower() in (".git", ".npmrc", "node_modules")


def pack(folder: Path) -> bytes:
    archive, root = io.BytesIO(), folder.resolve()

    def keep(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        path = root / entry.name
        if entry.name != "." and left_out(path.name):
            return None
        if entry.issym():
            target = Path(os.path.realpath(path))
            if not target.is_relative_to(root) or any(
                map(left_out, target.relative_to(root).parts)
            ):
                return None
            entry.linkname = os.path.relpath(target, path.parent)
        elif not (entry.isfile() or entry.isdir() or entry.islnk()):
            return None
        if archive.tell() + entry.size > MAX_BYTES:
            raise ConfigError(
                f"{folder} is over 200 MB, at {entry.name}. Preview a smaller folder."
            )
        entry.mode |= 0o700 if entry.isdir() else 0o600
        return entry

    try:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.add(root, ".", filter=keep)
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be copied: {error.strerror}.") from None
    return archive.getvalue()


def suggest(folder: FilePath) -> Json:
    """`setup`, `command`, `port` and `ready`, from the folder's package.json."""
    path = Path(folder) / "package.json"
    try:
        package = json.loads(read_text(path))
        uses = {*package.get("dependencies", {}), *package.get("devDependencies", {})}
        scripts = dict(package.get("scripts", {}))
    except (json.JSONDecodeError, AttributeError, TypeError) as error:
        raise ConfigError(f"{path} is not a valid package.json: {error}.") from None
    install = "npm ci" if path.with_name("package-lock.json").exists() else "npm install"
    common = {"setup": f"{install} --no-audit --no-fund", "ready": "/"}
    for name, (command, port) in _FRAMEWORKS.items():
        if name in uses:
            command = command if "vite" in uses else command.replace("vite:", "")
            return common | {"command": f"npx {command.format(port)}", "port": port}
    if "express" in uses:  # It is given PORT, which most such apps read.
        command = "npm start" if "start" in scripts else "node ."
        return common | {"command": command, "port": 3000}
    raise ConfigError(f"{path} names no framework that is known here. Give command and port.")
