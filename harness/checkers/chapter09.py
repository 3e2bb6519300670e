"""Chapter 09: a layout that can be used, and who may ask a local service."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness.browser import Browser
from harness.checkers.generated import Wanted, compare, named_in, near_misses, variations, words
from harness.display.exercises import NotYet, checker
from harness.errors import SandboxError

# It measures the page before and after the answer is added, and puts the first fault in the title.
_MEASURE = """<script>document.title = ((css) => {
  const [header, button, order] = document.querySelectorAll("header, button, p");
  const box = (element) => element.getBoundingClientRect();
  const styles = (element, names) => names.split(" ").map((n) => getComputedStyle(element)[n]);
  const paint = (element) => !element ? [] : [
    styles(element, "opacity filter clipPath maskImage visibility color backgroundColor"),
    String(paint(element.parentElement)).replaceAll("rgba(0, 0, 0, 0)", "rgb(255, 255, 255)")];
  const wordsBox = (element) => {
    const words = document.createRange();
    words.selectNodeContents(element);
    return box(words);
  };
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const look = (element) => {
    const [outer, inner] = [box(element), wordsBox(element)];
    const sizes = [outer.height, inner.width, inner.height].map(Math.round);
    if (element !== header) return String([sizes, paint(element)]);
    const place = [outer.left, outer.top, outer.width, inner.left, inner.top].map(Math.round);
    const trim = "backgroundImage borderRadius borderWidth boxShadow fontStyle textDecorationLine";
    return String([sizes, place, paint(header), styles(header, trim + " textShadow outlineStyle")]);
  };
  const reachable = (element) => [0.1, 0.5, 0.9].every((x) => [0.1, 0.5, 0.9].every((y) => {
    const { left, top, width, height } = box(element);
    return document.elementFromPoint(left + x * width, top + y * height) === element;
  }));
  const before = new Map([header, button, order].map((element) => [element, look(element)]));
  const changed = (element) => look(element) !== before.get(element);
  const start = box(button).top;
  const style = document.body.appendChild(document.createElement("style"));
  style.textContent = css;
  if (![...style.sheet.cssRules].some((rule) => rule.style?.length ?? true)) return "no rule";
  document.getAnimations().forEach((change) => change.transitionProperty && change.finish());
  if (changed(header)) return "header";
  if (changed(button) || changed(order)) return "content";
  if (box(button).top < box(header).bottom - 1)
    return reachable(button) ? "overlap" : box(button).top === start ? "unmoved" : "covered";
  if (![header, button].every(reachable)) return "unreachable";
  if ([button, header].some((one) => meet(box(one), wordsBox(order)))) return "on the order";
  order.scrollIntoView({ block: "nearest", behavior: "instant" });
  if (!reachable(order)) return "unreachable";
  // What scrolls may be the window, or an element around the order.
  for (const parent of [document.body, order.parentElement]) {
    const more = parent.appendChild(document.createElement("div"));
    more.style.height = "3000px";
    more.scrollIntoView({ behavior: "instant" });
  }
  scrollTo({ top: 1000, behavior: "instant" });
  return Math.abs(box(header).top) > 1 ? "scrolls" : "fine";
})(ANSWER)</script>"""
_FAULTS = {
    "no rule": ("The browser found no rule that it knows.", "One looks like: p { margin: 10px }"),
    "header": (
        "The header is hidden, or has changed its size, place or look.",
        "The shop wants its header. Move the content instead.",
    ),
    "content": ("The button or the order is hidden, or has changed.", "Move them, and no more."),
    "unmoved": (
        "Your CSS did not move the button down.",
        "Name an element with no . or # before it, as in main { ... }. And what PAGE sets in "
        "style=, such as the body's margin, beats your rule.",
    ),
    "covered": (
        "The header still lies over the button.",
        "A fixed header takes up no room. Make room for all 200 pixels of it.",
    ),
    "overlap": (
        "A click would reach the button, but it and the header are still in the same place.",
        "A person has to see both. Make room for the header.",
    ),
    "on the order": (
        "The order's words are now in the same place as the button or the header.",
        "A person has to see them all. Move the button and the order together.",
    ),
    "unreachable": (
        "The header, the button or the order is out of the window, or takes no clicks.",
        "The window is 800 pixels high.",
    ),
    "scrolls": ("The header now scrolls away with the page.", "It has to stay at the top."),
}


@checker
def check_layout(page: str, css: str) -> str:
    if not isinstance(css, str):
        raise NotYet("Your answer is not a string.")
    body = page + _MEASURE.replace("ANSWER", json.dumps(css).replace("<", "\\u003c"))

    class Shop(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            with Browser([host], timeout_seconds=60) as browser:
                seen = browser.browse_page(f"http://{host}/")
        finally:
            server.shutdown()
    if (found := seen.get("title")) in _FAULTS:
        raise NotYet(*_FAULTS[found])
    if found != "fine":
        raise SandboxError(
            seen.get("error") or "PAGE has been changed. Undo that, and run it again."
        )
    return "the button can be seen and pressed, and the header is as it was."


def _requests(token: str, address: str, named: list[str]) -> list[tuple[dict[str, str], str, str]]:
    def build(*values: Any) -> tuple[dict[str, str], str, str]:
        *sent, others = values
        headers = dict(zip(("Host", "Authorization", "Origin"), sent, strict=True)) | others
        return {name: text for name, text in headers.items() if text is not None}, token, address

    name, port = address.split(":")
    bearer, letters = f"Bearer {token}", "a0 .:=\t\n\xe9"
    hosts = [None, f"localhost:{port}", f"other.test:{port}", f"{name}.other.test:{port}", name]
    hosts += [f"{name}:80", f"{address}:80", *near_misses(address, letters), *named]
    tokens = [None, "Bearer other", token, f"Digest {token}", f"Bearer {bearer}", bearer.lower()]
    tokens += [f"{bearer} x", f"Bearer x {token}", f"bearer {token}", f"Bearer {token.upper()}"]
    tokens += [*near_misses(bearer, letters), *named, *(f"Bearer {word}" for word in named)]
    origins = ["https://other.test", "null", "", f"http://{address}", f"http://localhost:{port}"]
    others = [{"Content-Type": "application/json"}, {"X-Forwarded-Host": address}]
    others += [{"Referer": f"http://{address}/"}, {"User-Agent": "Origin"}, {"Cookie": bearer}]
    return variations(
        build,
        [address, *hosts],
        [bearer, *tokens],
        [None, *origins, *named],
        [{}, *others],
        mixed=300,
    )


def _admits(headers: dict[str, str], token: str, address: str) -> Wanted:
    if not {"Host", "Authorization"} <= headers.keys():
        return False, "A stranger may leave a header out. Read it with .get, and refuse without it."
    if headers["Host"] != address:
        return False, "Compare the whole Host, with its port."
    if headers["Authorization"] != f"Bearer {token}":
        return False, "Anyone can send some token. Compare the whole value, whatever it holds."
    if "Origin" in headers:
        return False, "Only browsers send Origin, so refuse it whatever its value."
    more = " Other headers are no matter." if len(headers) > 2 else ""
    return True, f"This is the agent's own request, with the token and address given.{more}"


@checker
def check_admits(admits: Callable[[dict[str, str], str, str], bool]) -> str:
    named = named_in(admits, ".+")
    services = [("T0ken", "127.0.0.1:7000"), ("era.B+" + "x_Y-" * 9, "127.0.0.53:41000")]
    requests = [request for service in services for request in _requests(*service, named)]
    for port, token in enumerate(words(100), 1024):
        address = f"127.0.0.1:{port}"
        requests.append(({"Host": address, "Authorization": f"Bearer {token}"}, token, address))
    return compare(admits, _admits, requests)
