"""`harness login`. A password is never an argument, where `ps` and the shell's history see it."""

import argparse
import getpass
import json
import sys

from harness.browser import Logins
from harness.config import read_text
from harness.errors import ConfigError
from harness.install.system import say
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    logins = Logins()
    if arguments.action == "list":
        _list(logins)
    elif not arguments.name or (arguments.action == "add" and not arguments.origin):
        raise ConfigError("Give a name, and to add a login its --origin too.")
    elif arguments.action == "remove":
        logins.remove(arguments.name)
    else:
        _add(logins, arguments)
    return 0


def _list(logins: Logins) -> None:
    for name in logins.names():
        if not (login := logins.load(name)):
            continue
        if login.header:
            kind = f"header {login.header}"
        elif login.password:
            kind = "password"
        elif login.state:
            kind = "state"
        else:
            kind = "not enrolled"
        print(printable(f"{name}\t{login.origin}\t{kind}\t{login.username}"))


def _add(logins: Logins, arguments: argparse.Namespace) -> None:
    if arguments.name in logins.names() and not arguments.replace:
        raise ConfigError(f"{arguments.name} is already saved. Add --replace to change it.")
    if arguments.username and arguments.state:
        raise ConfigError("A login holds a password or a state. Give --username or --state.")
    if arguments.header is not None and (arguments.username or arguments.state or arguments.basic):
        raise ConfigError("--header goes with none of --username, --state and --basic.")
    if arguments.basic and not arguments.username:
        raise ConfigError("--basic needs --username. The password is then asked for.")
    password, value, state = "", "", None
    if arguments.header is not None:
        value = _read_secret("value")
    elif arguments.username:
        password = _read_secret("password")
    elif arguments.state:
        try:
            state = json.loads(read_text(arguments.state)) or {}
        except (json.JSONDecodeError, RecursionError) as error:
            raise ConfigError(
                f"{arguments.state} is not JSON: {error}. Give a storage state."
            ) from None
    logins.save(
        arguments.name,
        arguments.origin,
        username=arguments.username,
        password=password,
        state=state,
        refuse_empty=True,
        header=arguments.header or "",
        value=value,
        basic=arguments.basic,
    )
    say(f"Saved in {logins.folder}.")


def _read_secret(what: str) -> str:
    typed = getpass.getpass(f"{what.title()}: ") if sys.stdin.isatty() else sys.stdin.readline()
    if not (typed := typed.removeprefix("\ufeff").rstrip("\r\n")):
        raise ConfigError(f"No {what} was given. Type it, or pipe it in.")
    return typed
