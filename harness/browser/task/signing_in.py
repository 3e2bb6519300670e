"""Using a saved login on the open page, and taking one from it."""

import logging

from harness.browser.answers import field
from harness.browser.failures import refusal
from harness.browser.logins import Logins
from harness.browser.task.container import TaskContainer
from harness.browser.task.page import TaskPage
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal
from harness.policy.pages import MAX_FINAL_URL
from harness.policy.urls import parse_url
from harness.results import ActionResult
from harness.tunnel.frames import Json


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
            logging.getLogger("harness").error("%s", error)
            login = None
        if login is None or not (login.password or login.state):
            raise refusal("not_enrolled")
        here = self._visit.check_answer(await self._container.call("where", self._timeout))
        if not here.startswith("http") or parse_url(here, MAX_FINAL_URL).origin != login.origin:
            raise Refusal("wrong_origin", f"That login is for {login.origin} alone; open it first.")
        if state:
            self._visit.allow_saved_cookies(state)
            return await self._page.act("restore", origin=login.origin, state=state)
        self._visit.mask.add(login.password)
        return await self._page.act(
            "sign_in",
            origin=login.origin,
            username=login.username,
            password=login.password,
            ref=ref,
        )

    async def state(self, origin: str) -> Json:
        """What `Task.enroll` stores."""
        return field(await self._container.call("state", self._timeout), "state", dict)
