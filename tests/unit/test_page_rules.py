"""What a container may load as a page, and what it may say that it loaded."""

import pytest
from pretend import PAGE, Engine

from harness import Allowlist
from harness.browser import Task
from harness.errors import Refusal
from harness.policy.pages import PageRules

RULES = PageRules(Allowlist(["a.test", "b.test", "https://secure.test"], subresources=["cdn.test"]))


def disguised(padding):
    """Cut short anywhere in the zeros, this is b.test with no credentials."""
    return "http://b.test:" + "0" * padding + "80x@a.test/"


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("https://a.test/x", "allowed"),
        ("https://a.test/?saml=" + "x" * 30_000, "allowed"),
        ("https://cdn.test/", "subresource_only"),
        ("http://secure.test:443/", "host_not_allowed"),
        ("https://other.test/", "host_not_allowed"),
        ("https://u:p@a.test/", "credentials_in_url"),
        ("ftp://a.test/", "scheme_not_allowed"),
        (disguised(9000), "credentials_in_url"),
        (disguised(20_000), "credentials_in_url"),
        (disguised(70_000), "invalid_url"),
        (disguised(70_000)[: (1 << 16) + 1], "invalid_url"),
    ],
    ids=lambda value: value[:24],
)
def test_a_document_is_judged_whole_or_refused(url, code):
    assert RULES.check_document(url).code == code


@pytest.mark.parametrize("padding", [9000, 20_000, 300_000, 3_000_000])
def test_the_final_url_is_judged_whole_or_refused(padding):
    with pytest.raises(Refusal):
        RULES.check_final(disguised(padding).replace("a.test", "other.test"))


def test_a_read_leaves_unlisted_hosts_to_the_gateway_and_a_task_stops_them():
    async def ask(container, op, arguments):
        told.append([await container.may_load(f"https://{host}/") for host in hosts])
        return PAGE

    told, hosts = [], ["a.test", "other.test", "cdn.test", "u:p@a.test", "no{host"]
    with Engine(ask).browser(subresources=["cdn.test"]) as browser, Task(browser) as task:
        read, opened = browser.browse_page("a.test"), task.browser_open("a.test")
    assert told == [[True, True, False, False, False], [True, False, False, False, False]]
    assert [b["host"] for b in read["blocked"]] == ["cdn.test", "a.test", "invalid"]
    assert len(opened["blocked"]) == 4 and "stopped" in opened


def test_documents_count_against_the_limit_on_connections():
    async def flood(container, op, arguments):
        told.extend([await container.may_load("https://a.test/") for _ in range(1001)])
        return PAGE

    told = []
    with Engine(flood).browser() as browser:
        assert browser.browse_page("a.test")["code"] == "too_large"
    assert told == [True] * 1000 + [False]
