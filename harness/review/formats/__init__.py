"""A report in each form that people and programs read. folder.py writes them all."""
