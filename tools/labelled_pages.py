"""Saved pages whose main content is known: how to load, serve and score them.

A folder has html/ID.html.gz, and one of these:
  ground-truth.json.gz  each ID's `type` and `main_content`, as in WCXB
  ground-truth.json     each ID's `articleBody`, as in scrapinghub/article-extraction-benchmark
The pages name many outside hosts. Only the loopback server below is approved.
"""

import contextlib
import functools
import gzip
import json
import re
import ssl
import subprocess
import sys
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean

import trustme

from harness import Browser

OUT = Path(__file__).parent.parent / "out"
NEWS = "news"  # The type of every page of the article benchmark.
FOLDS = 5
Score = tuple[float, float, float]  # F1, precision and recall.


@dataclass(frozen=True)
class Labelled:
    folder: Path
    name: str
    type: str
    content: str

    @property
    def html(self) -> bytes:
        return gzip.decompress((self.folder / f"html/{self.name}.html.gz").read_bytes())

    @functools.cached_property
    def site(self) -> str:
        tags = re.findall(rb"<(?:link|meta)\s[^<>]*(?:canonical|og:url)[^<>]*>", self.html)
        host = re.search(rb"//(?:www\.)?([\w.-]+)", b"".join(tags))
        return ".".join(host[1].decode().lower().split(".")[-3:]) if host else self.name

    @property
    def fold(self) -> int:
        """Which part of the pages it is in. A site's pages are all in one part."""
        return zlib.crc32(self.site.encode()) % FOLDS

    def score(self, text: str) -> Score:
        bag = runs if self.type == NEWS else words
        got, wanted = bag(text), bag(self.content)
        shared = (got & wanted).total()
        return with_f1(shared / (got.total() or 1), shared / (wanted.total() or 1))


def load(folder: Path) -> list[Labelled]:
    if (plain := folder / "ground-truth.json").exists():
        truth = json.loads(plain.read_text())
        return [Labelled(folder, name, NEWS, one["articleBody"]) for name, one in truth.items()]
    truth = json.loads(gzip.decompress((folder / "ground-truth.json.gz").read_bytes()))
    return [Labelled(folder, k, one["type"], one["main_content"] or "") for k, one in truth.items()]


def words(text: str) -> Counter[tuple[str, ...]]:
    return Counter((word,) for word in re.findall(r"\w+", text.lower()))


def runs(text: str) -> Counter[tuple[str, ...]]:
    """Every run of four words."""
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def with_f1(precision: float, recall: float) -> Score:
    return 2 * precision * recall / (precision + recall or 1), precision, recall


def average(scores: list[Score]) -> Score:
    f1, precision, recall = (mean(column) for column in zip(*scores, strict=True))
    return f1, precision, recall


def print_scores(pages: list[Labelled], columns: dict[str, list[str]]) -> None:
    """A row for each type. `columns` has each extractor's texts, in the order of `pages`."""
    counts = Counter(page.type for page in pages)
    types = sorted(counts.keys() - {NEWS})
    table: dict[str, list[Score]] = {}
    for texts in columns.values():
        scores = [(page.type, page.score(text)) for page, text in zip(pages, texts, strict=True)]
        means = {one: average([score for of, score in scores if of == one]) for one in counts}
        rows = {f"{one} ({counts[one]})": means[one] for one in types}
        if types:
            rows["mean of the types"] = average(list(rows.values()))
        if NEWS in counts:  # That benchmark takes the F1 of the means.
            rows[f"{NEWS} ({counts[NEWS]})"] = with_f1(*means[NEWS][1:])
        for label, score in rows.items():
            table.setdefault(label, []).append(score)
    print(f"{'F1 (precision, recall)':24}" + "".join(f"{name:24}" for name in columns))
    for label, row in table.items():
        print(f"{label:24}" + "".join("{:.3f} ({:.3f}, {:.3f})    ".format(*one) for one in row))


def serve(folder: Path, names: list[str], ca: trustme.CA) -> ThreadingHTTPServer:
    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Some pages move themselves to a longer path.
            name = next((name for name in names if name in self.path), None)
            body = gzip.decompress((folder / f"html/{name}.html.gz").read_bytes()) if name else b""
            self.send_response(200 if name else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
    # Some pages move themselves to https.
    ca.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.handle_error = lambda *arguments: None  # A browser may hang up early.
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@contextlib.contextmanager
def main_reader(pages: list[Labelled]) -> Iterator[Callable[[Labelled], str]]:
    """Gives a function that reads all of a page with `main=True`. An error reads as no text."""
    ca, hosts = trustme.CA(), {}
    for folder in {page.folder for page in pages}:
        names = [page.name for page in pages if page.folder == folder]
        hosts[folder] = f"127.0.0.1:{serve(folder, names, ca).server_port}"

    def read(page: Labelled) -> str:
        url, text, offset = f"https://{hosts[page.folder]}/{page.name}", "", 0
        while offset is not None:
            result = browser.browse_page(url, main=True, max_chars=100_000, offset=offset)
            if "error" in result:
                print(f"{page.name}: {result['code']}", file=sys.stderr)
                return ""
            text, offset = text + result["text"], result.get("next_offset")
        return text

    with (
        ca.cert_pem.tempfile() as root,
        Browser(hosts.values(), ca_cert=root, timeout_seconds=90) as browser,
    ):
        yield read


def install(*pins: str) -> None:
    """Make packages importable that only a tool needs. They go under out/, not in the venv."""
    place = OUT / "packages" / "+".join(pins)
    if not place.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", place, *pins], check=True
        )
    sys.path.append(str(place))
