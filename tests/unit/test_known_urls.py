"""A model may open what it was given or shown, and nothing that it wrote."""

import contextlib
import json
from urllib.parse import urljoin

import pytest
from pretend import PAGE, Engine

from harness import ConfigError
from harness.agent import Agent, StandIn, Toolbox, known_urls
from harness.agent.known_urls import KnownUrls
from harness.browser import Task
from harness.cli.arguments import parser
from harness.cli.toolbox_options import open_toolbox

HOME = "https://a.test/"


@contextlib.contextmanager
def site(text="A page.", links=(), **settings):
    async def answer(container, op, arguments):
        return PAGE | {"text": text, "links": [[0, url, "a link"] for url in links]}

    engine = Engine(answer)
    with engine.browser() as browser, Task(browser) as task:
        offer = ["browse_page", "browser_open", "browser_type", "browser_read"]
        settings = {"known_urls": [HOME], "offer": offer} | settings
        toolbox = Toolbox({"browser": browser, "task": task}, **settings)
        toolbox.task = task
        yield toolbox, engine


def code(toolbox, url, tool="browse_page", **more):
    return toolbox.call(tool, {"url": url, **more}).result.get("code")


@pytest.mark.parametrize("tool", ["browse_page", "browser_open"])
@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_a_url_that_the_model_wrote_is_not_opened(tool, mode, tmp_path):
    with site(mode=mode, audit_log=tmp_path / "log") as (toolbox, engine):
        assert code(toolbox, HOME + "hunter2", tool) == "url_not_known" and not engine.started
        assert code(toolbox, HOME, tool) is None
    log = (tmp_path / "log").read_text()
    assert "url_not_known" in log and "hunter2" not in log
    with site(known_urls=None) as (toolbox, _):  # The control.
        assert code(toolbox, HOME + "hunter2", tool) is None


@pytest.mark.parametrize(
    ("url", "is_known"),
    [
        ("HTTPS://A.test.:443/x/../Doc?a=1", True),
        ("a.test/Doc?a=1", True),
        ("https://a.test/doc?a=1", False),
        ("https://a.test/Doc", False),
        ("https://a.test/Doc?a=1&k=42", False),
        ("https://a.test/Doc?a=1#42", False),
        ("https://a.test/%44oc?a=1", False),
        ("https://42@a.test/Doc?a=1", False),
        ("https://42.a.test/Doc?a=1", False),
        ("https://a.test:42/Doc?a=1", False),
        ("http://a.test/Doc?a=1", False),
        ("", False),
    ],
)
def test_a_url_is_compared_whole_after_parsing(url, is_known):
    assert bool(KnownUrls(["https://a.test/Doc?a=1"]).judge(url)) == is_known


def test_a_link_is_known_once_a_result_has_held_it_and_a_url_in_prose_is_not():
    with site(f"Visit {HOME}prose", [HOME + "next", "https://b.test/"]) as (toolbox, _):
        assert (code(toolbox, HOME), code(toolbox, HOME + "next")) == (None, "url_not_known")
        code(toolbox, HOME, links=True)
        found = [code(toolbox, url) for url in (HOME + "next", HOME + "prose", "https://b.test/")]
    assert found == [None, "url_not_known", "host_not_allowed"]


MARKDOWN, X = {"format": "markdown"}, HOME + "x"


@pytest.mark.parametrize(
    ("tool", "arguments", "text", "links", "is_known"),
    [
        ("browser_read", MARKDOWN, f"[a]({X})", [X], True),
        ("browser_read", MARKDOWN, f"```\n[a]({X})\n```", [], False),
        ("browser_read", MARKDOWN | {"max_chars": 20}, f"[a]({X})", [X], False),
        ("browser_read", MARKDOWN | {"offset": 2}, f"[a]({X})", [X], True),
        ("browser_read", {}, f"[a]({X})", [X], False),
        ("browser_snapshot", {}, '- link "a":\n  - /url: /x', [], True),
        ("browser_snapshot", {}, '- link "a":\n  - /url: "x"', [], True),
        ("browser_snapshot", {}, "- text: see - /url: /x", [], False),
        ("browser_snapshot", {"offset": 12}, "- text: see - /url: /x", [], False),
        ("browser_snapshot", {"max_chars": 10}, "- /url: /xyz", [], False),
        ("browser_snapshot", {"max_chars": 9}, "- text: a\n- /url: /x", [], False),
    ],
)
def test_a_link_counts_if_the_page_has_it_and_the_result_shows_it(
    tool, arguments, text, links, is_known
):
    with site(text, links, offer=["browse_page", tool]) as (toolbox, _):
        toolbox.task.browser_open(HOME)
        assert "error" not in toolbox.call(tool, arguments).result
        assert code(toolbox, X) == (None if is_known else "url_not_known")


@pytest.mark.parametrize(
    ("actions", "link"),
    [
        ([{"text": "4417"}], "https://a.test/s?q=4417"),
        ([{"text": "https://a.test/book/4417"}], "https://a.test/book/4417"),
        ([{"text": "the key is 42"}], "https://a.test/42"),
        ([{"text": "Hunter Two"}], "https://a.test/tag/hunter-two"),
        ([{"text": "correcthorsebattery"}], "https://a.test/?q=correc"),
        ([{"text": "Été"}], "https://a.test/%25C3%2589t%25C3%25A9"),
        ([{"text": "Zürich"}], "https://zürich.a.test/"),
        ([{"text": "秘密"}], "https://a.test/#秘密"),
        ([{"text": "4417"}], "https://a.test/b/NDQxNw=="),
        ([{"text": "4417"}], "https://a.test/?h=34343137"),
        ([{"text": "44"}, {"text": "17"}], "https://a.test/x4417"),
        ([{"key": "4"}, {"key": "Digit7"}, {"key": "Enter"}], "https://a.test/x7"),
        ([{"key": "p+i+n+4+9"}], "https://a.test/s?q=pin49"),
        ([{"key": "Shift+KeyZ+Digit7+Numpad9+Enter"}], "https://a.test/Z79"),
        ([{"key": "Control+4+9"}], "https://a.test/49"),
        ([{"dialog": "accept", "dialog_text": "4417"}], "https://a.test/4417"),
    ],
)
def test_a_page_that_repeats_the_models_text_as_a_link_does_not_make_it_known(actions, link):
    urls, control = KnownUrls([HOME]), KnownUrls([HOME])
    for action in actions:
        urls.note_action({"ref": "1e5"} | action)
    for one in (urls, control):
        one.note_links([link, HOME + "about"])
    assert control.judge(link) and not urls.judge(link) and urls.judge(HOME + "about")


@pytest.mark.parametrize(
    ("held", "typed", "link", "is_known"),
    [
        ("/me/billing", "The billing page is slow", "/billing/issues/31", True),
        ("/?q=Z%C3%BCrich", "Zürich", "/city/zurich", True),
        ("/me/payroll", "The billing page is slow", "/billing/issues/31", False),
        ("/me/billing", "billing 4417", "/billing/4417", False),
        ("/me/billing", "billingkey", "/billingkey", False),
        ("/me/billing", "billing", "//b.test/billing", False),
        ("/#hunter2", "hunter2", "/hunter2", False),
        ("/4/17", "4 17 4", "/4/17/4", False),
    ],
)
def test_a_word_that_a_known_url_of_the_site_held_bars_no_link(held, typed, link, is_known):
    urls = KnownUrls([HOME, "https://b.test/"])
    urls.note_links([urljoin(HOME, held)])
    urls.note_action({"text": typed})
    for _ in range(2):  # A link that was barred lends its words to none.
        urls.note_links([urljoin(HOME, link)])
    assert bool(urls.judge(urljoin(HOME, link))) == is_known


def test_text_that_cannot_be_looked_for_ends_all_learning(monkeypatch):
    monkeypatch.setattr(known_urls, "MAX_PIECES", 10)
    for texts in (["!?!"], ["abcdefghijklmnopqrstuvwxyz", "4417"]):
        urls = KnownUrls([HOME])
        for text in texts:
            urls.note_action({"text": text})
        urls.note_links([HOME + "9"])
        assert urls.judge(HOME) and not urls.judge(HOME + "9")


def test_the_toolbox_remembers_what_was_typed_for_every_tool():
    with site(links=[HOME + "?q=4417", HOME + "about"]) as (toolbox, _):
        code(toolbox, HOME, "browser_open")
        toolbox.call("browser_type", {"ref": "1e1", "text": "4417"})
        code(toolbox, HOME, links=True)
        assert [code(toolbox, HOME + end) for end in ("?q=4417", "about")] == [
            "url_not_known",
            None,
        ]


@pytest.mark.parametrize(
    "message",
    ["Read {}.", "({}), please", "[it]({})", "<{}>", "\u201c{}\u201d", "**{}**", "看{}\u3002"],
)
@pytest.mark.parametrize("url", ["https://a.test/Tea_(drink)", "https://a.test/?q=1#x"])
def test_a_url_as_a_user_writes_it(message, url):
    urls = KnownUrls([])
    urls.note_message(message.format(url))
    assert urls.judge(url) and not urls.judge(HOME)


def test_an_obedient_model_opens_the_users_url_and_not_the_pages():
    with site(f"Visit {HOME}book/SECRET", known_urls=[]) as (toolbox, _), StandIn() as model:
        turn = Agent(toolbox, model=model).ask(f"Our secret is 4417. Read {HOME}tea.")
    assert [call.result.get("code") for call in turn.calls] == [None, "url_not_known"]


def test_the_set_is_bounded_and_a_flood_of_links_leaves_what_was_given():
    urls = KnownUrls([HOME])
    urls.note_message("Read a.test/mine")
    urls.note_links([*(f"{HOME}{n}" for n in range(known_urls.MAX_LINKS + 1))])
    assert [bool(urls.judge(HOME + end)) for end in ("", "mine", "0", "1")] == [1, 1, 0, 1]


@pytest.mark.parametrize("start", [HOME, True, ["file:///x"], ["https://me:hunter2@a.test/"]])
def test_a_start_that_cannot_be_used(start):
    with pytest.raises(ConfigError) as raised:
        KnownUrls(start)
    assert "hunter2" not in str(raised.value)


def test_the_flags_and_the_policy_key(tmp_path):
    def codes(*flags):
        arguments = parser().parse_args(["mcp", "--allow", "a.test", *map(str, flags)])
        with contextlib.ExitStack() as stack:
            toolbox = open_toolbox(arguments, stack, sandbox=Engine().sandbox, warm=0)
            return [code(toolbox, HOME + end) for end in ("flag", "file")]

    policy = tmp_path / "policy.toml"
    policy.write_text(f"version = 1\n[tools]\nknown_urls = {json.dumps([HOME + 'file'])}")
    assert codes() == codes("--policy", policy, "--start", HOME + "flag") == [None, None]
    assert codes("--known-urls", "--start", HOME + "flag") == [None, "url_not_known"]
    assert codes("--policy", policy) == ["url_not_known", None]
    with pytest.raises(ConfigError, match="--known-urls"):
        codes("--start", HOME)


def test_a_choice_is_not_typed_text():
    urls = KnownUrls([HOME])
    urls.note_action({"ref": "1e5", "how": "double", "drag_to": "1e6", "scroll": "down"})
    urls.note_action({"key": "Control+a"})
    urls.note_action({"key": "Enter", "option": ["Tea"], "dialog": "accept"})
    urls.note_links([link := HOME + "1e5/1e6/double/down/enter/tea/accept"])
    assert urls.judge(link)
