"""`harness mcp --print-entry`, and a client that starts what it printed."""

import asyncio
import json
import os
import re
import subprocess
import sys

from mcp import Client, StdioServerParameters

SECRET = "s3cret"


def printed(folder, *options, **variables):
    command = [sys.executable, "-m", "harness", "mcp", "--print-entry", *options]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    assert SECRET not in done.stdout + done.stderr
    return json.loads(done.stdout)["mcpServers"]["browser"], done.stderr


def test_a_client_in_another_folder_gets_the_same_policy_and_state(tmp_path):
    (tmp_path / "policy.toml").write_text('version = 1\nallow = ["a.test"]\nwarm = 0')
    options = ["--policy=policy.toml", "--audit-log", "audit", "--tools", "browser_sign_in"]
    login = ["login", "add", "shop", "--origin", "https://a.test", "--username", "ada"]
    subprocess.run(
        [sys.executable, "-m", "harness", *login],
        input=SECRET.encode() * 2,
        env=os.environ | {"HARNESS_STATE_DIR": str(tmp_path / "state")},
        check=True,
    )
    entry, _ = printed(tmp_path, *options, HARNESS_STATE_DIR="state")

    async def instructions():
        async with Client(StdioServerParameters(**entry, cwd="/")) as client:
            return client.instructions

    assert "shop" in asyncio.run(instructions()) and (tmp_path / "audit").exists()


def test_the_entry_names_the_engine_and_the_cluster_and_holds_no_secret(tmp_path):
    (tmp_path / "policy.toml").write_text('version = 1\n[sandbox]\nprovider = "kubernetes"')
    proxy = f"http://me:{SECRET}@{SECRET}@proxy.test:3128"
    entry, said = printed(
        tmp_path,
        *("--policy", "policy.toml", "--proxy", proxy.removeprefix("http://")),
        KUBECONFIG="one:two",
        DOCKER_CONTEXT="colima",
        DOCKER_HOST="ssh://me@engine.test:22",
        HTTPS_PROXY=proxy,
        HARNESS_PROXY_PASSWORD=SECRET,
        OPENAI_API_KEY=SECRET,
        AWS_SECRET_ACCESS_KEY=SECRET,
    )
    wanted = {
        "KUBECONFIG": f"{tmp_path}/one:{tmp_path}/two",
        "DOCKER_CONTEXT": "colima",
        "DOCKER_HOST": "ssh://me@engine.test:22",
        "HTTPS_PROXY": "http://me@proxy.test:3128",
    }
    assert wanted.items() <= entry["env"].items() and entry["args"][-1] == "me@proxy.test:3128"
    assert "HTTPS_PROXY" in said and "HARNESS_PROXY_PASSWORD" in said


def test_every_option_that_takes_a_path_gets_a_whole_one(tmp_path):
    usage = subprocess.check_output([sys.executable, "-m", "harness", "mcp", "--help"], text=True)
    flags = set(re.findall(r"(--[\w-]+) (?:FILE|DIR)", usage))
    (tmp_path / "a").write_text("version = 1")
    entry, _ = printed(tmp_path, *(f"{flag}=a" for flag in flags))
    assert entry["args"].count(str(tmp_path / "a")) == len(flags) >= 6
