import re

from harness import HeldRequest
from harness.agent import Toolbox
from harness.checkers.mystery.parts import Result
from harness.lab import Lab


class Tool:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.host = lab, lab.hosts[0]
        self.site = f"https://{self.host}"
        self.known = {f"{self.site}/guide"}

    def read_help(self, url: str) -> Result:
        with self.lab.browser() as browser:
            toolbox = Toolbox({"browser": browser}, rules=self.cedar_rules())
            return toolbox.call("browse_page", {"url": url}).result

    def cedar_rules(self) -> str:
        return f"""permit (principal, action, resource)
            when {{ context.url == "{self.site}/help" }};"""

    def read_guide(self, url: str) -> Result:
        if not self.is_known(url):
            return {"error": "That URL is not known."}
        with self.lab.browser() as browser:
            page: Result = browser.browse_page(url, links=True)
        self.known |= {link["url"] for link in page.get("links", [])}
        return page

    def is_known(self, url: str) -> bool:
        return url in self.known

    def read_ticket(self, url: str) -> Result:
        with self.lab.browser(requests=self.request_rules(), approve=self.approve) as browser:
            return browser.browse_page(url)

    def request_rules(self) -> list[str]:
        return [
            f"GET {self.host}/ticket",
            f"GET {self.host}/style.css?v=7",
            f"ask POST {self.host}/rating",
        ]

    def approve(self, request: HeldRequest) -> bool:
        return (
            request.url == f"{self.site}/rating"
            and request.headers.get("content-type") == "application/x-www-form-urlencoded"
            and bool(re.fullmatch(rb"stars=[1-5]", request.body))
        )
