"""Finding or starting an engine, building images, and saying what is wrong with either."""
