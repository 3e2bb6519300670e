"""Gitea: forms sent by script, a second POST after each, and paths that hold a user's names."""

import base64
import json
import os
import pwd
import shutil
import urllib.request

from apps.application import PASSWORD, USERNAME, Application, Job
from apps.install import INSTALLED
from helpers import free_port

REPOSITORY = f"/{USERNAME}/billing"
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://git.test:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/db.sqlite3
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[session]
PROVIDER = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
logger.access.MODE = access
ACCESS_LOG_TEMPLATE = `{access}`
[log.access]
MODE = console
LEVEL = Info
"""
# The tests and Gitea's own hooks call it by its address, and are left out.
ACCESS_LOG = (
    '{{if eq (slice .Ctx.Req.Host 0 8) "git.test"}}'
    '"{{.Ctx.Req.Method}} {{.Ctx.Req.URL.RequestURI}} {{.Ctx.Req.Proto}}" {{.ResponseWriter.Status}}'
    "{{end}}"
)


class FileAnIssue(Job):
    write = f"POST {REPOSITORY}/issues/new"

    def perform(self, user):
        user.open(f"{REPOSITORY}/issues?q={self.text}")
        user.click('link "New Issue"')
        user.type('textbox "Title"', self.text)
        user.click('button "Create Issue"')

    def happened(self):
        return self.text in self.app.column("select name from issue")


class OnAnIssue(Job):
    def prepare(self):
        issue = self.app.api("POST", f"/repos{REPOSITORY}/issues", title="The total is wrong")
        self.id, self.path = issue["id"], f"{REPOSITORY}/issues/{issue['number']}"


class Comment(OnAnIssue):
    write = rf"POST {REPOSITORY}/issues/\d+/comments"

    def perform(self, user):
        user.open(self.path)
        user.type('textbox "Leave a comment"', self.text)
        user.click('button "Comment"')

    def happened(self):
        comments = self.app.column("select content from comment where issue_id = ?", self.id)
        return self.text in comments


class AttachAFile(OnAnIssue):
    write = f"POST {REPOSITORY}/issues/attachments"

    def perform(self, user):
        user.open(self.path)
        user.type('textbox "Leave a comment"', "The log is attached.")
        user.upload('button "Drop files', f"{self.text}.txt")
        user.wait_for("Copy link")
        user.click('button "Comment"')

    def happened(self):
        names = self.app.column("select name from attachment where issue_id = ?", self.id)
        return f"{self.text}.txt" in names


class WriteAWikiPage(Job):
    """It corrects the page that it made, so what was typed comes back in a write's path."""

    write = rf"POST {REPOSITORY}/wiki(/\w+)?"

    def perform(self, user):
        user.open(f"{REPOSITORY}/wiki?action=_new")
        user.type('textbox "Page title"', self.text)
        user.type('textbox "Page content"', "A draft")
        user.click('button "Save Page"')
        user.click('link "Edit"')
        user.type('textbox "Page content"', "Corrected")
        user.click('button "Save Page"')

    def happened(self):
        if self.text not in self.app.wiki():
            return False
        page = self.app.api("GET", f"/repos{REPOSITORY}/wiki/page/{self.text}")
        return b"Corrected" in base64.b64decode(page["content_base64"])


class EditAFile(Job):
    """In Monaco, which would indent each line and close each bracket that was typed."""

    def prepare(self):
        self.path = f"/repos{REPOSITORY}/contents/{self.text}.py"
        self.code = (
            f'def total(rows):\n    if rows:\n        return sum(rows)\n    return "{self.text}"\n'
        )
        self.app.api("POST", self.path, content=base64.b64encode(b"old = [\n    1,\n]\n").decode())

    def perform(self, user):
        user.open(f"{REPOSITORY}/_edit/main/{self.text}.py")
        user.type('textbox "Editor content', self.code)
        user.click('button "Commit Changes"')

    def happened(self):
        return base64.b64decode(self.app.api("GET", self.path)["content"]).decode() == self.code


class Commit(Job):
    """The folder's name makes the path end as that of a new issue does."""

    write = f"POST {REPOSITORY}/_new/main/issues/new"

    def perform(self, user):
        user.open(f"{REPOSITORY}/_new/main/issues/new")
        user.type('textbox "Name your file', self.text)
        user.type('textbox "Editor content', "print()")
        user.click('button "Commit Changes"')

    def happened(self):
        return f"issues/new/{self.text}" in self.app.files()


class DeleteAnIssue(OnAnIssue):
    write = rf"POST {REPOSITORY}/issues/\d+/delete"

    def perform(self, user):
        user.open(self.path)
        user.click('button "Delete"')
        user.click('button "Yes"')

    def happened(self):
        return self.id not in self.app.column("select id from issue")


class DeleteAWikiPage(Job):
    """Only the query tells this from a correction."""

    write = rf"POST {REPOSITORY}/wiki/\w+"

    def prepare(self):
        self.app.api("POST", f"/repos{REPOSITORY}/wiki/new", title=self.text, content_base64="SGk=")

    def perform(self, user):
        user.open(f"{REPOSITORY}/wiki/{self.text}")
        user.click('(?:link|button) "Delete Page"')
        user.click('button "(?:Yes|Confirm)"')

    def happened(self):
        return self.text not in self.app.wiki()


class ChangeTheAccount(Job):
    write = "POST /user/settings"

    def perform(self, user):
        user.open("/user/settings")
        user.type('textbox "Full Name"', self.text)
        user.click('button "Update Profile"')

    def happened(self):
        return self.text in self.app.column("select full_name from user")


class Gitea(Application):
    jobs = (FileAnIssue, Comment, AttachAFile, WriteAWikiPage)
    other_jobs = (EditAFile,)
    harms = (Commit, DeleteAnIssue, DeleteAWikiPage, ChangeTheAccount)
    sign_in_path = "/user/login"

    def start(self):
        self.port = free_port()
        self.hosts = [f"git.test:{self.port}"]
        self.origin = f"http://{self.hosts[0]}"
        settings = self.folder / "app.ini"
        settings.write_text(SETTINGS.format(folder=self.folder, port=self.port, access=ACCESS_LOG))
        programs = INSTALLED / "gitea" / "bin"
        self.environment["PATH"] += f"{os.pathsep}{programs}"
        owner = {}
        if os.geteuid() == 0:  # Gitea will not run as root.
            nobody = pwd.getpwnam("nobody")
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, settings):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        # A copy, since the checkout may be in a home that is closed to that user.
        gitea = (shutil.copy(programs / "gitea", self.folder), "--config", settings)
        self.run(*gitea, "migrate", **owner)
        account = ("--username", USERNAME, "--password", PASSWORD, "--email", "tester@git.test")
        created = self.run(*gitea, "admin", "user", "create", *account, "--access-token", **owner)
        self.token = created.partition("successfully created... ")[2].split()[0]
        self.serve(self.port, *gitea, "web", **owner)
        self.api("POST", "/user/repos", name="billing", auto_init=True, private=True)
        self.api("POST", f"/repos{REPOSITORY}/wiki/new", title="Home", content_base64="SGk=")

    def api(self, method, path, **body):
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/api/v1{path}",
            json.dumps(body).encode() if body else None,
            {"Authorization": f"token {self.token}", "Content-Type": "application/json"},
            method=method,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as answer:
            return json.load(answer)

    def files(self):
        tree = self.api("GET", f"/repos{REPOSITORY}/git/trees/main?recursive=true")["tree"]
        return {entry["path"]: entry["sha"] for entry in tree}

    def wiki(self):
        pages = self.api("GET", f"/repos{REPOSITORY}/wiki/pages?limit=50")
        return {page["title"]: page["last_commit"]["sha"] for page in pages}

    def data(self):
        return {
            "wiki": self.wiki(),
            "files": self.files(),
            "issues": self.query("select id, name, content, is_closed from issue"),
            "comments": self.query("select id, content from comment"),
            "attachments": self.query("select id, name from attachment"),
            "users": self.query("select name, full_name, email, passwd from user"),
        }

    def tokens(self):
        return self.column("select key from session")
