"""The rules for pages, which are finer than the gateway's host and port.

Invariants:
- A URL is judged whole. One that is too long to judge is refused, and never cut to fit.
- They see only the URLs that a browser tells of, so unlike the gateway they fall with it.
"""

from dataclasses import dataclass, replace

from harness.errors import Refusal
from harness.policy.allowlist import Allowlist, Decision
from harness.policy.urls import UrlError, parse_url

MAX_DOCUMENT_URL = 1 << 16  # A sign-in's redirect can be far longer than what a caller may give.
MAX_FINAL_URL = 2 << 20  # With its fragment. Chromium has no longer one.


@dataclass
class PageRules:
    allowlist: Allowlist

    def check_asked(self, url: str) -> Decision:
        """May a caller ask for this URL?"""
        return self.allowlist.check(url)

    def check_document(self, url: str) -> Decision:
        """May this be loaded as a page or a frame, or as a hop on the way to one?"""
        try:
            parsed = parse_url(url, MAX_DOCUMENT_URL)
        except UrlError as error:
            return Decision(False, str(error), code=error.code)
        return replace(self.allowlist.check_parsed(parsed), url=parsed.origin)

    def check_final(self, url: str) -> str:
        """The URL that a page was read at, with no credentials in it. Raises Refusal."""
        try:
            final = parse_url(url, MAX_FINAL_URL)
        except UrlError:
            raise Refusal("redirect_blocked", "The page left the web; try another page.") from None
        if not (decision := self.allowlist.check(final.origin)):
            raise redirected(final.host, decision.reason)
        return final.href


def redirected(host: str, reason: str) -> Refusal:
    return Refusal("redirect_blocked", f"A redirect to {host} was blocked: {reason}")
