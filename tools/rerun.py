"""Run notebooks from a fresh kernel and save their outputs: python tools/rerun.py NOTEBOOK..."""

import sys
import tempfile
from pathlib import Path

import nbformat

from harness.review.formats.notebook import execute

for path in map(Path, sys.argv[1:]):
    with tempfile.NamedTemporaryFile(suffix=".ipynb", prefix=".", dir=path.parent) as scratch:
        execute(path, Path(scratch.name), {})
        ran = nbformat.read(scratch.name, 4)
    saved = nbformat.read(path, 4)  # Take the outputs alone, not papermill's paths and times.
    for cell, result in zip(saved.cells, ran.cells, strict=True):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = result.outputs, result.execution_count
    nbformat.write(saved, path)
    print(f"Saved {path}")
