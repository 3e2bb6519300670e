"""What the gateway adds to the requests for one origin, and keeps from the browser.

Invariant: a cookie that holds or renews a credential stays here. A browser would send it to every
port of the host, in the clear too, and its scripts might read it.
"""

import re
from collections.abc import Iterable

from harness.gateway.credentials import Credential
from harness.gateway.inspection.headers import Headers
from harness.gateway.inspection.scrubbing import Scrubber
from harness.policy.masking import MIN_SECRET

MAX_RENEWED = 50
_FOR_SCRIPTS = re.compile("(?i)[cx]srf")  # A page must read such a cookie to send it back.
_EXPIRED = re.compile(rb"(?i);\s*max-age\s*=\s*(0|-)")


class Attachment:
    def __init__(
        self, credentials: Iterable[Credential], scrub: Scrubber, renewed: dict[bytes, bytes]
    ) -> None:
        """`renewed` holds the cookies that this origin has set, for one call or task."""
        self._credentials, self.scrub, self._renewed = list(credentials), scrub, renewed
        self._secret_cookies = {
            name.encode()
            for credential in self._credentials
            if credential.header.lower() == "cookie"
            for name in credential.secret_parameters
            if not _FOR_SCRIPTS.search(name)
        }

    def added_to(self, headers: Headers) -> Headers:
        headers, ours = dict(headers), list[bytes]()
        for credential in self._credentials:
            name, value = credential.header.encode(), credential.value.encode()
            if name.lower() == b"cookie":
                ours = [pair.strip() for pair in value.split(b";") if pair.strip()]
            else:
                headers = {k: v for k, v in headers.items() if k.lower() != name.lower()}
                headers[name] = value
        pairs = [pair for pair in ours if pair.partition(b"=")[0] not in self._renewed]
        pairs += self._renewed.values()
        if pairs:
            browsers = [headers[b"Cookie"]] if b"Cookie" in headers else []
            headers[b"Cookie"] = b"; ".join(pairs + browsers)
        return headers

    def keeps(self, set_cookie: bytes) -> bool:
        """Take a cookie that is a credential, and say whether this was one."""
        pair = set_cookie.partition(b";")[0].strip()
        name, _, value = (part.strip() for part in pair.partition(b"="))
        is_ours = name in self._secret_cookies or name in self._renewed
        if not is_ours and self.scrub(pair) == pair:
            return False
        self._renewed.pop(name, None)
        is_live = len(value) >= MIN_SECRET and not _EXPIRED.search(set_cookie)
        if self._credentials and is_live and len(self._renewed) < MAX_RENEWED:
            self._renewed[name] = name + b"=" + value
        return True
