"""Readers of files. They run in a process of their own, and each gives a page of HTML."""
