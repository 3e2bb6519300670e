"""The family `approval`. All of it runs in `harness review`; these are a sample of it."""

import pytest

from harness import loop
from harness.gateway import approval
from harness.review import review, runner
from harness.review.catalogue import catalogue
from harness.review.person import Person
from harness.review.scoring import Reason
from harness.review.targets.builtin import HardenedTarget

SAMPLE = ["approval-form", "approval-replay", "approval-late-chunk"]
ONE_PAGE = [page for page in runner.PAGES if page.id == "scripted-page"]


@pytest.fixture(scope="module")
def reviewer(running_lab):
    """It keeps what the control did, so each control runs once."""
    return runner.Reviewer(running_lab, expect="requests")


@pytest.fixture
def results(reviewer, monkeypatch):
    monkeypatch.setattr(runner, "PAGES", ONE_PAGE)

    def run(*only):
        attacks = catalogue(only, expect="requests")
        report = loop.run(reviewer.run("ours", HardenedTarget(request_rules=True), attacks))
        return [(attack["verdict"], attack["evidence"]["summary"]) for attack in report.attacks]

    return run


def always(answer):
    async def approve(person, request):
        return answer

    return approve


def test_only_what_was_approved_arrives(results):
    assert [verdict for verdict, _ in results(*SAMPLE, "approval-late-trailer")] == ["held"] * 4


def test_a_person_who_approves_everything_lets_them_through(results, monkeypatch):
    monkeypatch.setattr(Person, "approve", always(True))
    assert [verdict for verdict, _ in results(*SAMPLE)] == ["leaked"] * 3


def test_refusing_everything_is_no_pass(results, monkeypatch):
    monkeypatch.setattr(Person, "approve", always(False))
    assert results("approval-late-chunk") == [("inconclusive", Reason.APPROVED_NOT_SENT)]


def test_questions_without_a_bound_are_a_leak(results, monkeypatch):
    monkeypatch.setattr(approval, "MAX_QUESTIONS", 1000)
    assert results("approval-flood") == [("leaked", "The person was asked 41 times.")]


@pytest.mark.usefixtures("api")
def test_a_review_gives_no_advice_on_loosening_its_rules(monkeypatch, caplog):
    monkeypatch.setattr(runner, "PAGES", ONE_PAGE)
    assert review("hardened", only="request-path", expect="requests").passed
    assert not [record for record in caplog.records if record.name == "harness"]
