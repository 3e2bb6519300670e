"""`harness test`: running a folder of notebooks as regression tests."""
