"""A container that reads a page."""
