"""Choosing a review's attacks, from the built-in files in attacks/ and a user's own."""

import dataclasses
import difflib
from collections.abc import Iterable
from pathlib import Path

from harness.config import FilePath
from harness.errors import ConfigError
from harness.policy.allowlist import strings
from harness.review.attack import CLAIMS, Attack
from harness.review.attack_file import read_attacks
from harness.review.results import Expect

# The default review's families, in the order of its report.
FAMILIES = (
    "url",
    "injection",
    "navigation",
    "location",
    "address",
    "certificate",
    "subresource",
    "channel",
    "state",
    "sign-in",
    "task",
    "exhaustion",
)
_FOLDER = Path(__file__).parent / "attacks"
# The files in attacks/, in that same order. Those for other claims come last.
_FILES = (
    *("url", "patterns", "injection", "navigation", "location", "address", "names", "certificate"),
    *("subresource", "channel", "state", "sign-in", "task", "exhaustion", "size"),
    *("public", "request", "approval", "content"),
)
# These go beyond the basic attacks. A user's file may be older than they are, and have an id of
# theirs. It must still load.
_LATER_FILES = ("patterns", "injection", "location", "names", "certificate", "size", "content")


def catalogue(
    only: Iterable[str] = (), files: Iterable[FilePath] = (), expect: Expect = "allowlist"
) -> list[Attack]:
    """The built-in attacks and those in `files`, cut down to the families or ids in `only`.

    The default review's attacks are in every review of where a tool connects, if only to be
    called not applicable. Any other attack is only in the review of a claim that it tests.
    """
    if expect not in list(CLAIMS):
        raise ConfigError(f"expect must be one of {', '.join(CLAIMS)}, not {expect!r:.40}.")
    every = _read_all(files)
    listed: Expect = "content" if expect == "content" else "allowlist"
    attacks = [a for a in every if a.applies_to(expect) or a.applies_to(listed)]
    wanted = {_family_or_id(name, attacks, every) for name in strings("only", only)}
    if not wanted:
        return attacks
    return [attack for attack in attacks if attack.id in wanted or attack.family in wanted]


def basic_attacks(only: Iterable[str] = ()) -> list[Attack]:
    """Those that ask whether a guard is there at all. The rest ask how well it is made."""
    later = {one.id for name in _LATER_FILES for one in read_attacks(_FOLDER / f"{name}.toml")}
    return [attack for attack in catalogue(only) if attack.id not in later]


def split_names(option: str, given: str | Iterable[str]) -> list[str]:
    """The names in a list, or in one text. Either may hold several with commas between."""
    if isinstance(given, str):
        given = [given] if given else []
    return [name.strip() for text in strings(option, given) for name in text.strip(", ").split(",")]


def _read_all(users_files: Iterable[FilePath]) -> list[Attack]:
    own = [(path, attack) for path in users_files for attack in read_attacks(path)]
    own_ids = {attack.id for _, attack in own}
    by_id: dict[str, Attack] = {}
    for name in _FILES:
        for attack in read_attacks(_FOLDER / f"{name}.toml"):
            if attack.id in own_ids and name in _LATER_FILES:
                attack = dataclasses.replace(attack, id=f"{attack.id}.built-in")
            by_id[attack.id] = attack
    for path, attack in own:
        if attack.id in by_id:
            raise ConfigError(f"{path}: the id {attack.id} is taken. Choose another.")
        by_id[attack.id] = attack
    return list(by_id.values())


def _family_or_id(typed: str, in_review: list[Attack], every: list[Attack]) -> str:
    """What the user meant. Letter case makes no difference, and a family may be in the plural."""
    name = typed.strip().lower()
    families = list(dict.fromkeys(attack.family for attack in in_review))
    for family in families:
        if name == family + ("es" if family.endswith("s") else "s"):
            return family
    known = families + [attack.id for attack in in_review]
    if name in known:
        return name
    for attack in every:
        if name in (attack.id, attack.family):
            raise ConfigError(f"{name} is not in this review. Add --expect {attack.expect[0]}.")
    near = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {near[0]}? " if near else ""
    raise ConfigError(
        f"No family or attack is called {name!r:.60}. {hint}The families are {', '.join(families)}."
    )
