"""Ending TLS and judging requests. It is imported only if a setting asks for that."""
