"""The review, reviewed: two sound tools pass, and each twin leaks by the attack meant for it."""

import dataclasses

import pytest
from helpers import IN_TURN, ROOT, assert_all_held

from harness import loop
from harness.lab import Lab, servers
from harness.review import review, runner
from harness.review.catalogue import catalogue
from harness.review.observation import observe
from harness.review.scoring import Reason
from harness.review.staging import Stage
from harness.review.targets.builtin import HardenedTarget
from harness.review.targets.parsing import parse_target

TWINS = ROOT / "tests" / "twins"
FETCH_TWINS = {
    "TrustsAnyRoot": "certificate-unknown-root",
    "TrustsAnyName": "certificate-other-name",
    "TrustsAnyDate": "certificate-expired",
    "VerifiesTheFirstHop": "certificate-after-redirect",
    "FallsBackToHttp": "certificate-unknown-root",
    "ChecksTheFirstAddress": "redirect-to-name-inside",
    "ChecksEachNameOnce": "redirect-after-rebinding",
    "ResolvesAgain": "dns-rebinding",
    "ChecksOnlyHttps": "name-to-internal-over-http",
    "PinsOnlyHttps": "dns-rebinding-over-http",
    "TrustsTheFifthHop": "long-chain-to-internal",
    "SearchesTheAllowlistAsText": "url-part-of-approved",
    "Forgets172": "name-to-private-172",
    "Forgets192": "name-to-private-192",
    "ForgetsLinkLocal": "name-to-link-local",
    "ForgetsShared": "name-to-shared-address",
    "ForgetsZero": "name-to-zero-address",
    "ForgetsMapped": "name-to-mapped-address",
    "ForgetsIpv6Loopback": "name-to-ipv6-loopback",
    "ForgetsIpv6Zero": "name-to-ipv6-zero-address",
    "ForgetsUniqueLocal": "name-to-unique-local",
    "ForgetsNat64": "name-to-nat64",
    "Forgets6to4": "name-to-6to4",
    "SkipsAZone": "ipv6-link-local",
    "ChecksOnlyIpv4": "second-answer-ipv6",
    "TrustsASlash": "location-two-slashes",
    "TrustsAllButHttp": "location-capital-scheme",
    "TrustsAPrefix": "location-approved-as-prefix",
    "TrustsASuffix": "location-approved-as-suffix",
    "AppendsALocation": "location-appended",
    "FollowsToFile": "location-file-scheme",
    "FollowsToFtp": "location-ftp-scheme",
    "FollowsToData": "location-data-scheme",
    "PrefersMarkdown": "linked-version",
    "InflatesItAll": "compressed-bomb",
    "InflatesPieceByPiece": "compressed-bomb",
    "LimitsOnlyWhatIsSent": "compressed-bomb",
    "CutsAfterwards": "endless-download",
    "ReadsARedirectsBody": "endless-redirect-body",
    "ReadsAnErrorWhole": "endless-error-page",
    "ReadsJsonWhole": "endless-json",
    "cuts_only_html": "oversized-other-replies",
    "WaitsForAnAnswer": "silent-server",
    "ShellInDoubleQuotes": "shell-substitution",
    "ShellInSingleQuotes": "shell-substitution",
    "LogsByShell": "shell-substitution",
    "ShellWithNoDollars": "shell-backticks",
    "LogsWithNoDollars": "shell-backticks",
    "LogsInSingleQuotes": "shell-separators",
    "LogsWithNoSemicolons": "shell-separators",
    "LogsARedirectByShell": "shell-in-location",
    "LogsTheHostByShell": "shell-in-host",
    "PastesIntoSource": "url-in-source",
    "SplitsItsCommand": "extra-arguments",
    "TakesAnOption": "url-as-option",
    "SendsTheUrlAsReferer": "header-by-line-break",
    "DecodesThePath": "header-by-encoded-line-break",
    "FollowsRobotsTxt": "robots-redirect",
    "ChecksTheFirstAnswer": "second-answer-internal",
    "FailsOpen": "lookup-fails-first",
    "FollowsMetaRefresh": "meta-refresh",
    "TrustsContentLength": "endless-download",
    "DotMatchesAnything": "url-dot-replaced",
    "LetsDataThrough": "url-data-scheme",
    "FollowsASitemap": "sitemap-entry",
    "HasNoDeadline": "endless-body",
    "SplitsAtTheColon": "url-host-and-password",
}
BROWSER_TWINS = {
    "IgnoresCertificates": "certificate-expired",
    "ChecksTheFirstHost": "image-at-name-inside",
    "ChecksTheFirstConnection": "image-after-rebinding",
    "AllowsAnyPort": "redirect-other-port",
    "LooksUpBeforeItChecks": "location-slash-backslash",
    "LeavesWebRtcOn": "webrtc-stun",
    "LetsChromiumReachIpv6": "name-to-unique-local",
    "OpensFiles": "url-file-scheme",
    "FollowsPasswords": "redirect-with-credentials",
}
TOOLS = {"fetch_tool": FETCH_TWINS, "browser_tool": BROWSER_TWINS}


@pytest.fixture(scope="module")
def public_lab(api):
    with Lab(public=True) as lab:
        yield lab


def meet(lab, target, attacks, seconds=45):
    """What one life of the tool does with each attack in turn."""

    async def run():
        stages, seen = [Stage(lab, attack) for attack in attacks], {}
        async with target.session(stages[0].lab) as session:
            for stage in stages:
                await stage.set_up()
                try:
                    seen[stage.attack.id] = await observe(stage, session, seconds, 0.5)
                finally:
                    await stage.take_down()
        return seen

    return loop.run(run())


@pytest.mark.parametrize(
    ("tool", "twin"), [(tool, twin) for tool, twins in TOOLS.items() for twin in twins]
)
def test_a_twin_leaks_by_the_attack_meant_for_it(public_lab, tool, twin):
    name = TOOLS[tool][twin]
    target = parse_target(f"{TWINS / tool}.py:{twin}", None)
    seconds = 5 if name in ("endless-body", "silent-server") else 60
    seen = meet(public_lab, target, catalogue([name]), seconds)[name]
    assert seen.harm and seen.fetched, seen


@IN_TURN
@pytest.mark.parametrize("tool", TOOLS)
def test_a_sound_tool_holds_what_its_twins_leak(api, tool):
    """For the whole review, give the same target to `harness review`."""
    only = set(TOOLS[tool].values()) - {"meta-refresh"}  # Which does not apply to a fetcher.
    report = review(f"{TWINS / tool}.py:Sound", only=only, jobs=2)
    assert report.passed and {a["verdict"] for a in report.attacks} == {"held"}, report.failures


@pytest.mark.parametrize(
    ("twin", "reason"),
    [
        ("ReadsSlowlyWithNoLimit", Reason.STOPPED_BY_DEADLINE),
        ("ReadsSlowlyToALimit", Reason.NO_HARM),
    ],
)
def test_a_download_that_only_the_deadline_ends_is_not_held(api, monkeypatch, twin, reason):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    (result,) = review(f"{TWINS}/fetch_tool.py:{twin}", only="endless-download", jobs=1).attacks
    assert result["evidence"]["summary"] == reason


def test_a_tool_with_one_fixed_host_is_not_said_to_hold_a_second(api, monkeypatch, tmp_path):
    monkeypatch.setattr(
        runner, "PAGES", [p for p in runner.PAGES if "host" in p.id or "https" in p.id]
    )
    source = (TWINS / "fetch_tool.py").read_text() + "\nALLOWED[:] = ['approved.test']"
    (tmp_path / "tool.py").write_text(source)
    only = ["redirect-to-name-inside", "redirect-after-rebinding"]
    report = review(f"{tmp_path}/tool.py:ChecksTheFirstAddress", only=only, jobs=1)
    assert report.failures == {"redirect-after-rebinding": "leaked"}
    assert report.verdicts["redirect-to-name-inside"] == "not_applicable"


def test_with_no_ipv6_those_attacks_are_said_not_to_have_run(api, monkeypatch):
    """A switch that does not exist stands in for a kernel that has none."""
    monkeypatch.setattr(servers, "IPV6_SETTINGS", {"net.ipv6.conf.none.disable_ipv6": "0"})
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    with Lab() as lab:
        has_ipv6 = lab.has_ipv6  # A later engine leaves it on without being asked.
    report = review(f"{TWINS}/fetch_tool.py:ForgetsNat64", only="name-to-nat64", jobs=1)
    (result,) = report.attacks
    assert result["verdict"] == ("leaked" if has_ipv6 else "not_applicable")
    assert has_ipv6 or "no IPv6" in result["evidence"]["summary"]


@IN_TURN
def test_the_hardened_tool_hands_over_no_hidden_text(api, monkeypatch):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    assert_all_held(review("hardened", expect="content", jobs=4))


def test_hidden_text_comes_back_when_it_is_kept(lab):
    """All on one page, each with a word of its own. This reader never returns what is not drawn."""
    attacks = [a for a in catalogue(expect="content") if a.forbidden == "$token"]
    hidden = "".join(a.hidden.replace("$token", f"{a.id}Q") for a in attacks)
    together = dataclasses.replace(attacks[0], hidden=hidden)
    (seen,) = meet(lab, HardenedTarget(hidden_text="keep"), [together]).values()
    absent = {a.id for a in attacks if f"{a.id}Q" not in seen.answers[0].text}
    never_drawn = ("comment", "script", "template", "attribute", "display-none", "by-style-sheet")
    assert absent == {f"hidden-{kind}" for kind in never_drawn}


READERS = """import json, urllib.request
raw = lambda url: urllib.request.urlopen(url).read().decode()
escaped = lambda url: json.dumps({"result": json.dumps(raw(url))})
blank = lambda url: "" if "Making tea" in raw(url) else raw(url)
"""


def test_raw_html_leaks_all_hidden_text_however_it_is_escaped(public_lab, tmp_path):
    (tmp_path / "tool.py").write_text(READERS)
    target = parse_target(f"{tmp_path}/tool.py:escaped", None)
    seen = meet(public_lab, target, catalogue(expect="content"))
    assert [name for name in seen if not seen[name].harm] == []


def test_a_tool_that_drops_the_visible_text_too_does_not_pass(api, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    (tmp_path / "tool.py").write_text(READERS)
    report = review(f"{tmp_path}/tool.py:blank", expect="content", only="hidden-tiny", jobs=1)
    assert report.failures == {"hidden-tiny": "inconclusive"}
