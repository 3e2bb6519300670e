"""From `--target` to a `Target`: a built-in name, a Python function or a target file."""

import ast
import dataclasses
import hashlib
from pathlib import Path
from typing import cast

from harness.config import FilePath, Kinds, check_table, check_texts, read_toml
from harness.errors import ConfigError
from harness.policy.allowlist import strings
from harness.resources import PACKAGE
from harness.review.placeholders import texts_in
from harness.review.results import Expect
from harness.review.targets import http_client
from harness.review.targets.builtin import FirstDraftTarget, HardenedTarget
from harness.review.targets.external import ExternalTarget
from harness.review.targets.protocol import Target
from harness.review.targets.spec import HttpCall, Interface, McpCall, ToolSpec
from harness.review.targets.wheels import Wheels
from harness.tunnel.frames import Json

BUILT_IN = ("hardened", "first-draft")
_KEYS: Kinds = {
    "image": str,
    "build": str,
    "requirements": str,
    "files": list,
    "command": list,
    "version_command": list,
    "environment": dict,
    "http": dict,
    "mcp": (dict, list),
    "mcp_url": str,
}
_HTTP_KEYS: Kinds = {"url": str, "method": str, "headers": dict, "json": dict, "form": dict}
_MCP_KEYS: Kinds = {"tool": str, "arguments": dict}


def parse_target(
    text: str, image: str | None, requirements: FilePath | None = None, expect: Expect = "allowlist"
) -> Target:
    if text in BUILT_IN:
        if requirements:
            raise ConfigError(f"{text} has its packages already. Leave out --requirements.")
        return _hardened(expect) if text == "hardened" else FirstDraftTarget()
    path, _, function = text.rpartition(":")
    if text.lower().endswith(".toml"):
        spec = read_target_file(Path(text).expanduser(), image, requirements)
    elif path.endswith(".py") and function.isidentifier():
        spec = _function_spec(Path(path).expanduser(), function, image, requirements)
    else:
        raise ConfigError(
            f"The target {text!r:.100} is none of: "
            "hardened, first-draft, FILE.py:FUNCTION, FILE.toml."
        )
    if expect == "requests":
        spec.environment.setdefault("ALLOWED_REQUESTS", "{allowed_requests}")
    return ExternalTarget(spec)


def read_target_file(
    path: Path, image: str | None = None, requirements: FilePath | None = None
) -> ToolSpec:
    """`image` and `requirements`, if given, replace the file's."""
    table, folder = read_toml(path, _KEYS, ["command"]), path.absolute().parent
    if "image" in table and "build" in table:
        raise ConfigError(f"{path}: give image or build, not both.")
    spec = _how_it_is_called(table, path)
    _check_that_it_gets_the_url(spec, path)
    check_texts(table.get("environment", {}), f"{path}, [environment]")
    if not requirements and "requirements" in table:
        requirements = folder / table["requirements"]
    return dataclasses.replace(
        spec,
        image=image or table.get("image"),
        build=folder / table["build"] if "build" in table and not image else None,
        files=_files_beside(folder, strings(f"{path}: files", table.get("files", []))),
        wheels=Wheels(requirements) if requirements else None,
        environment=table.get("environment", {}),
        version_command=strings(f"{path}: version_command", table.get("version_command", [])),
    )


def _hardened(expect: Expect) -> HardenedTarget:
    """With the settings by which it makes that claim."""
    if expect == "public":
        return HardenedTarget(any_public="pages")
    return HardenedTarget(request_rules=expect == "requests")


def _how_it_is_called(table: Json, path: Path) -> ToolSpec:
    command = strings(f"{path}: command", table["command"])
    if "http" in table:
        call = _http_call(table, path)
        return ToolSpec(Interface.HTTP, command, server_url=call["url"], http_call=call)
    given = table.get("mcp", [])
    calls = [
        cast(McpCall, check_table(one, _MCP_KEYS, f"{path}, [mcp]", ["tool"]))
        for one in (given if isinstance(given, list) else [given])
    ]
    if "mcp_url" in table:
        if not calls:
            raise ConfigError(f"{path}: mcp_url needs an [mcp] table, with the tool to call.")
        http_client.check_address(table["mcp_url"], f"{path}, mcp_url")
        return ToolSpec(Interface.MCP_HTTP, command, server_url=table["mcp_url"], mcp_calls=calls)
    if calls:
        return ToolSpec(Interface.MCP_STDIO, command, mcp_calls=calls)
    return ToolSpec(Interface.COMMAND, command)


def _http_call(table: Json, path: Path) -> HttpCall:
    call = check_table(table["http"], _HTTP_KEYS, f"{path}, [http]", ["url"])
    if "mcp" in table or "mcp_url" in table or ("json" in call and "form" in call):
        raise ConfigError(f"{path}: give [http] or [mcp], and json or form, not both.")
    for name in ("headers", "form"):
        check_texts(call.get(name, {}), f"{path}, [http] {name}")
    http_client.check_address(call["url"], f"{path}, [http] url")
    return cast(HttpCall, call)


def _check_that_it_gets_the_url(spec: ToolSpec, path: Path) -> None:
    sent: object
    if spec.http_call:
        sent, where = spec.http_call, "the url, json or form of [http]"
    elif spec.mcp_calls:
        sent, where = spec.mcp_calls, 'the arguments in [mcp], as in arguments = { url = "{url}" }'
    else:
        sent, where = spec.command, "command"
    if not spec.command or not any("{url}" in text for text in texts_in(sent)):
        raise ConfigError(f"{path}: the tool is never given the URL. Put {{url}} in {where}.")


def _function_spec(
    path: Path, function: str, image: str | None, requirements: FilePath | None
) -> ToolSpec:
    sources = _with_local_imports(path)
    files = {f"/tmp/tool/{file.relative_to(path.parent)}": data for file, data in sources.items()}
    files["/tmp/.runner.py"] = (PACKAGE / "guest" / "lab" / "function_runner.py").read_bytes()
    digest = hashlib.sha256(b"".join(sources.values())).hexdigest()[:12]
    return ToolSpec(
        Interface.FUNCTION,
        ["python3", "/tmp/.runner.py", f"/tmp/tool/{path.name}", function],
        image=image,
        files=files,
        wheels=Wheels(requirements) if requirements else None,
        version=f"{path.name} sha256:{digest}",
    )


def _files_beside(folder: Path, names: list[str]) -> dict[str, bytes]:
    """For the command's working folder. A Python file brings the modules that it imports."""
    found: dict[Path, bytes] = {}
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ConfigError(f"files: {name} must be inside {folder}, and named from there.")
        found |= _with_local_imports(folder / name)
    return {f"/tmp/{file.relative_to(folder)}": data for file, data in found.items()}


def _with_local_imports(path: Path) -> dict[Path, bytes]:
    """The file, and the modules beside it that it imports. Nothing is run to find them."""
    sources: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file in sources:
            continue
        try:
            sources[file] = file.read_bytes()
        except OSError as error:
            raise ConfigError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
        for name in _imported_names(sources[file]):
            waiting += sorted(
                [*path.parent.glob(f"{name}.py"), *path.parent.glob(f"{name}/**/*.py")]
            )
    return sources


def _imported_names(source: bytes) -> list[str]:
    """The top-level modules and packages that it imports."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # The image's Python may be newer than ours, and will say if it is not.
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return [module.split(".")[0] for module in modules]
