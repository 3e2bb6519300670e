"""What the gateway adds to the requests for one origin, and keeps from the browser.

Invariant: a cookie that holds or renews a credential stays here. A browser would send it to every
port of the host, in the clear too, and its scripts might read it.
"""

import re
from collections.abc import Iterable

from harness.gateway.cookies import deletes
from harness.gateway.credentials import Credential, is_ordinary
from harness.gateway.inspection.headers import Headers
from harness.gateway.inspection.scrubbing import Scrubber
from harness.policy.masking import MIN_SECRET

MAX_RENEWED = 50
MAX_COOKIE = 4096
_FOR_SCRIPTS = re.compile("(?i)[cx]srf")  # A page must read such a cookie to send it back.
_HTTP_ONLY = re.compile(rb"(?i);\s*httponly")


class Attachment:
    def __init__(
        self, credentials: Iterable[Credential], scrub: Scrubber, renewed: dict[bytes, bytes]
    ) -> None:
        """`renewed` holds the cookies that this origin has set, for one call or task."""
        self._credentials, self.scrub, self._renewed = list(credentials), scrub, renewed
        cookies = [one for one in self._credentials if one.header.lower() == "cookie"]
        self._attached = {name: value for one in cookies for name, value in one.parameters.items()}
        self._secret_names = {name for one in cookies for name in one.secret_parameters}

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
        name, _, value = (part.strip().decode("latin-1") for part in pair.partition(b"="))
        is_session = name in self._secret_names and not _FOR_SCRIPTS.search(name)
        # Which cookies are secret is a guess, so none that was attached is given back as it was.
        is_attached = name in self._attached and (
            value == self._attached[name] or bool(_HTTP_ONLY.search(set_cookie))
        )
        key = name.encode("latin-1")
        if not (is_session or is_attached or key in self._renewed or self.scrub(pair) != pair):
            return False
        self._renewed.pop(key, None)
        is_live = value and not deletes(set_cookie)
        if self._credentials and is_live and len(self._renewed) < MAX_RENEWED:
            self._renewed[key] = key + b"=" + value.encode("latin-1")
            if is_session and MIN_SECRET <= len(value) <= MAX_COOKIE and not is_ordinary(value):
                self.scrub.add_renewed(value)
        return True
