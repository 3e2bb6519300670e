"""Serves the files of the current folder, and the orders in its database:  server.py PORT"""

import http.server
import json
import sqlite3
import sys

database = sqlite3.connect("db.sqlite3", 30, isolation_level=None, check_same_thread=False)
database.row_factory = sqlite3.Row


class Orders(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/api/orders":
            return super().do_GET()
        self.answer([dict(row) for row in database.execute("select * from orders")])

    def do_PUT(self):
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        database.execute("update orders set note = :note where id = :id", order)
        self.answer(order)

    def answer(self, value):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Orders).serve_forever()
