"""The policy file: `Browser`'s settings as versioned TOML."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.config import NUMBER, FilePath, Kinds, check_table, read_toml
from harness.errors import ConfigError
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import SandboxBudget
from harness.sandbox.sandbox import Sandbox

BROWSER_KEYS: Kinds = {
    "allow": list,
    "subresources": list,
    "resolve": list,
    "private_ranges": list,
    "ca_cert": str,
    "warm": int,
    "concurrency": int,
    "queue": int,
    "timeout_seconds": NUMBER,
    "wait_seconds": NUMBER,
    "sandbox": dict,
}
_BUDGET_KEYS: Kinds = {"cpu": NUMBER, "memory_bytes": int, "pids": int, "scratch_bytes": int}


def read_policy(path: FilePath) -> dict[str, Any]:
    """Keyword arguments for `Browser`. A path in the file is relative to the file."""
    settings = read_toml(path, BROWSER_KEYS)
    if "ca_cert" in settings:
        settings["ca_cert"] = (
            Path(path).expanduser().parent / Path(settings["ca_cert"]).expanduser()
        )
    if "sandbox" in settings:
        with naming(path):
            settings["sandbox"] = _sandbox(settings["sandbox"])
    return settings


@contextlib.contextmanager
def naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _sandbox(table: dict[str, Any]) -> Sandbox:
    check_table(table, {"image": str, **_BUDGET_KEYS}, "[sandbox]")
    image = table.pop("image", BROWSER_IMAGE)
    return Sandbox.container(image=image, budget=SandboxBudget(**table))
