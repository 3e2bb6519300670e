"""JupyterLab: two password forms on one page, CodeMirror 6, and a kernel behind a WebSocket."""

import sys

from apps.application import PASSWORD, USERNAME, Application
from helpers import free_port


class JupyterLab(Application):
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
