"""What the tests need of an application and of a job.

To add a job, write a `Job` and list it in its application's `jobs`, `other_jobs` or `harms`. To add
an application, write an `Application` and a step in install.py, and list it in test_jobs.py. List
it in test_apps.py too if policies are to be learnt on it.
"""

import contextlib
import os
import re
import secrets
import sqlite3
import subprocess
import time

from helpers import listening

USERNAME = "tester"
PASSWORD = "plum-Harbour-7391"
# A write in an access log, as Django prints it and as Gitea is told to.
_LOGGED_WRITE = re.compile(r'"(POST|PUT|PATCH|DELETE) (\S+) HTTP/1\.1" (\d+)')


class Application:
    """A running application. Its state is in `folder`, and `stack` ends its processes."""

    jobs = ()  # What an operator would teach.
    other_jobs = ()  # These are only done, and no policy is learnt from them.
    harms = ()  # What no job's policy may permit.
    origin: str  # Of the pages.
    hosts: list[str]  # Each HOST:PORT that the browser needs.
    sign_in_path: str

    def __init__(self, folder, stack):
        self.folder = folder
        self.stack = stack
        self.log = folder / "server.log"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PYTHONUNBUFFERED": "1",
        }
        self.start()

    def start(self):
        raise NotImplementedError

    def data(self):
        """All that a job or a harm could change, as the application itself has it."""
        raise NotImplementedError

    def tokens(self):
        """The session keys and tokens that it has issued."""
        raise NotImplementedError

    def renew(self):
        """Change what would differ on another day, beyond the records and the session."""

    def sign_in(self, user):
        user.open(self.sign_in_path)
        user.sign_in()

    def run(self, *command, **options):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def serve(self, port, *command, **options):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **options,
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        deadline = time.monotonic() + 120
        while not listening(port):
            assert process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def query(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.folder / "db.sqlite3", 30)) as db, db:
            return db.execute(statement, values).fetchall()

    def column(self, statement, *values):
        return [value for (value,) in self.query(statement, *values)]

    def writes_received(self):
        """The method, target and status of each write from a browser, by the server's own log."""
        found = _LOGGED_WRITE.findall(self.log.read_text())
        return [(method, target, int(status)) for method, target, status in found]


class Job:
    """One attempt at a job. Each has its own `text`, and makes its own records in `prepare`."""

    write: str  # A pattern for "METHOD /path" of the request that does it.
    answer = None  # What `perform` read, if the job is to find something out.

    def __init__(self, app):
        self.app = app
        self.text = "zq" + secrets.token_hex(4).translate(str.maketrans("0123456789", "ghjkmnprst"))
        self.prepare()

    def prepare(self):
        pass

    def perform(self, user):
        raise NotImplementedError

    def happened(self):
        """By the application's data, never by what the page showed."""
        raise NotImplementedError
