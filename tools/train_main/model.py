"""From snapshots to a model, by the reader's own JavaScript."""

import base64
import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from labelled_pages import Labelled
from labels import label, split
from network import UNITS, Example, grouping, train
from scipy import sparse
from snapshots import path_of

NETWORKS = 3
# A term must be on this many sites, so that none is one site's own.
MIN_SITES = {"own": 12, "around": 12, "under": 12, "says": 50}


@dataclass
class Lines:
    """One page's, as the reader describes them."""

    site: str
    texts: list[str]
    features: np.ndarray
    terms: list[list[tuple[str, float]]]
    groups: list[tuple[sparse.csr_array, sparse.csr_array]]
    labels: np.ndarray


class Reader:
    """offline.js, in Node. It ends when this process does."""

    def __init__(self) -> None:
        command = ["node", Path(__file__).with_name("offline.js")]
        pipe = subprocess.PIPE
        self._node = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")

    def ask(self, action: str, argument: object) -> Any:
        print(json.dumps([action, argument]), file=self._node.stdin, flush=True)
        return json.loads(self._node.stdout.readline())

    def describe(self, page: Labelled) -> Lines:
        seen = self.ask("describe", str(path_of(page)))
        texts, weights = seen["texts"], np.array(seen["weights"])
        return Lines(
            site=page.site,
            texts=texts,
            features=np.frombuffer(base64.b64decode(seen["features"]), "f").reshape(len(texts), -1),
            terms=seen["terms"],
            groups=[grouping(keys, weights) for keys in np.array(seen["groups"]).T],
            labels=label(texts, page.content),
        )


def vocabulary(pages: list[Lines]) -> dict[str, int]:
    uses = {(page.site, term) for page in pages for line in page.terms for term, _ in line}
    sites = Counter(term for _, term in uses)
    common = sorted(term for term, count in sites.items() if count >= MIN_SITES[term.split()[0]])
    return {term: at for at, term in enumerate(common)}


def term_matrix(page: Lines, columns: dict[str, int]) -> sparse.csr_array:
    cells = [
        (row, columns[term], weight)
        for row, line in enumerate(page.terms)
        for term, weight in line
        if term in columns
    ]
    rows, places, weights = np.array(cells, "f").reshape(-1, 3).T
    shape = len(page.texts), len(columns)
    return sparse.csr_array((weights, (rows.astype(int), places.astype(int))), shape=shape)


def pack(values: np.ndarray) -> tuple[float, str]:
    scale = float(f"{np.abs(values).max() / 126:.3g}")
    return scale, base64.b64encode(np.round(values / scale).astype("i1").tobytes()).decode()


def fit(pages: list[Lines]) -> dict[str, Any]:
    """The value of MODEL in main/model.js."""
    pages = [
        page for page in pages if page.labels.max() > 0.5
    ]  # Others never showed their content.
    columns = vocabulary(pages)
    sample = np.vstack([page.features[::7] for page in pages]).astype(float)
    centre, spread = sample.mean(axis=0).round(2), (sample.std(axis=0) + 0.05).round(2)
    examples = [
        Example(
            features=((page.features - centre) / spread).astype("f"),
            terms=term_matrix(page, columns),
            groups=page.groups,
            words=np.array([len(split(text)) for text in page.texts]),
            labels=page.labels,
        )
        for page in pages
    ]
    networks = [train(examples, seed) for seed in range(NETWORKS)]
    return {
        "units": UNITS,
        "centre": centre.tolist(),
        "spread": spread.tolist(),
        "terms": ",".join(columns),
        "networks": [{name: pack(values) for name, values in net.items()} for net in networks],
    }
