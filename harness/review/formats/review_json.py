"""review.json. A file of an earlier release is brought up to date here, as it is read."""

import json
from typing import cast, get_args

from harness.config import FilePath, read_text
from harness.errors import ConfigError
from harness.files import write_whole
from harness.review.attack import Attack
from harness.review.catalogue import catalogue
from harness.review.results import SEVERITIES, VERDICTS, PageVerdict, ReviewData
from harness.tunnel.frames import Json

VERSION = 1


def write(path: FilePath, data: ReviewData, not_shown: list[str]) -> None:
    stored = {"version": VERSION, **data, "partial": bool(data["not_run"]), "not_shown": not_shown}
    write_whole(path, json.dumps(stored, indent=1) + "\n")


def read(path: FilePath) -> ReviewData:
    text = read_text(path)
    try:
        stored = json.loads(text)
        version = stored["version"]
        if not isinstance(version, int):  # A SARIF file has a version too.
            raise TypeError
        if version == VERSION:
            return _checked(_migrated(stored))
    except (ConfigError, ValueError, KeyError, TypeError, AttributeError):
        raise ConfigError(f"{path} is not a review.json. Give one from `harness review`.") from None
    raise ConfigError(
        f"{path} is version {version!r:.20}; this harness reads {VERSION}. Upgrade it."
    )


def _migrated(stored: Json) -> Json:
    """The first release stored no settings, no ratings and no list of the attacks left out.

    The last two come from today's catalogue. So does `owasp`, which the second release lacked too.
    Both ran an attack once at most. Whatever the file does hold is kept.
    """
    expect = stored.get("settings", {}).get("expect", "allowlist")
    today = {attack.id: attack for attack in catalogue(expect=expect)}
    for result in stored["attacks"]:
        attack = today.get(result["id"], Attack)  # The class has the defaults.
        result.setdefault("cause", attack.cause)
        result.setdefault("severity", attack.severity)
        result.setdefault("cwe", attack.cwe)
        result.setdefault("owasp", list(attack.owasp))
        result.setdefault("runs", 0 if result["evidence"]["summary"].startswith("Not run") else 1)
        result.setdefault("leaks", int(result["verdict"] == "leaked"))
    run = {result["id"] for result in stored["attacks"]}
    not_run = [name for name in today if name not in run]
    return {"baseline": None, "not_run": not_run, "settings": {}, "baseline_of": None} | stored


def _checked(stored: Json) -> ReviewData:
    """Raises KeyError or ValueError. A key that a later release has added is passed over."""
    for result in stored["attacks"]:
        rated = result["verdict"] in VERDICTS and result["severity"] in SEVERITIES
        if not (result["id"] and rated):
            raise ValueError
    for page in stored["pages"]:
        if not (page["id"] and page["verdict"] in get_args(PageVerdict)):
            raise ValueError
    return cast(ReviewData, {key: stored[key] for key in ReviewData.__annotations__})
