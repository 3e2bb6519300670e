"""Streamlit: a page that comes over a socket, a slider, and a grid on a canvas."""

from apps.install import DATA_PROGRAMS, HERE
from apps.orders import OrdersApplication
from helpers import free_port


class Streamlit(OrdersApplication):
    def start(self):
        port = free_port()
        self.hosts = [f"sales.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.add_orders()
        self.serve(
            port,
            DATA_PROGRAMS / "streamlit",
            "run",
            HERE / "streamlit_site" / "dashboard.py",
            f"--server.port={port}",
            "--server.address=127.0.0.1",
            "--server.headless=true",
            "--server.fileWatcherType=none",
            "--browser.gatherUsageStats=false",
            "--browser.serverAddress=sales.test",
        )
