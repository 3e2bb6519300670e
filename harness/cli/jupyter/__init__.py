"""What `harness lab` adds to Jupyter: its configuration, and the way it opens a browser."""
