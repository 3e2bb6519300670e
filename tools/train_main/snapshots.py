"""Render each labelled page once, and keep its tree of boxes under out/."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from labelled_pages import OUT, Labelled, main_reader

from harness.sandbox import link

FOLDER = OUT / "snapshots"


def path_of(page: Labelled) -> Path:
    return FOLDER / f"{page.name}.json"


def take(pages: list[Labelled]) -> None:
    """Those that are missing. Delete the folder after a change to how the reader makes its tree."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    missing = [page for page in pages if not path_of(page).exists()]
    usual, stand_in = link.guest_files, Path(__file__).with_name("snapshot.js").read_bytes()

    def guest_files(module: str) -> dict[str, bytes]:
        files = usual(module)
        return files | {path: stand_in for path in files if path.endswith("/main/choose.js")}

    def save(page: Labelled) -> None:
        text = read(page)
        try:
            json.loads(text)
        except ValueError:
            print(f"{page.name} is blank or too large, and is left out.", file=sys.stderr)
        else:
            path_of(page).write_text(text)

    with (
        mock.patch.object(link, "guest_files", guest_files),
        main_reader(missing) as read,
        ThreadPoolExecutor(3) as pool,
    ):
        list(pool.map(save, missing))
