"""The table that Streamlit, Datasette and the data grid each show."""

import random

from apps.application import Application

REGIONS = ("North", "South", "East", "West")


class OrdersApplication(Application):
    """It has 300 orders, which differ at each start, and nobody signs in."""

    def add_orders(self):
        self.query("create table orders (id integer primary key, customer, region, amount, note)")
        rows = [
            f"('Customer {number}', '{random.choice(REGIONS)}', {amount})"
            for number, amount in enumerate(random.sample(range(1, 1000), 300), 1)
        ]
        self.query(f"insert into orders (customer, region, amount) values {', '.join(rows)}")

    def sign_in(self, user):
        pass
