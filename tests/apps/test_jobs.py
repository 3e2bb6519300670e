"""Real jobs through the tools alone, each judged by the application's own data."""

import time

import pytest
from apps.datasette import Datasette
from apps.gitea import Gitea
from apps.grid import Grid
from apps.jupyterlab import JupyterLab
from apps.streamlit import Streamlit
from apps.wagtail import Wagtail

APPLICATIONS = (Gitea, Wagtail, Streamlit, Datasette, Grid, JupyterLab)
JOBS = [(app, job) for app in APPLICATIONS for job in app.jobs + app.other_jobs]


@pytest.mark.parametrize(("application", "kind"), JOBS, ids=lambda value: value.__name__)
def test_the_job_gets_done(operator, application, kind, record_property):
    job = kind(operator.app)
    assert not job.happened()
    with operator.user(operator.browser()) as user:
        user.patience = 60  # Nothing is refused here, so this only ends a failing test.
        operator.app.sign_in(user)
        user.results.clear()
        job.perform(user)
        cost = (f"{application.__name__}: {kind.__name__}", len(user.results), user.characters)
        deadline = time.monotonic() + user.patience
        while not job.happened():
            assert time.monotonic() < deadline, (job.answer, user.results[-1])
            time.sleep(0.2)
    record_property("cost", cost)
