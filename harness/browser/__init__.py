"""The browser tools, host side. The names here are the stable interface."""

from harness.browser.browser import Browser
from harness.browser.logins import Logins
from harness.browser.preview.preview import Preview
from harness.browser.preview.shots import Shots
from harness.browser.task.task import Task

__all__ = ["Browser", "Logins", "Preview", "Shots", "Task"]
