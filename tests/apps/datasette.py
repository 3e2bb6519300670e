"""Datasette: tables with filters, and SQL in CodeMirror 5."""

import json
import re

from apps.application import Job
from apps.install import DATA_PROGRAMS
from apps.orders import OrdersApplication, customers_in
from helpers import free_port

ANNOTATE = {"sql": "update orders set note = :note where id = :id", "write": True}
METADATA = {"databases": {"db": {"queries": {"annotate": ANNOTATE}}}}


class FilterATable(Job):
    def perform(self, user):
        user.open("/db/orders")
        column, operator = re.findall(r"combobox \[ref=(\w+)", user.results[-1]["snapshot"])
        user.call("select", ref=column, option="amount")
        user.call("select", ref=operator, option=">")
        user.type("textbox", "900", submit=True)
        self.answer = user.read(max_chars=10_000)

    def happened(self):
        return customers_in(self.answer) == self.app.customers("amount > 900")


class RunAQuery(Job):
    """The editor holds a query already."""

    def perform(self, user):
        user.open("/db")
        user.type(
            "textbox", "select 'Sum ' || sum(amount)\n  from orders\n  where region = 'South'"
        )
        user.click('button "Run SQL"')
        self.answer = re.findall(r"Sum (\d+)", user.read())

    def happened(self):
        (total,) = self.app.column("select sum(amount) from orders where region = 'South'")
        return self.answer == [str(total)]


class AnnotateAnOrder(Job):
    def perform(self, user):
        user.open("/db/annotate")
        user.fill({'textbox "note"': self.text, 'textbox "id"': "17"})
        user.click('button "Run SQL"')

    def happened(self):
        return self.app.column("select id from orders where note = ?", self.text) == [17]


class Datasette(OrdersApplication):
    other_jobs = (FilterATable, RunAQuery, AnnotateAnOrder)

    def start(self):
        port = free_port()
        self.hosts = [f"data.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.add_orders()
        (self.folder / "metadata.json").write_text(json.dumps(METADATA))
        options = ("--host=127.0.0.1", f"--port={port}", "--metadata=metadata.json")
        self.serve(port, DATA_PROGRAMS / "datasette", "db.sqlite3", *options)
