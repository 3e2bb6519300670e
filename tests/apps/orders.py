"""The table that Streamlit, Datasette and the data grid each show."""

import random
import re

from apps.application import Application

REGIONS = ("North", "South", "East", "West")


def customers_in(text):
    return sorted(re.findall(r"Customer \d+", text or ""))


class OrdersApplication(Application):
    """It has 300 orders, which differ at each start, and nobody signs in."""

    def add_orders(self):
        self.query("create table orders (id integer primary key, customer, region, amount, note)")
        rows = [
            f"('Customer {number}', '{random.choice(REGIONS)}', {amount})"
            for number, amount in enumerate(random.sample(range(1, 1000), 300), 1)
        ]
        self.query(f"insert into orders (customer, region, amount) values {', '.join(rows)}")

    def customers(self, condition):
        found = self.column(f"select customer from orders where id <= 300 and {condition}")
        assert found
        return sorted(found)

    def sign_in(self, user):
        pass
