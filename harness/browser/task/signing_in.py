"""Using a saved login on the open page, and taking one from it."""

import json
import logging

from harness.browser.answers import field, listed
from harness.browser.failures import refusal
from harness.browser.logins import Logins, whole_origin
from harness.browser.task.container import TaskContainer
from harness.browser.task.events import words
from harness.browser.task.page import TaskPage
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal
from harness.policy.pages import MAX_FINAL_URL
from harness.policy.urls import UrlError, parse_url
from harness.results import ActionResult
from harness.text import printable
from harness.tunnel.frames import Json

MAX_PLACES = 60  # A page and its frames.
log = logging.getLogger("harness")


class SigningIn:
    def __init__(
        self, container: TaskContainer, page: TaskPage, visit: Visit, timeout: float
    ) -> None:
        self._container, self._page, self._visit, self._timeout = container, page, visit, timeout

    async def sign_in(self, logins: Logins, name: str, ref: str | None) -> ActionResult:
        """`ref` is the password field to use."""
        try:
            login = logins.load(name)
            state = login.state_to_restore() if login and login.state else None
        except ConfigError as error:
            log.error("%s", error)
            login = None
        if login is None or not (login.password or login.state):
            raise refusal("not_enrolled")
        where = await self._container.call("where", self._timeout)
        # A form may be in a frame. A state is restored to the page itself.
        places = [self._visit.check_answer(where), *([] if state else listed(where, "frames"))]
        if not any(_is_on(login.origin, place) for place in places[:MAX_PLACES]):
            raise Refusal("wrong_origin", f"That login is for {login.origin} alone; open it first.")
        if state:
            self._visit.allow_saved_cookies(state)
            # As text, since a stored database may be deeper than the tunnel's messages.
            return await self._page.act("restore", origin=login.origin, state=json.dumps(state))
        self._visit.mask.add(login.password)
        return await self._page.act(
            "sign_in",
            origin=login.origin,
            username=login.username,
            password=login.password,
            ref=ref,
        )

    async def state(self, origin: str) -> Json:
        """What `Task.enroll` stores. What could not be kept is logged as a warning."""
        origin = whole_origin(origin).origin
        answer = await self._container.call("state", self._timeout, origin=origin)
        if unkept := [printable(words(str(one), 100)) for one in listed(answer, "unkept")[:20]]:
            log.warning(
                "The login for %s lacks all or part of: %s. Check that it signs a new task in.",
                origin,
                "; ".join(unkept),
            )
        return field(answer, "state", dict)


def _is_on(origin: str, url: object) -> bool:
    try:
        return str(url).startswith("http") and parse_url(url, MAX_FINAL_URL).origin == origin
    except UrlError:
        return False
