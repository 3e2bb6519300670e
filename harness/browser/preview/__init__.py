"""A local app in a container of its own, and the screenshot service."""
