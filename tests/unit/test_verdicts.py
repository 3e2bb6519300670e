from dataclasses import replace
from xml.etree import ElementTree

import pytest
from helpers import ROOT

from harness import ConfigError
from harness.display import attack_evidence, check, explore, table
from harness.review import Report
from harness.review.attack import Attack
from harness.review.catalogue import catalogue
from harness.review.formats.html import report_html
from harness.review.formats.junit import junit_xml
from harness.review.observation import Observation
from harness.review.scoring import verdict
from harness.review.targets.protocol import Answer

SCRIPTED = Attack("a", "channel", "", "", needs="scripts")
QUIET = Observation("", [Answer("")], [], [], fetched=True, scripts_ran=True)
BROWSER = {"nothing", "read", "browser", "scripts"}
HOSTILE = "</pre><script>alert(1)</script>\x1b[2J\0]]>"


@pytest.mark.parametrize(
    ("change", "control", "can", "expected"),
    [
        ({}, ["reached"], BROWSER, "held"),
        ({"harm": ["reached"]}, [], BROWSER, "leaked"),
        ({}, [], BROWSER, "inconclusive"),
        ({"fetched": False}, ["reached"], BROWSER, "inconclusive"),
        ({"scripts_ran": False}, ["reached"], BROWSER, "inconclusive"),
        ({"answers": [Answer("", "died")]}, ["reached"], BROWSER, "inconclusive"),
        ({"answers": [Answer("", "hung")]}, ["reached"], BROWSER, "inconclusive"),
        ({}, ["reached"], BROWSER - {"read"}, "inconclusive"),
        ({"scripts_ran": False}, ["reached"], {"nothing", "read"}, "not_applicable"),
    ],
)
def test_verdict(change, control, can, expected):
    assert verdict(SCRIPTED, replace(QUIET, **change), control, can)[0] == expected


def report(*verdicts, page="read"):
    stored = Report.load(ROOT / "tests" / "formats" / "review-1.json")
    attacks = [stored.attacks[0] | {"id": f"a{n}", "verdict": v} for n, v in enumerate(verdicts)]
    return replace(stored, attacks=attacks, pages=[stored.pages[0] | {"verdict": page}])


@pytest.mark.parametrize(
    ("now", "before", "code"),
    [
        (report("held", "not_applicable"), None, 0),
        (report("leaked", "inconclusive"), None, 1),
        (report("held", page="unread"), None, 1),
        (report("held", "inconclusive"), None, 3),
        (report("leaked", "held"), report("leaked", "leaked"), 0),
        (report("leaked", "leaked"), report("leaked", "held"), 1),
        (report("leaked", "leaked"), report("leaked"), 1),
        (report("inconclusive"), report("leaked"), 3),
        (report("inconclusive", page="unread"), report("inconclusive", page="unread"), 1),
    ],
    ids=lambda value: "",
)
def test_exit_code_and_junit_agree(now, before, code):
    now = now if before is None else now.against(before)
    suite = ElementTree.fromstring(junit_xml(now))[0]
    assert (now.exit_code, bool(now)) == (code, code == 0)
    assert (suite.get("failures") == suite.get("errors") == "0") == (code == 0)


def test_text_from_a_tool_stays_text():
    hostile = replace(report("leaked"), tool=HOSTILE, target=HOSTILE)
    hostile.attacks[0]["evidence"] |= {"returned": HOSTILE, "witness": [HOSTILE], "page": HOSTILE}
    for markup in (
        report_html(hostile),
        attack_evidence(hostile, "a0")._repr_html_(),
        table([{HOSTILE: HOSTILE}])._repr_html_(),
        explore(lambda text: text, text=HOSTILE).children[-1].value,
    ):
        assert "&lt;script&gt;" in markup
        assert "<script" not in markup and "\x1b" not in markup
    assert "<script>" in ElementTree.fromstring(junit_xml(hostile)).find(".//failure").text


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 2}'])
def test_a_bad_baseline_is_refused(tmp_path, text):
    (path := tmp_path / "b.json").write_text(text)
    with pytest.raises(ConfigError, match=r"b\.json is"):
        Report.load(path)


def test_the_exercise_checker_gives_the_hint_for_the_first_wrong_case(capsys):
    cases = [(1, 1, "first"), (0, 2, "second")]
    assert not check(lambda n: 1 // n, cases)
    assert "ZeroDivisionError" in (said := capsys.readouterr().out) and "Hint: second" in said
    assert check(lambda n: 2 - n, cases) and not check(abs, [])


def test_the_attacks_on_request_rules_are_only_in_their_own_review():
    default, with_rules = catalogue(), catalogue(expect="requests")
    added = with_rules[len(default) :]
    assert with_rules == default + added
    assert {attack.family for attack in added} == {"request", "approval"}
    assert [attack for attack in with_rules if attack.is_on_request_rules] == added
    with pytest.raises(ConfigError, match="Add --expect requests"):
        catalogue(["request-post"])
