"""What `incomplete` says: why a result is not the whole of its page."""

from collections.abc import Sequence

from harness.browser.answers import listed
from harness.policy.urls import UrlError, parse_url
from harness.tunnel.frames import Json

# The container names the reason, and the words are ours.
INCOMPLETE = {
    "busy": "The page was still loading or changing when the wait ran out.",
    "timer": "The action started a timer that has not yet run, so the page may still change.",
    "scrolling": "The page loads more as it is scrolled, and its end was not reached.",
    "virtual": "A list shows only the rows or columns that are in view; the others were not read.",
    "folded": "Some content is folded away, and can be read only when it is opened.",
    "canvas": "Part of the page is drawn on a canvas, and was not read.",
    "closed": "Part of the page is in a closed shadow root, and was not read.",
    "frame": "A frame did not answer in time, and was not read.",
    "failed": "A frame or a request of the page failed or was cut off, so content may be missing.",
    "noscript": "This is the page's version for browsers without scripts, which may hold less.",
    "unverified": "The site sent content in a way that does not show whether all of it came.",
    "scanned": "Some pages of the PDF are pictures with no text, and were not read.",
    "xfa": "The PDF is a form that only Adobe's reader shows, and its content was not read.",
    "picture": "The URL is a picture, sound or video, and has no text; a screenshot shows it.",
    "uncomputed": "Some formulas were saved with no value, and are given as written.",
    "rough": "In this format, hidden text may be included, raised digits are not marked, "
    "and dates may be written another way.",
    "file_cut": "The file is too long, and only its start was read.",
    "crowded": "The page opened too many connections at once, and some were refused.",
}
EMPTY = "The page shows no text."
MAX_NAMED = 3  # Of hosts, and of files.
MAX_URL = 2048
_BLANKS = " \t\r\n\xa0\u200b\u200c\u200d\u2060\ufeff"


class Gaps:
    """`sentences` are for the result, and `urls` are the addresses that they name."""

    def __init__(
        self, answer: Json, text: str, here: str, names: list[object], refused_hosts: Sequence[str]
    ) -> None:
        """`names` are keys of INCOMPLETE. `refused_hosts` had parts of the page."""
        self.sentences = [words for name, words in INCOMPLETE.items() if name in names]
        files = listed(answer, "files")[:MAX_NAMED]
        self.urls = _other_pages(files, here)
        if files:
            named = f": {' '.join(self.urls)}" if self.urls else "."
            self.sentences.append(f"The page embeds a file that was not read{named}")
        for url in _other_pages([answer.get("moves_to")], here):
            self.urls.append(url)
            self.sentences.append(f"The page is set to move to {url} after a wait.")
        is_empty = not text.strip(_BLANKS).strip()
        if refused_hosts and (is_empty or answer.get("bare") is True):
            hosts = ", ".join(refused_hosts[:MAX_NAMED])
            self.sentences.append(f"The page is blank, and what it asked of {hosts} was refused.")
        elif is_empty and not self.sentences:
            self.sentences.append(EMPTY)


def _other_pages(urls: list[object], here: str) -> list[str]:
    """Those that are web addresses, and not this page's own."""
    found: dict[str, None] = {}
    for url in urls:
        try:
            there = parse_url(url, MAX_URL).href
        except UrlError:
            continue
        if there.partition("#")[0] != here.partition("#")[0]:
            found[there] = None
    return list(found)
