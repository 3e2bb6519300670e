"""Ending TLS and judging requests. It is imported only if `requests` or `attach` is set."""
