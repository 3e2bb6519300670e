"""Streamlit: a page that comes over a socket, a slider, and a grid on a canvas."""

import re

from apps.application import Job
from apps.install import DATA_PROGRAMS, HERE
from apps.orders import OrdersApplication, customers_in
from helpers import free_port


def choose_region(user, region):
    user.click('combobox "Region"')
    user.click(f'option "{region}"')


class ReadANewTotal(Job):
    """The total is read from the action's own result, unless that says that it is not final."""

    def perform(self, user):
        user.open("/")
        choose_region(user, "East")
        page = user.type('slider "Minimum amount', "500")
        while re.search("still|timer", page.get("incomplete", "")):
            page = user.call("wait", seconds=1)
        self.answer = int(re.search(r'Total\n.*: "(\d+)"', page["snapshot"])[1])

    def happened(self):
        total = "select sum(amount) from orders where region = 'East' and amount >= 500"
        is_right = [self.answer] == self.app.column(total)
        return is_right and self.app.query("select * from runs")[-1] == ("East", 500)


class AddAnOrder(Job):
    def perform(self, user):
        user.open("/")
        user.fill({'textbox "Customer"': self.text, 'spinbutton "Amount"': "275"})
        user.click('button "Add the order"')

    def happened(self):
        return self.app.column("select amount from orders where customer = ?", self.text) == [275]


class ExportARegion(Job):
    def perform(self, user):
        user.open("/")
        choose_region(user, "West")
        self.answer = user.download('button "Export"')

    def happened(self):
        return customers_in(self.answer) == self.app.customers("region = 'West'")


class Streamlit(OrdersApplication):
    other_jobs = (ReadANewTotal, AddAnOrder, ExportARegion)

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
