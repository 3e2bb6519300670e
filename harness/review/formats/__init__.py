"""A review's report, in each form that people and programs read."""
