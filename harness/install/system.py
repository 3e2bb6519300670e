"""What set-up needs from the machine: a state folder, root, and Debian's packages."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from harness.errors import SandboxError

_PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
# Debian starts a service as it installs it, unless policy-rc.d forbids that.
_INSTALL = """
set -e
export DEBIAN_FRONTEND=noninteractive
policy=/usr/sbin/policy-rc.d
saved=$policy.before-harness
if [ -e $policy ] && [ ! -e $saved ]; then mv $policy $saved; fi
trap 'rm -f $policy; if [ -e $saved ]; then mv $saved $policy; fi' EXIT
trap 'exit 1' INT TERM HUP
printf '#!/bin/sh\\nexit 101\\n' >$policy && chmod 755 $policy
new_units=
for unit in docker.service docker.socket containerd.service squid.service; do
    [ -e /lib/systemd/system/$unit ] || new_units="$new_units $unit"
done
apt-get update -qq || true
apt-get install -y -q --no-install-recommends "$@"
for unit in $new_units; do systemctl disable $unit >/dev/null 2>&1 || true; done
"""
_consented = False


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def state_folder() -> Path:
    if chosen := os.environ.get("HARNESS_STATE_DIR"):
        return Path(chosen).absolute()
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state) / "browser-sandbox-lab"


def find_program(name: str) -> str | None:
    return shutil.which(name, path=_PATH)


def distribution() -> set[str]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return set()
    return {release["ID"], *release.get("ID_LIKE", "").split()}


def as_root(purpose: str, command: list[str]) -> None:
    """Run a command as root, with its output on standard error. Ask first if that takes sudo."""
    global _consented
    if os.geteuid() != 0:
        if not _consented:
            if not (sys.stdin and sys.stdin.isatty() and find_program("sudo")):
                raise SandboxError(
                    f"It takes root to {purpose}. Run `harness setup` in a terminal, "
                    "where it can ask you before it uses sudo."
                )
            say(f"It takes root to {purpose}. Use sudo for this set-up? [y/N]")
            if input().strip().lower() not in ("y", "yes"):
                raise SandboxError(
                    "Nothing was changed. Start a Docker engine of your own instead."
                )
            _consented = True
        command = ["sudo", *command]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=2, env=os.environ | {"PATH": _PATH}, cwd="/"
    )
    if done.returncode:
        raise SandboxError(f"Could not {purpose}. Fix the error above and run this again.")


def install(*packages: str) -> None:
    say(f"Installing {', '.join(packages)} with apt. No system service is started or enabled.")
    as_root(f"install {', '.join(packages)}", ["sh", "-c", _INSTALL, "sh", *packages])
