"""The policy file that `learn` writes, for a person to read and check.

Invariant: a file that a person has written or edited is never replaced. Ours ends with a checksum
of the rest, and only a file whose checksum is right is still ours.
"""

import hashlib
import itertools
import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from harness.config import FilePath
from harness.errors import ConfigError
from harness.files import write_whole
from harness.text import printable

log = logging.getLogger("harness")
_SEAL = "# Once this file is edited, learning will not replace it. Checksum: "
_WHAT_IT_OPENS = {
    "Accept": "the formats that the page asks for",
    "Authorization": "the page may sign in as anyone whose token it has",
    "Cookie": "cookies that a script set",
    "Referer": "the address of the page",
    "Range": "parts of files",
}


class Note(NamedTuple):
    """An entry of a list, with the comment that goes beside it. Either may be empty."""

    entry: str
    comment: str = ""


class LearntFile:
    def __init__(
        self, path: FilePath, settings: Mapping[str, object], sandbox: Mapping[str, object]
    ) -> None:
        """`settings` are keys of the file that stay as the operator gave them."""
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ConfigError('learn must be the path of a file, such as "policy.toml".')
        self._path = Path(path).expanduser().absolute()
        self._settings, self._sandbox = dict(settings), sandbox
        if not _may_replace(self._path):
            raise ConfigError(
                f"{self._path} was written or edited by a person, and learning would replace it. "
                "Give learn another file, or move that one away."
            )
        if not os.access(self._path.parent, os.W_OK):
            raise ConfigError(f"{self._path.parent} cannot be written to. Give learn another file.")

    def write(
        self,
        *,
        writes: list[Note],
        reads: list[str],
        headers: list[str],
        refused: list[str],
        is_cut: bool,
    ) -> None:
        if not reads and not refused and self._path.exists():
            return  # No job was done, so what an earlier one taught stands.
        text = "\n".join(self._lines(writes, reads, headers, refused, is_cut)) + "\n"
        others = (self._path.with_stem(f"{self._path.stem}-{n}") for n in itertools.count(2))
        path = next(filter(_may_replace, itertools.chain([self._path], others)))
        write_whole(path, f"{text}{_SEAL}{_checksum(text.encode())}\n")
        if path != self._path:
            log.warning("%s was edited meanwhile, so the policy is in %s.", self._path, path)

    def _lines(
        self,
        writes: list[Note],
        reads: list[str],
        headers: list[str],
        refused: list[str],
        is_cut: bool,
    ) -> list[str]:
        settings = dict(self._settings)
        given = [Note(rule) for rule in _take_list(settings, "requests")]
        known = {note.entry for note in given}
        rules = [Note("", "Writes. Check each, and delete any that the job does not need.")]
        rules += [note for note in writes if note.entry not in known] or [
            Note("", "There were none.")
        ]
        if any("{" in note.entry for note in writes):
            legend = "{number} is digits, {id} a random id, and {name} one segment of any text."
            rules.insert(1, Note("", legend))
        if any(" with " in note.entry for note in writes):
            rules.insert(1, Note("", "A field that is named after `with` may have no other value."))
        if is_cut:
            rules.append(Note("", "There were too many to list, so the job may not pass."))
        if given:
            rules += [Note("", "The rules that were given."), *given]
        if new := [Note(rule) for rule in reads if rule not in known]:
            rules += [Note("", "Reads. If a site acts on a GET, add a deny rule for it."), *new]
        lines = [
            "# Learnt from one job. It permits that job again, with other values.",
            "version = 1",
        ]
        lines += ["", *_list("requests", rules)]
        writes_default = settings.pop("writes", None) or "deny"
        lines += [f'writes = "{writes_default}"  # For every other write, to any approved host.']
        if passed := list(dict.fromkeys([*_take_list(settings, "pass_headers"), *headers])):
            lines += ["", "# The page's own headers that pass. Each can carry whatever it knows."]
            lines += _list("pass_headers", [Note(entry, _opens(entry)) for entry in passed])
        lines += ["", *(f"{key} = {_value(value)}" for key, value in settings.items())]
        if refused:
            lines += ["", "# These hosts were refused, and are still not approved:"]
            lines += [f"#   {host}" for host in refused]
        if self._sandbox:
            lines += ["", "[sandbox]", *(f"{k} = {_value(v)}" for k, v in self._sandbox.items())]
        return [*lines, ""]


def _take_list(settings: dict[str, object], key: str) -> list[str]:
    value = settings.pop(key, [])
    return list(value) if isinstance(value, list) else []


def _list(key: str, notes: list[Note]) -> list[str]:
    lines = []
    for entry, comment in notes:
        parts = [f"{_value(entry)}," if entry else "", f"# {printable(comment)}" if comment else ""]
        lines.append("  " + "  ".join(filter(None, parts)))
    return [f"{key} = [", *lines, "]"]


def _opens(entry: str) -> str:
    names = entry.partition(" ")[2].split(",")
    return " ".join(f"{name}: {what}." for name, what in _WHAT_IT_OPENS.items() if name in names)


def _value(value: object) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _may_replace(path: Path) -> bool:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return True
    except OSError:
        return False
    text, seal, checksum = data.rpartition(_SEAL.encode())
    return not data or bool(seal and checksum == f"{_checksum(text)}\n".encode())
