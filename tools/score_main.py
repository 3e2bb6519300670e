"""Score `main=True` beside trafilatura on labelled pages: python tools/score_main.py FOLDER...

labelled_pages.py describes the folders.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from labelled_pages import FOLDS, install, load, main_reader, print_scores

TRAFILATURA = "trafilatura==2.4.0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--fold", type=int, choices=range(FOLDS), help="score only this part")
    arguments = parser.parse_args()
    pages = [page for folder in arguments.folders for page in load(folder)]
    pages = [page for page in pages if arguments.fold in (None, page.fold)]
    install(TRAFILATURA)
    import trafilatura

    with main_reader(pages) as read, ThreadPoolExecutor(2) as pool:
        ours = list(pool.map(read, pages))
    # A thread's replies are content, and the comments under a news story are not.
    theirs = [
        trafilatura.extract(page.html, include_comments=page.type != "news") or "" for page in pages
    ]
    print_scores(pages, {"main=True": ours, TRAFILATURA: theirs})


if __name__ == "__main__":
    main()
