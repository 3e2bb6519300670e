"""In place of the empty home/models.py that `wagtail start` writes."""

from wagtail.fields import RichTextField
from wagtail.models import Page


class HomePage(Page):
    subpage_types = ("home.Article",)


class Article(Page):
    body = RichTextField(blank=True)
    content_panels = [*Page.content_panels, "body"]  # noqa: RUF012
