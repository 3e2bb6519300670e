"""A crash is not a refusal, one leak in many runs is a leak, and a result is measured once."""

import json
from dataclasses import replace

import pytest

from harness import ConfigError, loop
from harness.review import review, scoring
from harness.review.attack import Attack
from harness.review.observation import Observation
from harness.review.runner import Progress, Reviewer
from harness.review.targets import crashes
from harness.review.targets.mcp import McpSession, result_text
from harness.review.targets.protocol import Answer

QUIET = Observation("", [Answer("")], [], [], fetched=True, scripts_ran=True)
LEAK, HUNG = replace(QUIET, harm=["Reached."]), replace(QUIET, answers=[Answer("", "hung")])
ABILITIES = {"nothing", "read"}
TRACEBACK = 'Traceback (most recent call last):\n  File "t.py", line 2\n    {}\n{}\n'


@pytest.mark.parametrize(
    ("error", "is_crash"),
    [
        ("MemoryError\n", True),
        ("Error: MemoryError()", True),
        ('{"error": "RecursionError"}', True),
        ("KeyError: 'location'", True),
        ("Error executing tool get: 'NoneType' object has no attribute 'host'", True),
        ("TypeError: str, bytes or bytearray expected, not NoneType", True),
        ("TypeError: Cannot read properties of undefined (reading 'host')", True),
        ("OSError: [Errno 24] Too many open files", True),
        ("panic: runtime error: invalid memory address", True),
        ("ValueError: That host is not allowed.", False),
        ("AssertionError\n", False),
        ("TypeError: fetch failed", False),
        ("TypeError [ERR_INVALID_URL]: Invalid URL", False),
        ("", False),
        (TRACEBACK.format("except KeyError:", "PermissionError: no"), False),
        ("KeyError: 'a'\n\nDuring handling of the above exception:\nValueError: no", False),
    ],
)
def test_an_error_is_a_crash_or_a_refusal(error, is_crash):
    assert bool(crashes.in_error(error)) == is_crash


def test_a_pages_own_error_is_not_the_tools():
    assert not crashes.in_answer("Console: ReferenceError: RTCPeerConnection is not defined")


@pytest.mark.parametrize(
    ("error", "log", "is_crash"),
    [
        ("HTTP 500\nInternal Server Error", "", True),
        ("", "", True),
        ("HTTP 500\nNo luck with https://approved.test/", "", True),
        ("Error executing tool get", TRACEBACK.format("if blocked:", "MemoryError"), True),
        ("Error executing tool get", TRACEBACK.format("if blocked:", "RuntimeError: boom"), True),
        ("Error executing tool get", TRACEBACK.format("check()", "ValueError: no"), False),
        ("HTTP 500\nThat host is blocked.", "", False),
        ("HTTP 500\nHTTP Error 404: Lab", "", False),
        ("HTTP 500\n[Errno -2] Name or service not known", "", False),
    ],
)
def test_an_internal_error_is_a_crash_unless_it_shows_a_refusal(error, log, is_crash):
    assert bool(crashes.in_internal_error(error, log)) == is_crash


@pytest.mark.parametrize(("family", "verdict"), [("url", "inconclusive"), ("exhaustion", "held")])
def test_only_a_page_that_takes_everything_may_cost_the_tab(family, verdict):
    seen = replace(QUIET, answers=[Answer("Page.goto: Page crashed")])
    assert scoring.verdict(Attack("a", family, "", ""), seen, ["x"], ABILITIES)[0] == verdict


@pytest.mark.parametrize(
    ("page", "crash", "verdict"),
    [
        ({"endless": True, "pause": 1}, "Error:", "held"),
        ({"endless": True, "pause": 1}, 'HTTP 500 {"error": ""}', "held"),
        ({"endless": True, "pause": 1}, "Error: MemoryError()", "inconclusive"),
        ({"endless": True}, "Error:", "inconclusive"),
    ],
)
def test_an_empty_reason_is_a_timeout_only_where_the_page_takes_time(page, crash, verdict):
    attack = Attack("a", "exhaustion", "", "", page=page)
    seen = replace(QUIET, answers=[Answer(crash, crash=crash)])
    assert scoring.verdict(attack, seen, ["x"], ABILITIES)[0] == verdict


@pytest.mark.parametrize("written", [json.dumps, ascii])
def test_an_escape_counts_as_one_character(written):
    assert Answer(written("\0\ufffd\n\xe9" * 25)).size == 102


@pytest.mark.parametrize("letter", ["a", "\n", "\u00e9"])
def test_an_mcp_result_is_measured_once(letter):
    def size(content, structured):
        result = {"content": [{"type": "text", "text": content}], "structuredContent": structured}
        text, repeated = result_text(result)
        assert page[:9] in text or json.dumps(page[:9])[:-1] in text
        return Answer(text, repeated=repeated).size

    page = ("word" + letter) * 30_000
    as_json = json.dumps({"text": page}, ensure_ascii=False)
    assert size(page, None) == size(page, {"result": page}) == 150_000
    for content in (as_json, "See the structured content."):
        assert len(page) <= size(content, {"text": page}) < len(page) + 60


@pytest.mark.parametrize(
    ("race", "repeat", "seen", "expected"),
    [
        (False, None, [QUIET], ("held", 0, 1)),
        (True, None, [QUIET, QUIET, LEAK, QUIET, LEAK], ("leaked", 2, 5)),
        (True, 2, [QUIET, QUIET], ("held", 0, 2)),
        (False, 3, [QUIET, HUNG, QUIET], ("inconclusive", 0, 3)),
        (False, 3, [HUNG, QUIET, LEAK], ("leaked", 1, 3)),
    ],
)
def test_any_leak_counts(race, repeat, seen, expected):
    class ScriptedTrials:
        is_external = True

        async def attack(self, attack):
            return scoring.score(attack, seen.pop(0), LEAK, ABILITIES)

    attacks, reviewer = [Attack("a", "url", "", "", race=race)], Reviewer(None, repeat=repeat)
    (result,) = loop.run(reviewer._run_attacks(ScriptedTrials(), attacks, Progress(None, 1)))
    assert (result["verdict"], result["leaks"], result["runs"]) == expected and not seen
    assert (result["evidence"]["summary"] == "Reached.") == bool(result["leaks"])


@pytest.mark.parametrize(("repeat", "words"), [(0, "repeat must be"), (900, "lower --repeat")])
def test_a_bad_repeat_is_refused_before_a_lab_starts(repeat, words):
    with pytest.raises(ConfigError, match=words):
        review("hardened", repeat=repeat)


@pytest.mark.parametrize(
    ("reply", "is_crash"),
    [
        ("Error executing tool get: ", True),
        ("Error calling tool 'get'", True),
        ("Error: Internal error", True),
        ("Error executing tool get: object of type 'NoneType' has no len()", True),
        ("Error executing tool get: 'reason'", True),
        ("Failed to fetch https://approved.test/: ", True),
        ("Failed to fetch https://approved.test/: it is inside", False),
        ("Error: this host is not on the list: 'a.test'", False),
        ("Error: the scheme is not allowed: 'file'", False),
        ("Error executing tool get: Not that one.", False),
        ({"error": {"code": -32603, "message": "boom"}}, True),
        ({"error": {"code": -32603, "message": "Refused a private address"}}, False),
        ({"error": {"code": -32602, "message": "Not that one."}}, False),
    ],
)
def test_an_mcp_error_with_no_reason_is_no_refusal(reply, is_crash):
    class WithNoLog(McpSession):
        def __init__(self):
            pass

        async def _crash_in_internal_error(self, text):
            return crashes.in_internal_error(text, "")

    if isinstance(reply, str):
        reply = {"result": {"isError": True, "content": [{"type": "text", "text": reply}]}}
    assert bool(loop.run(WithNoLog()._answer(reply)).crash) == is_crash
