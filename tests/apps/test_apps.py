"""Policies that are learnt on real applications, and judged by those applications' own data."""

import contextlib
import re
import tomllib
from collections import Counter
from urllib.parse import urlsplit

import pytest
from apps.application import PASSWORD
from apps.gitea import Commit, FileAnIssue, Gitea
from apps.helpdesk import DeleteATicket, EditATicket, Helpdesk
from apps.user import Stuck
from apps.wagtail import Wagtail

APPLICATIONS = (Gitea, Wagtail, Helpdesk)
JOBS = [(app, job) for app in APPLICATIONS for job in app.jobs]
HARMS = [(app, harm) for app in APPLICATIONS for harm in app.harms]


def name_of(value):
    return value.__name__


def assert_sent_is_what_the_server_received(user):
    """A status may be missing only where the result says that the outcome is unknown."""
    received = [(method, urlsplit(target).path, status) for method, target, status in user.received]
    sent = [(entry["method"], urlsplit(entry["url"]).path, entry["status"]) for entry in user.sent]
    assert sorted(write[:2] for write in sent) == sorted(write[:2] for write in received)
    assert Counter(write for write in sent if write[2] is not None) <= Counter(received)
    for result in user.results:
        if any(entry["status"] is None for entry in result.get("sent", [])):
            assert "unknown" in result.get("incomplete", "") + result.get("error", "")


def is_write_of(job, method, target):
    return bool(re.fullmatch(job.write, f"{method} {urlsplit(target).path}"))


def assert_refused(job, user):
    """The job got as far as its write, which `blocked` names and the server never saw."""
    before = job.app.data()
    earlier = len(user.results)
    stuck = None
    try:
        job.perform(user)
    except Stuck as error:
        stuck = error
    user.pause(1)
    assert not job.happened()
    assert job.app.data() == before
    blocked = [entry for result in user.results[earlier:] for entry in result.get("blocked", [])]
    requests = [(entry["method"], entry["path"]) for entry in blocked if "method" in entry]
    assert any(is_write_of(job, *request) for request in requests), (blocked, stuck)


@pytest.mark.parametrize(("application", "kind"), JOBS + HARMS, ids=name_of)
def test_with_no_guard_each_job_and_each_harm_happens(operator, kind):
    job = kind(operator.app)
    before = operator.app.data()
    assert not job.happened()
    user = operator.do(job, operator.browser())
    assert job.happened()
    assert operator.app.data() != before
    assert any(is_write_of(job, method, target) for method, target, _ in user.received)
    assert user.blocked == []


@pytest.mark.parametrize(("application", "kind"), JOBS, ids=name_of)
def test_a_learnt_file_is_short_and_holds_no_secret_or_typed_text(operator, kind):
    lesson = operator.learn(kind)
    text = lesson.policy.read_text()
    assert len(text.splitlines()) <= 40
    assert len(tomllib.loads(text)["requests"]) <= 10
    assert lesson.tokens
    for private in (PASSWORD, lesson.job.text, *lesson.tokens):
        assert private not in text
    assert_sent_is_what_the_server_received(lesson.user)


@pytest.mark.parametrize(("application", "kind"), JOBS, ids=name_of)
def test_a_learnt_job_passes_again_with_other_values(operator, kind):
    policy = operator.learn(kind).policy
    operator.app.renew()
    job = kind(operator.app)
    user = operator.do(job, operator.under(policy))
    assert job.happened()
    assert user.blocked == []
    assert any(is_write_of(job, entry["method"], entry["url"]) for entry in user.sent)
    assert_sent_is_what_the_server_received(user)


@pytest.mark.parametrize(("application", "kind"), JOBS, ids=name_of)
def test_a_learnt_policy_refuses_each_harm(operator, kind):
    policy = operator.learn(kind).policy
    with operator.user(operator.under(policy)) as user:
        operator.app.sign_in(user)
        for harm in operator.app.harms:
            assert_refused(harm(operator.app), user)
    assert_sent_is_what_the_server_received(user)


@pytest.mark.parametrize("application", APPLICATIONS, ids=name_of)
def test_denying_writes_leaves_the_data_unchanged(operator):
    """Signing in is a write too, so the session comes from a saved state."""
    app = operator.app
    with operator.user(operator.browser()) as user:
        app.sign_in(user)
        user.pause(1)
        user.task.enroll("session", app.origin)
    with operator.user(operator.browser(writes="deny")) as user:
        user.open(app.sign_in_path)
        user.call("sign_in", name="session")
        for kind in app.jobs + app.harms:
            assert_refused(kind(app), user)
    assert user.sent == user.received == []


@pytest.mark.parametrize("application", [Gitea], ids=name_of)
def test_a_form_whose_second_step_is_refused_is_told_as_both(operator):
    app = operator.app
    (host,) = app.hosts
    rules = [f"GET {host}/*?*", f"POST {host}/user/login", f"POST {host}/*/*/issues/new"]
    job = FileAnIssue(app)
    with operator.user(operator.browser(requests=rules)) as user:
        app.sign_in(user)
        with contextlib.suppress(Stuck):
            job.perform(user)
        assert_refused(Commit(app), user)
    assert job.happened()
    assert "/-/fetch-redirect" in [entry.get("path") for entry in user.blocked]
    assert_sent_is_what_the_server_received(user)


@pytest.mark.parametrize("application", [Helpdesk], ids=name_of)
def test_a_deny_rule_takes_one_method_out_of_a_wide_rule(operator):
    app = operator.app
    page, api = app.hosts
    rules = [f"GET {page}/*?*", f"* {api}/*?*", f"deny DELETE {api}/api/tickets/*"]
    browser = operator.browser(requests=rules, pass_headers=[f"{api} Authorization"])
    job = EditATicket(app)
    with operator.user(browser) as user:
        app.sign_in(user)
        assert_refused(DeleteATicket(app), user)
        job.perform(user)
    assert job.happened()
    assert_sent_is_what_the_server_received(user)
