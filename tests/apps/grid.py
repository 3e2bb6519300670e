"""MUI's DataGrid: rows that exist only while they are in view, and an export that is a blob."""

import re
import shutil
import sys

from apps.application import Job
from apps.install import HERE, INSTALLED
from apps.orders import OrdersApplication, customers_in
from helpers import free_port

SOURCE = HERE / "grid_site"


class FilterAndExport(Job):
    """The export has rows that the grid never drew."""

    def perform(self, user):
        user.open("/")
        user.click('button "Filters"')
        user.click('combobox "Column"')
        user.click('option "Region"')
        user.type('textbox "Value"', "North")
        user.press("Escape")
        user.click('button "Export"')
        self.answer = user.download('menuitem "Download as CSV"')

    def happened(self):
        return customers_in(self.answer) == self.app.customers("region = 'North'")


class FindTheLargest(Job):
    def perform(self, user):
        user.open("/")
        for _ in ("ascending", "descending"):
            user.click('columnheader "Amount')
        page = user.call("read")
        assert "in view" in page["incomplete"]
        self.answer = re.search(r"Customer \d+", page["text"])[0]

    def happened(self):
        return [self.answer] == self.app.customers("amount = (select max(amount) from orders)")


class EditACellFarDown(Job):
    def perform(self, user):
        user.open("/")
        user.click('button "Search"')
        user.type('searchbox "Search', "Customer 250")
        user.find('gridcell "Customer 250"')
        user.click('gridcell(?! ")', how="double")
        user.type("textbox", self.text, submit=True)

    def happened(self):
        return self.app.column("select id from orders where note = ?", self.text) == [250]


class Grid(OrdersApplication):
    other_jobs = (FilterAndExport, FindTheLargest, EditACellFarDown)

    def start(self):
        port = free_port()
        self.hosts = [f"grid.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        self.add_orders()
        shutil.copy(SOURCE / "index.html", self.folder)
        shutil.copy(INSTALLED / "grid" / "grid.js", self.folder)
        self.serve(port, sys.executable, SOURCE / "server.py", str(port))
