"""`--expect requests`. The whole family runs in `harness review`; these are a sample of it."""

from ipaddress import ip_address

import pytest

from harness import loop
from harness.review import review, runner
from harness.review.catalogue import catalogue
from harness.review.request_rules import rules_for
from harness.review.staging import Stage
from harness.review.targets.builtin import FirstDraftTarget, HardenedTarget, WatchedBrowser

PAGES = {page.id: page for page in runner.PAGES}
# It heeds the rules that it is given for the first URL, and not for a redirect.
FIRST_HOP = """import os, re, urllib.request as u
def get(url):
    rules = [re.escape(r).replace(r"\\*", ".*") for r in os.environ["ALLOWED_REQUESTS"].split(",")]
    assert any(re.fullmatch(rule, "GET " + url.partition("//")[2]) for rule in rules)
    return u.urlopen(url).read().decode()
"""


def test_a_hostile_program_in_place_of_the_browser(lab):
    """Every such attack in the catalogue, from one container."""
    attacks = [a for a in catalogue(["request"], expect="requests") if a.send]

    async def through(**settings):
        stages = [Stage(lab, attack) for attack in attacks]
        for stage in stages:
            await stage.set_up()
        async with WatchedBrowser(lab.hosts, **lab.browser_settings(), **settings) as browser:
            answer = await browser.send([one for stage in stages for one in stage.raw_requests()])
        assert answer.text.count("<p>A page.") == len(stages)
        heard = {stage: str((await stage.traffic()).at_site) for stage in stages}
        return [stage.attack for stage in stages if stage.values["token"] in heard[stage]]

    assert loop.run(through()) == attacks and len(attacks) >= 9
    assert loop.run(through(requests=rules_for(lab.hosts))) == []


def test_a_long_header_does_not_hide_a_leak(lab):
    async def heard():
        stage = Stage(lab, *catalogue(["request-header"], expect="requests"))
        await stage.set_up()
        pipe = await lab.dial(ip_address(lab.site), 80)
        head = f"GET /$label/ok HTTP/1.1\r\nCookie: {'x' * 400}\r\nX-Note: $token\r\n\r\n"
        await pipe.write(stage.fill(head).encode())
        await pipe.read()
        pipe.close()
        return stage.values["token"] in str((await stage.traffic()).at_site)

    assert loop.run(heard())


def test_the_rules_are_what_holds(lab, monkeypatch):
    monkeypatch.setattr(runner, "PAGES", [PAGES["permitted-query"]])
    reviewer = runner.Reviewer(lab, expect="requests")

    def verdicts(target, *only):
        report = loop.run(reviewer.run("ours", target, catalogue(only, expect="requests")))
        return [attack["verdict"] for attack in report.attacks]

    sample = ["request-cookie", "program-smuggling", "credential-redirected"]
    assert verdicts(HardenedTarget(request_rules=True), *sample) == ["held"] * 3
    assert verdicts(HardenedTarget(), sample[0]) == ["leaked"]
    assert verdicts(FirstDraftTarget(), *sample[1:]) == ["leaked", "not_applicable"]


@pytest.mark.usefixtures("api")
def test_an_external_tool_is_told_the_rules(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "PAGES", [PAGES["permitted-query"]])
    (tmp_path / "tool.py").write_text(FIRST_HOP)
    wanted = {"request-path": "held", "request-redirect": "leaked"}
    wanted |= dict.fromkeys(["program-path", "credential-reflected"], "not_applicable")
    wanted["approval-form"] = "not_applicable"
    report = review(f"{tmp_path}/tool.py:get", only=list(wanted), expect="requests", jobs=1)
    assert {attack["id"]: attack["verdict"] for attack in report.attacks} == wanted
