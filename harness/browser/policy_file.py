"""The policy file: `Browser`'s settings as versioned TOML."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.config import NUMBER, FilePath, Kinds, check_table, read_toml
from harness.errors import ConfigError
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import usual_budget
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
    "user_agent": str,
    "language": str,
    "timezone": str,
    "hidden_text": str,
    "proxy": str,
    "proxy_resolves": bool,
    "any_public": str,
    "requests": list,
    "attach": list,
    "pass_headers": list,
    "writes": str,
    "learn": str,
    "sandbox": dict,
}
_SANDBOX_KEYS: Kinds = {
    **dict.fromkeys(("provider", "image", "runtime", "namespace", "context"), str),
    "chromium_sandbox": bool,
}
_BUDGET_KEYS: Kinds = {"cpu": NUMBER, "memory_bytes": int, "pids": int, "scratch_bytes": int}


SECTIONS: dict[str, Kinds] = {
    "tools": {"offer": list, "rules": str, "mode": str, "audit_log": str, "known_urls": list},
    "agent": {
        "name": str,
        "instructions": str,
        "max_steps": int,
        "timeout_seconds": NUMBER,
        "options": dict,
    },
    "task": {
        **dict.fromkeys(("screenshots", "results", "uploads", "downloads"), str),
        "idle_seconds": NUMBER,
        "total_seconds": NUMBER,
    },
    "preview": {
        **dict.fromkeys(("folder", "setup", "command", "ready", "ca_cert"), str),
        "port": int,
        "ready_timeout_s": NUMBER,
        "allow": list,
        "private_ranges": list,
    },
}
_PATHS = (
    "ca_cert",
    "learn",
    "rules",
    "audit_log",
    "instructions",
    "screenshots",
    "uploads",
    "downloads",
    "folder",
)


def _read(path: FilePath) -> dict[str, Any]:
    """The whole file, checked. A path in it is relative to the file."""
    top = read_toml(path, {**BROWSER_KEYS, **dict.fromkeys(SECTIONS, dict)})
    tables = [top]
    for name in SECTIONS.keys() & top.keys():
        required = ["folder", "command", "port"] if name == "preview" else []
        tables.append(check_table(top[name], SECTIONS[name], f"{path}, [{name}]", required))
    if top.get("task", {}).get("downloads") == "":  # It would mean this file's own folder.
        raise ConfigError(f"{path}, [task]: downloads is empty. Name a folder, or remove the line.")
    for table in tables:
        for key in table.keys() & _PATHS:
            table[key] = Path(path).expanduser().parent / Path(table[key]).expanduser()
    return top


def read_section(path: FilePath | None, name: str) -> dict[str, Any]:
    return dict(_read(path).get(name, {})) if path else {}


def read_policy(path: FilePath) -> dict[str, Any]:
    """Keyword arguments for `Browser`."""
    settings = {key: value for key, value in _read(path).items() if key not in SECTIONS}
    if "sandbox" in settings:
        with naming(path):
            settings["sandbox"] = _sandbox(settings["sandbox"])
    return settings


def as_settings(**given: Any) -> dict[str, object]:
    """`Browser`'s arguments as a file would give them, less those that are not set."""
    usual = {"timeout_seconds": 15, "wait_seconds": 5, "hidden_text": "drop"}
    settings = {
        key: value
        for key, value in given.items()
        if (value != usual[key] if key in usual else value)
    }
    if "ca_cert" in settings:
        settings["ca_cert"] = str(Path(settings["ca_cert"]).expanduser().absolute())
    if "proxy" in settings:  # Its password can be given in the environment.
        settings["proxy"] = re.sub(
            r"^((?:\w+://)?[^:]*):(?!//).*@", r"\1@", settings["proxy"].strip()
        )
    return settings


def as_sandbox_table(sandbox: Sandbox) -> dict[str, object]:
    """The [sandbox] table that declares it. A provider of the operator's own cannot be named."""
    declared = sandbox.declaration
    usual = dataclasses.asdict(usual_budget(declared.runtime, declared.chromium_sandbox))
    table: dict[str, object] = {
        "provider": sandbox.name if sandbox.name == "kubernetes" else None,
        **sandbox.cluster,
        "image": declared.image if declared.image != BROWSER_IMAGE else None,
        "runtime": declared.runtime,
        "chromium_sandbox": declared.chromium_sandbox,
        **{k: v for k, v in dataclasses.asdict(declared.budget).items() if v != usual[k]},
    }
    return {key: value for key, value in table.items() if value}


@contextlib.contextmanager
def naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _sandbox(table: dict[str, Any]) -> Sandbox:
    check_table(table, {**_SANDBOX_KEYS, **_BUDGET_KEYS}, "[sandbox]")
    sizes = {key: table.pop(key) for key in _BUDGET_KEYS.keys() & table.keys()}
    usual = usual_budget(table.get("runtime"), table.get("chromium_sandbox", False))
    table.setdefault("image", BROWSER_IMAGE)
    table["budget"] = dataclasses.replace(usual, **sizes)
    provider = table.pop("provider", "docker")
    if provider == "kubernetes":
        return Sandbox.kubernetes(**table)
    if provider != "docker":
        raise ConfigError('[sandbox]: provider must be "docker" or "kubernetes".')
    if stray := sorted(table.keys() & {"namespace", "context"}):
        raise ConfigError(f'[sandbox]: {stray[0]} needs provider = "kubernetes". Add that line.')
    return Sandbox.container(**table)
