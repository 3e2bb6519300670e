"""MUI's DataGrid: rows that exist only while they are in view, and an export that is a blob."""

import shutil
import sys

from apps.install import HERE, INSTALLED
from apps.orders import OrdersApplication
from helpers import free_port

SOURCE = HERE / "grid_site"


class Grid(OrdersApplication):
    def start(self):
        port = free_port()
        self.hosts = [f"grid.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.add_orders()
        shutil.copy(SOURCE / "index.html", self.folder)
        shutil.copy(INSTALLED / "grid" / "grid.js", self.folder)
        self.serve(port, sys.executable, SOURCE / "server.py", str(port))
