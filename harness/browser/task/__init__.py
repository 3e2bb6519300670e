"""Driving one page through several calls."""
