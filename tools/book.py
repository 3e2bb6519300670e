"""Build the course and the manual as a site in out/book, from the saved outputs: ./run book

A link that leads nowhere fails the build, and the last good book is kept.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from book_index import Index
from sphinx.application import Sphinx
from sphinx.util.console import nocolor

ROOT = Path(__file__).resolve().parent.parent
STATIC = ["book.css", "book.js", "searchtools.js"]  # The last takes the place of Sphinx's own.
SETTINGS = {
    "project": "Browser Sandbox Lab",
    "root_doc": "README",
    "extensions": ["myst_nb"],
    "include_patterns": [
        "README.md",
        "CHANGELOG.md",
        "docs/*.md",
        "notebooks/*.md",
        "notebooks/*.ipynb",
    ],
    "exclude_patterns": [".*", "**/.*", "out"],
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "nb_code_prompt_show": "The answer, asserted",
    "nb_code_prompt_hide": "The answer, asserted",
    "myst_heading_anchors": 4,
    "smartquotes": False,
    "suppress_warnings": ["misc.highlighting_failure", "myst.header"],
    "html_theme": "furo",
    "html_title": "Browser Sandbox Lab",
    "html_static_path": [str(ROOT / "tools" / name) for name in STATIC],
    "html_css_files": ["book.css"],
    "html_js_files": ["book.js"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
}


def contents(root: Path) -> str:
    """The chapters by number, and the manual in the order that the README gives it."""
    readme = (root / "README.md").read_text(encoding="utf-8")

    def pages(pattern: str) -> list[str]:
        return sorted(path.relative_to(root).as_posix() for path in root.glob(pattern))

    parts = {
        "Course": pages("notebooks/[!.]*.ipynb") + pages("notebooks/[!.]*.md"),
        "Manual": sorted(pages("docs/[!.]*.md"), key=lambda p: readme.rfind(p) % len(readme))
        + pages("CHANGELOG.md"),
    }
    return "".join(
        "\n".join(["\n\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```"])
        for caption, names in parts.items()
    )


def prepare(app: Sphinx, name: str, source: list[str]) -> None:
    if name == "README":
        source[0] += contents(Path(app.srcdir))
    elif app.env.doc2path(name).suffix == ".ipynb":
        notebook = json.loads(source[0])
        for cell in notebook["cells"]:  # What JupyterLab folds, the book folds.
            if cell["metadata"].get("jupyter", {}).get("source_hidden"):
                cell["metadata"].setdefault("tags", []).append("hide-input")
        source[0] = json.dumps(notebook)


def build(root: Path, book: Path) -> bool:
    nocolor()
    with tempfile.TemporaryDirectory() as folder:
        draft, trees = Path(folder) / "book", Path(folder) / "trees"
        app = Sphinx(root, None, draft, trees, "html", SETTINGS, status=None, warningiserror=True)
        app.connect("source-read", prepare)
        app.connect("html-page-context", (index := Index()).add_page)
        app.build()
        if app.statuscode:
            return False
        index.write(draft / "searchindex.js")
        shutil.copy(draft / "README.html", draft / "index.html")
        shutil.rmtree(book, ignore_errors=True)
        shutil.copytree(draft, book)
    return True


if __name__ == "__main__":
    argparse.ArgumentParser(prog="./run book", description=__doc__).parse_args()
    if not build(ROOT, ROOT / "out" / "book"):
        sys.exit("The book was not built. Mend what the warnings above name, and run this again.")
    print(f"Open {ROOT / 'out' / 'book' / 'index.html'}")
