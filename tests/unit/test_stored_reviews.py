"""Files of earlier releases open whole. Each sample was written, or read, by its own release."""

import dataclasses
import json
import shutil

import pytest
from helpers import ROOT

from harness import ConfigError
from harness.review import AttackResult, Report
from harness.review.attack_file import read_attacks
from harness.review.formats import markdown
from harness.review.results import ReviewData
from harness.review.targets.parsing import read_target_file
from harness.review.targets.spec import Interface, ToolSpec

FIRST = ROOT / "tests" / "formats" / "review-1.json"
SECOND = ROOT / "tests" / "formats" / "release-2"


def saved_again(path, folder):
    Report.load(path).save(folder / "again.json")
    return json.loads((folder / "again.json").read_text())


def test_a_review_of_the_first_release_loses_nothing_and_gains_ratings(tmp_path):
    stored, again = json.loads(FIRST.read_text()), saved_again(FIRST, tmp_path)
    ratings = {"severity": "high", "cwe": "CWE-918", "cause": again["attacks"][0]["cause"]}
    ratings |= {"owasp": ["LLM02:2026", "LLM03:2026"], "runs": 1, "leaks": 1}
    assert again.pop("attacks") == [stored.pop("attacks")[0] | ratings] and ratings["cause"]
    assert again.items() >= stored.items() and again["partial"]
    assert Report.load(tmp_path / "again.json") == Report.load(FIRST)


def test_an_attack_of_the_first_release_that_is_not_built_in_gets_the_defaults(tmp_path):
    (path := tmp_path / "mine.json").write_text(FIRST.read_text().replace("redirect-302", "mine"))
    (cause,) = Report.load(path).causes
    assert (cause.severity, cause.cwes) == ("medium", ["CWE-693"])


def test_a_review_of_the_second_release_loses_nothing_and_gains_its_runs(tmp_path):
    stored = json.loads((SECOND / "review.json").read_text())
    again = saved_again(SECOND / "review.json", tmp_path)
    for then, now in zip(stored.pop("attacks"), again["attacks"], strict=True):
        assert now.items() >= then.items()
        assert (now["runs"], now["leaks"]) == (
            bool(then["evidence"]["page"]),
            then["verdict"] == "leaked",
        )
    assert again.items() >= stored.items() and any(now["owasp"] for now in again["attacks"])


def test_its_summary_is_known_as_ours_and_its_verdict_is_the_same_today():
    summary, report = (SECOND / "summary.md").read_text(), Report.load(SECOND / "review.json")
    assert markdown.is_untouched(summary) and f"**{report.headline}**: {report.tally}" in summary


@pytest.mark.parametrize("path", [FIRST, SECOND / "review.json"])
def test_what_is_loaded_has_the_keys_of_its_types(path):
    report = Report.load(path)
    assert vars(report).keys() - {"files"} == ReviewData.__annotations__.keys()
    for result in report.attacks:
        assert AttackResult.__required_keys__ <= result.keys() <= set(AttackResult.__annotations__)


@pytest.mark.parametrize(
    "change", [('"leaked"', '"lost"'), ('"high"', '"grave"'), ('"date"', '"d"')]
)
def test_a_damaged_review_is_refused(tmp_path, change):
    path = shutil.copy(SECOND / "review.json", tmp_path / "b.json")
    path.write_text(path.read_text().replace(*change))
    with pytest.raises(ConfigError, match=r"is not a review\.json"):
        Report.load(path)


def test_an_attack_file_means_what_it_meant():
    today = [dataclasses.asdict(attack) for attack in read_attacks(SECOND / "attacks.toml")]
    then = json.loads((SECOND / "attacks-as-read.json").read_text())
    assert [{key: now[key] for key in then[0]} for now in json.loads(json.dumps(today))] == then


def test_a_target_file_opens_whole():
    url = "http://127.0.0.1:8000/read"
    assert read_target_file(SECOND / "target.toml") == ToolSpec(
        Interface.HTTP,
        ["python3", "-m", "service", "--allow", "{allowed_hosts}"],
        image="browser-sandbox-lab:debian-1.61.0",
        environment={"LOG_LEVEL": "error"},
        server_url=url,
        http_call={
            "url": url,
            "method": "put",
            "headers": {"Accept": "text/plain"},
            "json": {"url": "{url}"},
        },
        version_command=["python3", "--version"],
    )
