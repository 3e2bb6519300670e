"""Reviewing a tool: the catalogue, targets, scoring and the report.

The attribute `harness.lab.review` is the function, so import these modules with `from`.
"""
