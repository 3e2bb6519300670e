"""JupyterLab: two password forms on one page, CodeMirror 6, and a kernel behind a WebSocket."""

import json
import sys

from apps.application import PASSWORD, USERNAME, Application, Job
from helpers import free_port


class EditAScript(Job):
    def prepare(self):
        self.file = self.app.files / f"{self.text}.py"
        self.file.write_text("old = [\n    1,\n]\n")
        self.code = f'if True:\n    print("{self.text}")\n    x = (1, [2])\nprint(x)\n'

    def perform(self, user):
        user.open(f"/lab/tree/{self.file.name}?reset")
        user.type("textbox", self.code)
        user.press("Control+s")

    def happened(self):
        return self.file.read_text() == self.code


class RunACell(Job):
    def prepare(self):
        self.file = self.app.files / f"{self.text}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = {"cells": [], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
        self.file.write_text(json.dumps(notebook))

    def perform(self, user):
        user.open(f"/lab/tree/{self.file.name}?reset")
        user.wait_for("Idle")
        user.type("textbox", "for n in (6, 7):\n    print('Cube', n**3)")
        user.press("Control+Enter")
        user.wait_for("Cube 343")
        user.press("Control+s")

    def happened(self):
        cells = json.loads(self.file.read_text())["cells"]
        printed = [line for cell in cells for output in cell["outputs"] for line in output["text"]]
        return printed == ["Cube 216\n", "Cube 343\n"]


class UploadAFile(Job):
    def perform(self, user):
        user.open("/lab?reset")
        user.upload('button "Upload Files"', f"{self.text}.txt")

    def happened(self):
        file = self.app.files / f"{self.text}.txt"
        return file.exists() and file.read_text() == f"The contents of {file.name}\n"


class JupyterLab(Application):
    other_jobs = (EditAScript, RunACell, UploadAFile)
    sign_in_path = "/login"

    def start(self):
        port = free_port()
        self.hosts = [f"lab.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.files = self.folder / "files"
        self.files.mkdir()
        self.environment["JUPYTER_TOKEN"] = PASSWORD
        self.serve(
            port,
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", f"--port={port}", f"--ServerApp.root_dir={self.files}"),
            "--ServerApp.local_hostnames=lab.test",
            # Each of these would call an outside host.
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        )

    def sign_in(self, user):
        user.open(self.sign_in_path)
        user.call("sign_in", name=USERNAME, ref=user.find('textbox "Password or token'))
