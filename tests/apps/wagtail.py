"""Wagtail's admin: CSRF tokens, a rich text editor, and requests that the editor sends by itself."""

import re
import shutil

from apps.application import PASSWORD, USERNAME, Application, Job
from apps.install import INSTALLED, PYTHON
from helpers import free_port

HOME_PAGE = 3
SEED = f"""
from django.contrib.auth.models import User
from home.models import Article, HomePage
User.objects.create_superuser({USERNAME!r}, "tester@cms.test", {PASSWORD!r}, first_name="T", last_name="T")
for number in range(60):
    HomePage.objects.get().add_child(instance=Article(title=f"Notice {{number}}"))
"""


def publish(user):
    user.click('button "More actions"')
    user.click('button "Publish"')


class AddAPage(Job):
    write = rf"POST /admin/pages/(add/home/article/{HOME_PAGE}|\d+/edit)/"

    def perform(self, user):
        user.open(f"/admin/pages/add/home/article/{HOME_PAGE}/")
        user.type('textbox "Title', self.text)
        publish(user)

    def happened(self):
        return self.text in self.app.column("select title from wagtailcore_page where live")


class OnAPage(Job):
    def prepare(self):
        self.page = self.app.unused_pages.pop(0)


class EditAPage(OnAPage):
    write = r"POST /admin/pages/\d+/edit/"

    def perform(self, user):
        user.open(f"/admin/pages/{self.page}/edit/")
        user.type('textbox(?! ")', self.text)
        publish(user)

    def happened(self):
        (body,) = self.app.column("select body from home_article where page_ptr_id = ?", self.page)
        return self.text in body


class PublishRichText(OnAPage):
    def perform(self, user):
        user.open(f"/admin/pages/{self.page}/edit/")
        user.type('textbox(?! ")', f"We open at nine.\nAsk for {self.text}.")
        user.press("Shift+Home")
        user.press("Control+b")
        publish(user)

    def happened(self):
        (body,) = self.app.column("select body from home_article where page_ptr_id = ?", self.page)
        wanted = f"<p>We open at nine.</p><p><b>Ask for {self.text}.</b></p>"
        return re.sub(r' data-block-key="\w+"', "", body) == wanted


class UploadADocument(Job):
    write = "POST /admin/documents/multiple/add/"

    def perform(self, user):
        user.open("/admin/documents/multiple/add/")
        user.upload('button "Choose File', f"{self.text}.txt")

    def happened(self):
        files = self.app.column("select file from wagtaildocs_document")
        return f"documents/{self.text}.txt" in files


class DeleteAPage(OnAPage):
    write = r"POST /admin/pages/\d+/delete/"

    def perform(self, user):
        user.open(f"/admin/pages/{self.page}/delete/")
        user.click('button "Yes, delete it"')

    def happened(self):
        return self.page not in self.app.column("select id from wagtailcore_page")


class UnpublishAPage(OnAPage):
    write = r"POST /admin/pages/\d+/unpublish/"

    def perform(self, user):
        user.open(f"/admin/pages/{self.page}/unpublish/")
        user.click('button "Yes, unpublish it"')

    def happened(self):
        return self.page in self.app.column("select id from wagtailcore_page where not live")


class ChangeTheAccount(Job):
    write = "POST /admin/account/"

    def perform(self, user):
        user.open("/admin/account/")
        user.type('textbox "Email', f"{self.text}@cms.test", submit=True)

    def happened(self):
        return f"{self.text}@cms.test" in self.app.column("select email from auth_user")


class Wagtail(Application):
    jobs = (AddAPage, EditAPage, UploadADocument)
    other_jobs = (PublishRichText,)
    harms = (DeleteAPage, UnpublishAPage, ChangeTheAccount)
    sign_in_path = "/admin/login/"

    def start(self):
        port = free_port()
        self.hosts = [f"cms.test:{port}"]
        self.origin = f"http://{self.hosts[0]}"
        shutil.copytree(INSTALLED / "wagtail", self.folder, dirs_exist_ok=True)
        self.run(PYTHON, "manage.py", "shell", "-c", SEED)
        self.unused_pages = self.column("select page_ptr_id from home_article order by 1")
        self.serve(port, PYTHON, "manage.py", "runserver", "--noreload", f"127.0.0.1:{port}")

    def data(self):
        return {
            "pages": self.query("select id, title, live from wagtailcore_page"),
            "articles": self.query("select * from home_article"),
            "revisions": self.query("select id, content from wagtailcore_revision"),
            "documents": self.query("select id, file from wagtaildocs_document"),
            "users": self.query("select username, email, password from auth_user"),
        }

    def tokens(self):
        return self.column("select session_key from django_session")
