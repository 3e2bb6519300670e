"""Datasette: tables with filters, and SQL in CodeMirror 5."""

import json

from apps.install import DATA_PROGRAMS
from apps.orders import OrdersApplication
from helpers import free_port

ANNOTATE = {"sql": "update orders set note = :note where id = :id", "write": True}
METADATA = {"databases": {"db": {"queries": {"annotate": ANNOTATE}}}}


class Datasette(OrdersApplication):
    def start(self):
        port = free_port()
        self.hosts = [f"data.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.add_orders()
        (self.folder / "metadata.json").write_text(json.dumps(METADATA))
        options = ("--host=127.0.0.1", f"--port={port}", "--metadata=metadata.json")
        self.serve(port, DATA_PROGRAMS / "datasette", "db.sqlite3", *options)
