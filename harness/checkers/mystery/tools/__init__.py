"""The sound tool of each grade. holes.toml puts a hole in its source, which the reader is shown."""
