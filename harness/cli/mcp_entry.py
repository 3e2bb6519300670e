"""`harness mcp --print-entry`: this command, as an entry for an MCP client's settings.

A client starts a server in a folder of its own choosing, and passes on few variables. So the entry
has whole paths, and each variable that says which engine, cluster or state folder is meant.
"""

import argparse
import json
import os
import re
import sys

from harness.cli.policy_options import browser_settings
from harness.gateway.proxy import PASSWORD_VARIABLE
from harness.install.system import say

_PATH_OPTIONS = (
    "--policy",
    "--learn",
    "--ca-cert",
    "--rules",
    "--audit-log",
    "--uploads",
    "--downloads",
)
_PATH_VARIABLES = (
    "HARNESS_STATE_DIR",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "KUBECONFIG",
    "PYTHONPATH",
)
_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "CONTAINER_HOST")
# For reaching a cluster, and for the program that a kubeconfig runs to sign in.
_CLUSTER_VARIABLES = (
    "PATH",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "AWS_PROFILE",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
)
_PASSWORD = re.compile(r"^((?:[\w+]+://)?[^:/]*):(?!//).*@", re.DOTALL)


def print_entry(arguments: argparse.Namespace) -> None:
    sandbox = browser_settings(arguments).get("sandbox")
    on_cluster = sandbox is not None and sandbox.name == "kubernetes"
    entry = {
        "command": sys.executable,
        "args": ["-P", "-m", "harness", *_words(sys.argv[1:])],
        "env": _variables(on_cluster),
    }
    print(json.dumps({"mcpServers": {"browser": entry}}, indent=2))


def _words(typed: list[str]) -> list[str]:
    words: list[str] = []
    for word in typed:
        if word != "--print-entry":
            words += word.split("=", 1) if word.startswith("--") else [word]
    for at, flag in enumerate(words[:-1]):
        if flag in _PATH_OPTIONS:
            words[at + 1] = _whole(words[at + 1])
        elif flag == "--proxy":
            words[at + 1] = _without_password(words[at + 1], PASSWORD_VARIABLE)
    return words


def _variables(on_cluster: bool) -> dict[str, str]:
    found = {}
    for name in (*_PATH_VARIABLES, *_VARIABLES, *(_CLUSTER_VARIABLES if on_cluster else ())):
        value = os.environ.get(name)
        if value and name in _PATH_VARIABLES:
            found[name] = os.pathsep.join(map(_whole, filter(None, value.split(os.pathsep))))
        elif value:
            found[name] = _without_password(value, name) if name != "PATH" else value
    if os.environ.get(PASSWORD_VARIABLE):
        _say_left_out(PASSWORD_VARIABLE)
    return found


def _whole(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _without_password(url: str, variable: str) -> str:
    if _PASSWORD.match(url):
        _say_left_out(variable)
    return _PASSWORD.sub(r"\1@", url)


def _say_left_out(variable: str) -> None:
    say(f"A password was left out. Give it to the client yourself, in {variable}.")
