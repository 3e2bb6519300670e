"""The `harness` command. Each subcommand is a module here with a `run`, imported only when used."""

import importlib
import io
import logging
import signal
import sys

from harness.cli import exit_status
from harness.cli.arguments import parser
from harness.errors import ConfigError, SandboxError
from harness.text import printable


def main(argv: list[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a page's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="harness: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(importlib.import_module(f"harness.cli.{arguments.command}").run(arguments))
    except (ConfigError, SandboxError) as error:
        print(f"harness: {printable(str(error))}", file=sys.stderr)
        return exit_status.BAD_CONFIG if isinstance(error, ConfigError) else exit_status.NO_SANDBOX
    except ModuleNotFoundError as error:
        extras = {"mcp": "mcp", "review": "review", "serve": "agent,course"}
        extra = extras.get(arguments.command, "course")
        print(
            f"harness: this command needs {error.name}. Install the project with its extra: "
            f'pip install ".[{extra}]" in a clone.',
            file=sys.stderr,
        )
        return exit_status.BAD_CONFIG
    except KeyboardInterrupt:
        return exit_status.INTERRUPTED
    except BrokenPipeError:
        sys.stdout = None
        return exit_status.BROKEN_PIPE
