"""Score `main=True` on saved pages whose article text is known: python tools/score_main.py FOLDER

FOLDER is laid out as scrapinghub/article-extraction-benchmark is: html/ID.html.gz, and
ground-truth.json with each ID's articleBody. Only the loopback server below is approved.
"""

import gzip
import json
import re
import ssl
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean

import trustme

from harness import Browser


def runs(text: str) -> Counter[tuple[str, ...]]:
    """Every run of four words."""
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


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


def report(label: str, scores: list[tuple[float, float]]) -> None:
    precision, recall = (mean(column) for column in zip(*scores or [(0, 0)], strict=True))
    f1 = 2 * precision * recall / (precision + recall or 1)
    print(f"{len(scores)} {label}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")


def main(folder: Path) -> None:
    truth = json.loads((folder / "ground-truth.json").read_text())
    ca = trustme.CA()
    host = f"127.0.0.1:{serve(folder, list(truth), ca).server_port}"
    scores = []
    with ca.cert_pem.tempfile() as root, Browser([host], ca_cert=root, warm=1) as browser:
        for name, known in truth.items():
            page = browser.browse_page(f"https://{host}/{name}", main=True, max_chars=100_000)
            if "error" in page:
                print(f"{name}: {page['code']}", file=sys.stderr)
                continue
            if "incomplete" in page:
                print(f"{name}: {page['incomplete']}", file=sys.stderr)
            got, wanted = runs(page["text"]), runs(known["articleBody"])
            shared = (got & wanted).total()
            scores.append((shared / (got.total() or 1), shared / (wanted.total() or 1)))
    report("pages that loaded", scores)
    report("pages, an error scoring 0", scores + [(0, 0)] * (len(truth) - len(scores)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
