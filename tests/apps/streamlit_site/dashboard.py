"""A dashboard of orders. It records the filters of each run, so that a test can see what it was told."""

import sqlite3

import pandas as pd
import streamlit as st

database = sqlite3.connect("db.sqlite3", 30, isolation_level=None)
database.execute("create table if not exists runs (region, least)")

st.title("Sales")
region = st.sidebar.selectbox("Region", ["All", "North", "South", "East", "West"])
least = st.sidebar.slider("Minimum amount", 0, 1000, 0, step=50)
database.execute("insert into runs values (?, ?)", (region, least))

with st.sidebar.form("order"):
    customer = st.text_input("Customer")
    amount = st.number_input("Amount", 0, 1000)
    if st.form_submit_button("Add the order"):
        values = (customer, "North", amount)
        database.execute("insert into orders (customer, region, amount) values (?, ?, ?)", values)
        st.toast("The order was added.")

chosen = "select * from orders where ? in ('All', region) and amount >= ?"
orders = pd.read_sql(chosen, database, params=(region, least))
st.metric("Total", int(orders.amount.sum()))
st.download_button("Export", orders.to_csv(index=False), "orders.csv", "text/csv")
st.dataframe(orders, hide_index=True)
