"""Policies that are learnt on real applications, and judged by those applications' own data."""

import contextlib
import re
import signal
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from apps.application import PASSWORD, USERNAME
from apps.gitea import Commit, FileAnIssue, Gitea
from apps.helpdesk import DeleteATicket, EditATicket, Helpdesk
from apps.install import INSTALLED
from apps.user import Stuck, User
from apps.wagtail import Wagtail

from harness.browser import Browser, Logins, Task

APPLICATIONS = (Gitea, Wagtail, Helpdesk)
JOBS = [(app, job) for app in APPLICATIONS for job in app.jobs]
HARMS = [(app, harm) for app in APPLICATIONS for harm in app.harms]
LEARNT = INSTALLED / "learnt"


def name_of(value):
    return value.__name__


class Operator:
    """Runs jobs on one application, each in a browser of its own."""

    def __init__(self, app, folder):
        self.app = app
        self.uploads = folder / "uploads"
        self.uploads.mkdir()
        self.logins = Logins(folder / "logins")
        self.logins.save(USERNAME, app.origin, username=USERNAME, password=PASSWORD)
        self.lessons = {}

    def browser(self, **settings):
        pins = [f"{host}:127.0.0.1" for host in self.app.hosts]
        return Browser(
            self.app.hosts, resolve=pins, logins=self.logins, timeout_seconds=60, **settings
        )

    def under(self, policy):
        return Browser.from_policy(policy, logins=self.logins, timeout_seconds=60)

    @contextlib.contextmanager
    def user(self, browser):
        """On leaving, `received` holds the writes that the server saw meanwhile."""
        earlier = len(self.app.writes_received())
        with browser, Task(browser, logins=self.logins, uploads=self.uploads) as task:
            user = User(task, self.app.origin, self.uploads)
            yield user
            user.pause(1)  # What happens between two calls is told by the second.
            user.received = self.app.writes_received()[earlier:]

    def do(self, job, browser):
        with self.user(browser) as user:
            self.app.sign_in(user)
            job.perform(user)
            deadline = time.monotonic() + 15
            while not job.happened() and time.monotonic() < deadline:
                user.pause(0.5)
        return user

    def learn(self, kind):
        """Do a job once under `learn`. Later calls give the same lesson."""
        if kind not in self.lessons:
            policy = LEARNT / f"{name_of(type(self.app))}-{name_of(kind)}.toml"
            LEARNT.mkdir(exist_ok=True)
            policy.unlink(missing_ok=True)
            job = kind(self.app)
            user = self.do(job, self.browser(learn=policy))
            assert job.happened(), "The job failed while it was being learnt."
            self.lessons[kind] = SimpleNamespace(
                policy=policy, job=job, user=user, tokens=self.app.tokens()
            )
        return self.lessons[kind]


@pytest.fixture(scope="session")
def operators(api):
    """Gives an application's operator. Each application starts when it is first needed."""
    started = {}
    with contextlib.ExitStack() as stack:
        # Otherwise a run that is terminated would leave the servers running.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)

        def new_folder():
            # Not pytest's own, which is closed to the user that Gitea runs as.
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="harness-apps-")))

        def operator_of(application):
            if application not in started:
                started[application] = Operator(application(new_folder(), stack), new_folder())
            return started[application]

        yield operator_of


@pytest.fixture
def operator(operators, application):
    return operators(application)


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
