"""WebKit, for the screenshot service."""
