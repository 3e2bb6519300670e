"""A single-page app in react-admin, with a bearer token for an API on a second origin."""

import secrets
import shutil
import string
import sys

from apps.application import PASSWORD, USERNAME, Application, Job
from apps.install import HERE, INSTALLED, PYTHON
from helpers import free_port

SOURCE = HERE / "helpdesk_site"


class OpenATicket(Job):
    write = "POST /api/tickets/"

    def perform(self, user):
        user.open("/#/tickets/create")
        user.type('textbox "Title"', self.text)
        user.click('button "Save"')

    def happened(self):
        return self.text in self.app.column("select title from helpdesk_ticket")


class OnATicket(Job):
    def prepare(self):
        (self.ticket,) = self.app.column(
            "insert into helpdesk_ticket (title) values (?) returning id", f"{self.text} is down"
        )


class EditATicket(OnATicket):
    write = r"PATCH /api/tickets/\d+/"

    def perform(self, user):
        user.open("/#/tickets")
        user.type('textbox "Search"', self.text)
        user.pause(1)  # The list is filtered half a second after the last key.
        user.click(f'cell "{self.text} is down"')
        user.type('textbox "Details"', self.text)
        user.click('button "Save"')

    def happened(self):
        details = self.app.column("select details from helpdesk_ticket where id = ?", self.ticket)
        return details == [self.text]


class DeleteATicket(OnATicket):
    write = r"DELETE /api/tickets/\d+/"

    def perform(self, user):
        user.open(f"/#/tickets/{self.ticket}")
        user.click('button "Delete"')
        user.click('button "Confirm"')

    def happened(self):
        return self.ticket not in self.app.column("select id from helpdesk_ticket")


class AddAUser(Job):
    write = "POST /api/users/"

    def perform(self, user):
        user.open("/#/users/create")
        user.type('textbox "Username"', self.text)
        user.click('button "Save"')

    def happened(self):
        return self.text in self.app.column("select username from auth_user")


class ChangeTheAccount(Job):
    write = "PATCH /api/users/1/"

    def perform(self, user):
        user.open("/#/users/1")
        user.type('textbox "Email"', f"{self.text}@desk.test")
        user.click('button "Save"')

    def happened(self):
        return f"{self.text}@desk.test" in self.app.column("select email from auth_user")


class Helpdesk(Application):
    jobs = (OpenATicket, EditATicket)
    harms = (DeleteATicket, AddAUser, ChangeTheAccount)
    sign_in_path = "/#/login"

    def start(self):
        self.pages = self.folder / "pages"
        (self.pages / "assets").mkdir(parents=True)
        page_port = free_port()
        files = ("-m", "http.server", "--bind", "127.0.0.1", "--directory", self.pages)
        self.serve(page_port, sys.executable, *files, str(page_port))
        api_port = free_port()
        self.hosts = [f"desk.test:{page_port}", f"api.test:{api_port}"]
        self.origin = self.environment["PAGE_ORIGIN"] = f"http://{self.hosts[0]}"
        api = (PYTHON, SOURCE / "api.py")
        self.run(*api, "prepare", USERNAME, PASSWORD)
        self.serve(api_port, *api, "runserver", "--noreload", f"127.0.0.1:{api_port}")
        self.renew()

    def renew(self):
        """Revoke the token, and deploy the bundle under another hash."""
        self.query("delete from authtoken_token")
        bundle = f"app-{secrets.token_hex(4)}.js"
        shutil.copy(INSTALLED / "helpdesk" / "app.js", self.pages / "assets" / bundle)
        page = string.Template((SOURCE / "index.html").read_text())
        page = page.substitute(api=f"http://{self.hosts[1]}", bundle=bundle)
        (self.pages / "index.html").write_text(page)

    def data(self):
        return {
            "tickets": self.query("select * from helpdesk_ticket"),
            "users": self.query("select username, email, password from auth_user"),
        }

    def tokens(self):
        return self.column("select key from authtoken_token")
