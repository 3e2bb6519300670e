"""Helping an operator to write request rules: by advice, or by learning them from a job."""
