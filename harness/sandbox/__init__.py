"""Starting an isolated process, talking to it and destroying it."""
