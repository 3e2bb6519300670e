"""`harness engine`. It touches only the private engine, never the user's own."""

import argparse

from harness.errors import ConfigError
from harness.install.private_engine import PrivateEngine
from harness.install.system import say


def run(arguments: argparse.Namespace) -> int:
    private = PrivateEngine.default()
    if not private.exists():
        if arguments.action == "address":
            raise ConfigError("There is no private engine. `harness doctor` shows which is in use.")
        say("There is no private engine.")
    elif arguments.action == "address":
        private.start()
        print(private.address)
    elif arguments.action == "stop":
        private.stop()
        say("Stopped. It starts again when it is next needed.")
    else:
        private.remove()
        say(f"Removed {private.folder}, with its images. `harness setup` makes another.")
    return 0
