"""Reviewing a tool: the catalogue of attacks, the runner, scoring and the report."""
