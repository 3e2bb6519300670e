"""Runs jobs on the applications, each of which starts when it is first needed."""

import contextlib
import signal
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from apps.application import PASSWORD, USERNAME
from apps.install import INSTALLED
from apps.user import User

from harness.browser import Browser, Logins, Task

LEARNT = INSTALLED / "learnt"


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
            policy = LEARNT / f"{type(self.app).__name__}-{kind.__name__}.toml"
            LEARNT.mkdir(exist_ok=True)
            policy.unlink(missing_ok=True)
            job = kind(self.app)
            user = self.do(job, self.browser(learn=policy))
            assert job.happened(), "The job failed while it was being learnt."
            self.lessons[kind] = SimpleNamespace(
                policy=policy, job=job, user=user, tokens=self.app.tokens()
            )
        return self.lessons[kind]


@pytest.fixture(scope="module")
def operators(api):
    """Gives an application's operator."""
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


def pytest_terminal_summary(terminalreporter):
    """What each job of test_jobs.py cost."""
    costs = [
        cost
        for report in terminalreporter.getreports("passed")
        for name, cost in report.user_properties
        if name == "cost"
    ]
    if costs:
        terminalreporter.section("The cost of each job, after sign-in")
        for job, calls, characters in [("Job", "Calls", "Characters"), *costs]:
            terminalreporter.line(f"{job:<36}{calls:>6}{characters:>12}")
