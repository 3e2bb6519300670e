"""The browser tools, host side."""

from harness.browser.browser import Browser

__all__ = ["Browser"]
