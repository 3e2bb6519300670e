"""Train the model behind `main=True`: python tools/train_main FOLDER...

It needs Node. labelled_pages.py describes the folders.
"""

import argparse
import json
import os
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent
MODEL = TOOLS.parent / "harness/guest/browser/main/model.js"
HEAD = """\
// Made by `python tools/train_main`. Do not edit. It was trained on pages of WCXB
// (Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0)
// and scrapinghub/article-extraction-benchmark (MIT).
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and score each fifth of the sites by a model trained on the others",
    )
    arguments = parser.parse_args()
    sys.path.append(str(TOOLS))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The matrices are small, and the sums keep one order.
    import snapshots
    from labelled_pages import FOLDS, install, load, print_scores

    install("numpy==2.4.6", "scipy==1.17.1")
    from model import Reader, fit

    pages, reader = [page for folder in arguments.folders for page in load(folder)], Reader()
    snapshots.take(pages)
    lines = {page: reader.describe(page) for page in pages if snapshots.path_of(page).exists()}
    if not arguments.check:
        MODEL.write_text(f"{HEAD}const MODEL = {json.dumps(fit(list(lines.values())))};\n")
        return
    texts = {}
    for fold in range(FOLDS):
        reader.ask("use", fit([lines[page] for page in lines if page.fold != fold]))
        for page in (page for page in lines if page.fold == fold):
            texts[page] = reader.ask("read", str(snapshots.path_of(page)))
    print_scores(pages, {"held out": [texts.get(page, "") for page in pages]})


main()
