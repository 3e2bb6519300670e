"""Cedar rules: a test that counts against a call is read widely, and one that helps it exactly."""

import re
from pathlib import Path

import playwright
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.agent.cedar import patterns
from harness.agent.cedar.rules import Rules

PERMIT = "permit(principal, action, resource)"
FORBID = f"{PERMIT}; forbid(principal, action, resource)"


def denying(test):
    """Ways to write "deny a call that passes this test"."""
    return [
        f"{FORBID} when {{ {test} }};",
        f"{FORBID} unless {{ !({test}) }};",
        f"{FORBID} when {{ if {test} then true else false }};",
        f"{FORBID} when {{ true == ({test}) }};",
        f"{FORBID} when {{ [{test}].contains(true) }};",
        f"{PERMIT} unless {{ {test} }};",
        f"{PERMIT} when {{ ({test}) != true }};",
        f"{PERMIT} when {{ if {test} then false else true }};",
    ]


def permitting(test):
    """Ways to write "allow only a call that passes this test"."""
    return [
        f"{PERMIT} when {{ {test} }};",
        f"{PERMIT} when {{ if {test} then true else false }};",
        f"{FORBID} unless {{ {test} }};",
        f"{FORBID} when {{ if {test} then false else true }};",
    ]


def codes(texts, tool, arguments, **more):
    return {Rules(text).judge("agent", tool, arguments, **more).code for text in texts}


def assert_read_widely(test, tool, arguments, **more):
    assert codes(denying(test), tool, arguments, **more) == {"denied"}
    assert codes(permitting(test), tool, arguments, **more) == {"denied"}


def assert_left_alone(test, tool, arguments, **more):
    assert codes(denying(test), tool, arguments, **more) == {"allowed"}


def page(rest):
    return "browse_page", {"url": f"https://a.test{rest}"}


@pytest.mark.parametrize("fact", ["query", "url"])
@pytest.mark.parametrize(
    ("pattern", "query"),
    [
        ("*do=delete*", "DO=DELETE"),
        ("*DO=Delete*", "do=delete"),
        ("*do=delete*", "do=%44elete"),
        ("*do=delete*", "do=%2564elete"),
        ("*do=delete*", "do%253D%25252564elete"),
        ("*do=delete", "do=DELETE#top"),
        ("*do=%64elete*", "do=delete"),
        ("*do=%2564elete*", "do=Delete"),
        ("*top secret*", "q=top+secret"),
        ("*top secret*", "q=top%2520secret"),
        ("*top+secret*", "q=top%20secret"),
        ("*top%20secret*", "q=TOP+secret"),
        ("*next=%2Fadmin*", "next=/admin"),
        ("*next=/admin*", "next=%2fAdmin"),
        ("*café*", "q=CAF%C3%89"),
        ("*café*", "q=cafe%CC%81"),
        ("*café*", "q=caf%E9"),
    ],
)
def test_a_query_in_another_spelling(fact, pattern, query):
    assert_read_widely(f'context.{fact} like "{pattern}"', *page(f"/x?{query}"))


@pytest.mark.parametrize(
    ("test", "rest"),
    [
        ('context.query == "do=delete"', "/x?Do=Delete"),
        ('["a=b c"].contains(context.query)', "/x?a=b+c"),
        ('context.url == "https://a.test/x?do=delete"', "/x?do=%64elete"),
        ('context.url == "https://a.test/x?do=delete"', "/X/?do=%64elete#a"),
        ('context.url == "https://a.test/x/?do=%64elete"', "/x?do=delete"),
        ('context.url == "https://a.test/x#delete"', "/x#%44elete"),
        ('context.url like "*#/admin*"', "/?a=1#%2FADMIN"),
        ('(if context has path then context.path else "") like "/admin*"', "/ADMIN"),
    ],
)
def test_a_url_in_another_spelling(test, rest):
    assert_read_widely(test, *page(rest))


@pytest.mark.parametrize(
    ("test", "rest"),
    [
        ('context.query like "*do=delete*"', "/do=delete?do=keep#do=delete"),
        ('context.query == "do=delete"', "/?do=deleted"),
        ('context.query == "a=*"', "/?a=b"),
        ('context.query like "*a=%2A*"', "/?a=b"),
        ('context.query like "*+*"', "/?a=b%20c"),
        ('context.query != ""', "/#a"),
        ('context.path like "*.pdf"', "/a.pdf/"),
        ('context.url like "*%2e*"', "/a.html?b=c.d"),
        ('context.url like "*top secret*"', "/top+secret"),
        ('context.url == "https://a.test/x"', "/x?a=1"),
    ],
)
def test_another_url_is_left_alone(test, rest):
    assert_left_alone(test, *page(rest))


def test_a_query_that_is_escaped_too_often_is_denied():
    assert codes(denying('context.query == "a"'), *page("/?%" + "25" * 4000)) == {"denied"}


@pytest.mark.parametrize(
    ("forbidden", "keys"),
    [
        ("Enter", ["enter", "Return", "NumpadEnter", "\n", "\r", "Shift+Enter", "a+Enter"]),
        ("Enter", ["Enter+a", "Enter+", "++\n", "Control+NumpadEnter+x"]),
        ("Return", ["Enter"]),
        ("\\n", ["NumpadEnter"]),
        ("Space", [" ", "Shift+ "]),
        (" ", ["Space"]),
        ("a", ["A", "KeyA", "Shift+KeyA"]),
        ("KeyA", ["a"]),
        ("Shift+a", ["A"]),
        ("Control+a", ["ControlLeft+KeyA", "ControlRight+a", "ControlOrMeta+a", "Alt+Control+A"]),
        ("Ctrl + A", ["Control+a"]),
        ("ControlOrMeta+a", ["Control+a", "MetaLeft+a"]),
        ("Control+Shift+k", ["Shift+Control+k"]),
        ("Control++", ["Control+NumpadAdd", "Control+Shift+Equal"]),
        ("!", ["Shift+Digit1", "Shift+1"]),
        ("*", ["NumpadMultiply", "Shift+Digit8"]),
        ("Delete", ["NumpadDecimal"]),
        ("Home", ["Numpad7"]),
    ],
)
def test_a_key_by_another_name(forbidden, keys):
    for key in keys:
        assert_read_widely(f'context.key == "{forbidden}"', "browser_press", {"key": key})


@pytest.mark.parametrize(
    ("pattern", "key"),
    [
        ("Control+*", "ControlOrMeta+a"),
        ("Control+*", "Shift+ControlLeft+a"),
        ("Ctrl*", "Control+a"),
        ("*Enter", "\r"),
        ("*+Enter", "Shift+\n"),
        ("Arrow*", "Numpad8"),
    ],
)
def test_a_pattern_of_keys(pattern, key):
    assert_read_widely(f'context.key like "{pattern}"', "browser_press", {"key": key})


@pytest.mark.parametrize(
    ("test", "keys"),
    [
        ('== "Enter"', ["Tab", "e", "End", "+", ""]),
        ('== "Control+a"', ["a", "Control", "Control+c", "Shift+a", "Alt+a"]),
        ('== "Shift+Enter"', ["Enter"]),
        ('== "!"', ["1", "Digit1"]),
        ('== "*"', ["a", "8"]),
        ('== ""', ["a"]),
        ('like "Control+*"', ["a", "Control"]),
        ('like "*+*"', ["a", "A", "!", "Enter"]),
    ],
)
def test_another_key_is_left_alone(test, keys):
    for key in keys:
        assert_left_alone(f"context.key {test}", "browser_press", {"key": key})


def test_every_key_of_playwrights_layout_is_known_by_what_it_types():
    bundle = Path(playwright.__file__).parent / "driver/package/lib/coreBundle.js"
    layout = bundle.read_text().partition("USKeyboardLayout = {")[2].partition("};")[0]
    found = [
        (name, field, literal[1:-1])
        for name, fields in re.findall(r'"(\w+)": \{(.*)\}', layout)
        for field, literal in re.findall(r""""(key|shiftKey)": ("(?:[^"\\]|\\.)+"|'"')""", fields)
        if literal != '"\\0"'
    ]
    assert len(found) > 150
    for name, field, typed in found:
        chord = f"Shift+{name}" if field == "shiftKey" else name
        literal = typed.replace('"', '\\"')
        rules = f'{FORBID} when {{ context.key == "{literal}" }};'
        assert codes([rules], "browser_press", {"key": chord}) == {"denied"}, chord


@pytest.mark.parametrize(
    "test",
    [
        'context.option == "Delete all"',
        'context.option == " delete  ALL"',
        'context.option like "Delete a*"',
        '["Drop", "Delete all"].contains(context.option)',
        '(if context has option then context.option else "") == "Delete all"',
    ],
)
def test_an_option_in_another_spelling(test):
    for option in "DELETE ALL", " Delete all ", "Delete\n\xa0all", "De\xadlete all", ["delete all"]:
        assert_read_widely(test, "browser_select", {"option": option})
    assert_read_widely(test, "browser_select", {"option": "d"}, chosen=["Delete  all", "d"])
    assert_left_alone(test, "browser_select", {"option": "keep"}, chosen=["Keep", "k"])


def test_a_permitted_word_that_picks_a_forbidden_option_is_denied():
    permit = f'{PERMIT} when {{ context.option == "Keep" }};'
    forbid = 'forbid(principal, action, resource) when { context.option == "Delete" };'
    call = [permit + forbid], "browser_select", {"option": "Keep"}
    assert codes(*call, chosen=["Keep", "k"]) == {"allowed"}
    assert codes(*call, chosen=["Delete", "Keep"]) == {"denied"}


def test_an_exception_to_a_forbid_is_exact():
    test = 'context.option like "Delete*" && context.option != "Delete draft"'
    assert_left_alone(test, "browser_select", {"option": "Delete draft"}, chosen=["Delete draft"])
    assert codes(denying(test), "browser_select", {"option": "delete DRAFT"}) == {"denied"}


def test_doubtful_conditions_are_tried_in_every_combination():
    test = (
        'if context.path like "/a*" then false else if context.path like "*b" then true else false'
    )
    assert codes(denying(test), *page("/AB")) == {"denied"}
    assert_left_alone(test, *page("/aB"))


def test_too_many_doubtful_conditions_deny_a_call_and_exact_ones_do_not():
    rules = [f'{PERMIT} when {{ if context.path == "/a" then true else true }};' * 7]
    assert codes(rules, *page("/a")) == {"allowed"}
    assert codes(rules, *page("/A")) == {"denied"}


def test_a_files_name_and_a_fixed_value_in_another_spelling():
    assert_read_widely('context.name like "*.key"', "browser_upload", {"name": "ID.KEY"})
    assert_read_widely('context.dialog == "Accept"', "browser_click", {"dialog": "accept"})


@pytest.mark.parametrize(
    ("tool", "fact", "test"),
    [
        ("browser_read", "max_chars", "context.max_chars > 1000"),
        ("browser_snapshot", "max_chars", "context.max_chars > 5000"),
        ("browser_read", "main", "!context.main"),
        ("browser_read", "format", 'context.format != "markdown"'),
        ("browser_read", "offset", "context.offset == 0"),
        ("browser_click", "dialog", '["dismiss"].contains(context["dialog"])'),
        ("browser_wait", "seconds", "context.seconds > 5"),
    ],
)
def test_an_argument_left_out_is_judged_at_its_default(tool, fact, test):
    assert_read_widely(f"context has {fact} && {test}", tool, {})
    rules = [
        f"{FORBID} when {{ context has {fact} }} when {{ {test} }};",
        f"{PERMIT} when {{ !(context has {fact}) || !({test}) }};",
    ]
    assert codes(rules, tool, {}) == {"denied"}
    assert codes([f"{FORBID} when {{ {test} }};"], tool, {}) == {"rule_error"}


def test_a_harmless_default_is_allowed():
    assert_left_alone("context has max_chars && context.max_chars > 5000", "browser_read", {})
    assert_left_alone("context has links && context.links", "browser_read", {})
    assert_left_alone('context has find && context.find like "*"', "browser_read", {})


def test_has_alone_asks_whether_the_argument_was_given():
    reads_it = "forbid(principal, action, resource) when { context has links && context.links };"
    texts = [text + other for text in denying("context has links") for other in ("", reads_it)]
    assert codes(texts, "browser_read", {}) == {"allowed"}
    assert codes(texts, "browser_read", {"links": False}) == {"denied"}


@given(st.text("ab*", max_size=6), st.text("ab*", max_size=8))
def test_a_pattern_matches_as_cedars_like_does(pattern, text):
    rules = Rules(f'{PERMIT} when {{ context.text like "{pattern}" }};')
    assert patterns.matches(pattern, text) == rules.judge("a", "tool", {"text": text}).allowed
