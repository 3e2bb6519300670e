"""Cedar rules: spellings that could never match, and paths that servers read in several ways."""

import pytest
from helpers import ROOT

from harness import ConfigError
from harness.agent.cedar.rules import Rules
from harness.agent.tools import TOOLS
from harness.policy.allowlist import Allowlist

PERMIT = "permit(principal, action, resource)"
FORBID = f"{PERMIT}; forbid(principal, action, resource)"


def code(rules, url):
    return Rules(rules).judge("agent", "browse_page", {"url": url}).code


def warnings(rules):
    return Rules(rules).warnings(TOOLS, [])


def denying(test):
    return [
        f"{FORBID} when {{ {test} }};",
        f"{FORBID} unless {{ !({test}) }};",
        f"{FORBID} when {{ if context has url then {test} else false }};",
        f"{PERMIT} unless {{ false || {test} }};",
        f"{PERMIT} when {{ ({test}) == false }};",
    ]


MENDED = [
    'context.host == "Admin.Example.com"',
    '"admin.example.com." == context["host"]',
    '!(context.host != "ADMIN.example.com")',
    'context.host == "https://admin.example.com"',
    'context.host == "admin.example.com/"',
    'context.host == " admin.example.com:443"',
    'context.host == "*.example.com"',
    'context.host == ".example.com"',
    'context.host like "*.Example.COM"',
    'context.host like "https://admin.*/*"',
    '["a.test", "Admin.example.com"].contains(context.host)',
    '["Admin.example.com"].containsAny([context.host])',
    'context.origin == "https://Admin.example.com:443/"',
    'context.origin == "admin.example.com"',
    'context.origin like "HTTPS://*.example.com/*"',
    'context.url == "HTTPS://admin.example.com:443/caf%C3%A9"',
    'context.url == "https://admin.example.com/café"',
    'context.url like "admin.example.com/*"',
    'context.url like "*://Admin.example.com/*"',
    'context.scheme == "HTTPS:" && context.host == "admin.example.com"',
    'context.path == "café"',
    'context.path like "/caf%C3%A9*"',
    'context.path == "/caf*"',
    'action == Action::"Browse_page" && context.path != "/"',
    'action in [Action::"browse-page"] && context.path != "/"',
    'action == "browse_page" && context.path != "/"',
    'resource == Action::"browse_page" && context.path != "/"',
]


@pytest.mark.parametrize("test", MENDED)
def test_a_misspelt_test_denies_what_it_meant_and_is_warned_of(test):
    for rules in denying(test):
        assert code(rules, "https://admin.example.com/café") == "denied"
        assert code(rules, "https://other.test/") == "allowed"
        assert warnings(rules)


@pytest.mark.parametrize("test", MENDED)
def test_a_misspelt_permit_is_warned_of_and_never_widened(test):
    rules = f"{PERMIT} when {{ {test} }};"
    assert code(rules, "https://admin.example.com/café") == "denied" and warnings(rules)


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ('== "Bücher.test"', "bücher.test"),
        ('like "*.bücher.test"', "a.bücher.test"),
        ('== "::1"', "http://[::1]/"),
        ('== "127.1"', "127.0.0.1"),
    ],
)
def test_a_host_is_read_by_the_url_parser(written, url):
    assert code(f"{FORBID} when {{ context.host {written} }};", url) == "denied"


@pytest.mark.parametrize("scope", ['== Action::"Browse_page"', 'in [My::Action::"browse_page"]'])
def test_a_misspelt_action_in_a_scope(scope):
    rules = f'{PERMIT}; @id("no") forbid(principal, action {scope}, resource);'
    assert code(rules, "a.test") == "denied"
    assert code(f"permit(principal, action {scope}, resource);", "a.test") == "denied"
    assert "The rule no " in warnings(rules)[0] and '"browse_page"' in warnings(rules)[0]


@pytest.mark.parametrize(
    "rule",
    [
        'forbid(principal, action == Action::"browse", resource);',
        'forbid(principal == User::"bob", action, resource);',
        "forbid(principal, action, resource is Page);",
        "forbid(principal == ?principal, action, resource);",
        *(
            f"forbid(principal, action, resource) when {{ {test} }};"
            for test in (
                'context.host == "a.test:8080"',
                'context.host == "a.test/admin"',
                'context.host in ["a.test"]',
                'context.port == "443"',
                'context.scheme == "htps"',
                'context.origin == "https://a.test/admin"',
                'context.url == "https://a.test"',
                'context.url like "*bücher*"',
                'context.path like "https://a.test/*"',
                'context.path == "/a?b"',
                'context.path == "/a/../b"',
                'context.host.contains("a")',
                'context.links == "true"',
                'context has links || context.port == "443"',
                'context.max_chars like "4*"',
                'context.dialog == "yes"',
                'resource == Tool::"browse"',
                'principal.name == "a"',
                '(if context has host then context.host else "") == "A.test"',
                'if context.host == "A.test" then true else false',
            )
        ),
        f'{PERMIT} when {{ context.path == "/a;b" }};',
    ],
)
def test_what_cannot_be_mended_is_warned_of(rule):
    assert warnings(rule)


@pytest.mark.parametrize(
    "test",
    [
        *(f'context.host like "{text}"' for text in ("*", "*.a.test", "10.*", "[*", "a.test")),
        *(f'context.origin like "{text}"' for text in ("https://*", "http*", "*.a.test", "*:8080")),
        *(f'context.origin like "{text}"' for text in ("http://a.test:*", "https://a.test*")),
        *(f'context.url like "{text}"' for text in ("https://a.test/*", "https://*", "*?k=*", "*")),
        *(f'context.url like "{text}"' for text in ("*://*.a.test/A%20b*", "https://a.test*")),
        *(f'context.url like "{text}"' for text in ("http://a.test:*/x", "https://*/a?b=*")),
        *(f'context.path like "{text}"' for text in ("/Docs/*", "*.pdf", "/a b*", "/", "/a\\*")),
        'context.host == "[::1]" && context.port == 443 && context.scheme == "https"',
        'context.origin == "http://a.test:443" && context.url == "https://a.test/?a=B#c"',
        'context has format && context has offset && context has text && context.text == "A/"',
        'principal == Agent::"Reader" && resource == Tool::"run_python"',
    ],
)
def test_a_sound_rule_draws_no_warning(test):
    assert warnings(f"{PERMIT} when {{ {test} }};") + warnings(denying(test)[0]) == []


@pytest.mark.parametrize(
    "test",
    [
        'context.path like "/admin*"',
        'context.path like "/Admin*"',
        'context.path == "/admin"',
        '["/admin/"].contains(context.path)',
        'context.url like "https://a.test/admin*"',
        'context.url == "https://a.test/admin"',
    ],
)
@pytest.mark.parametrize(
    "path",
    [
        "//admin",
        "/%2fadmin",
        "/x/..%2fadmin",
        "/x/..%5Cadmin",
        "/x/%2e%2e%2fadmin",
        "/x/..%252fadmin",
        "/%2561dmin",
        "/x/..;/admin",
        "/;a/admin",
        "/admin;a",
        "/x/..;a%2fb/admin",
        "/.%2fadmin",
        "/x//..%2fadmin",
        "/ADMIN",
        "/admin/",
        "/admin%00.png",
        "/admin.",
        "/admin#top",
        "/a%2fb/..%3b/admin",
    ],
)
def test_every_reading_of_a_path_is_judged(test, path):
    assert {code(rules, f"https://a.test{path}") for rules in denying(test)} == {"denied"}


@pytest.mark.parametrize(
    "test", ['context.path like "/Docs/*"', 'context.url like "https://a.test/Docs/*"']
)
def test_a_permit_covers_ordinary_urls_and_no_way_out(test):
    rules = f'{FORBID.replace(";", f" when {{ {test} }};")} when {{ context.path like "/admin*" }};'
    for name in "", "README", "a%2Fb", "a//b", "a;v=1", "100%25", "C%23", "é", "a?b=../c", "%ff":
        assert code(rules, f"a.test/Docs/{name}") == "allowed", name
    assert code(rules, "a.test/Docs/a%2Fb;c/https%253A%252F%252Fb.test//%5Cc") == "allowed"
    for path in "Docs/..%2fx", "Docs/..;/x", "Docs/..%255cx", "Docs/..%2fDOCS/x", "Docs%2fx":
        assert code(rules, f"a.test/{path}") == "denied", path


def test_a_url_that_a_permit_names_in_full_is_permitted():
    for url in "https://a.test/%7Eme/caf%c3%a9%20x?a=%2F#b", "http://[::1]:81/a'b":
        assert code(f'{PERMIT} when {{ context.url == "{url}" }};', url) == "allowed"


@pytest.mark.parametrize("pattern", ["*%2e*", "*%2f*", "*//*", "*;*", "*..*", "*.", "*/../*"])
def test_a_rule_against_odd_paths_leaves_plain_ones_alone(pattern):
    test = f'context.path like "{pattern}" || context.url like "https://a.test/{pattern}"'
    assert code(denying(test)[0], "a.test/a/b.html") == "allowed"


def test_a_path_with_too_many_readings_is_denied():
    assert code(f"{PERMIT};", "a.test/%" + "25" * 4000) == "denied"


def test_long_rules_load_and_keep_their_names():
    test = " || ".join(f'context.path == "/p{n}"' for n in range(300))
    rules = f"{PERMIT};" * 11 + f'@id("last") forbid(principal, action, resource) when {{{test}}};'
    assert "rule last " in Rules(rules).judge("a", "browse_page", {"url": "a.test/P299"}).reason


@pytest.mark.parametrize(
    "test",
    [
        *("if context.port == 1 then true else " * n + "false" for n in (70, 400, 1500, 30_000)),
        *("!(" * n + "true" + ")" * n for n in (100, 5000)),
        *(" || ".join(["context.port == 1"] * n) for n in (1500, 30_000)),
    ],
    ids=len,
)
def test_a_rule_too_deep_to_widen_is_refused(test):
    with pytest.raises(ConfigError, match=r"nested too deeply.*Split it"):
        Rules(denying(test)[0])


def test_a_deep_rule_that_loads_is_widened():
    test = "if context.port == 1 then true else " * 50 + 'context.path == "/admin"'
    assert code(denying(test)[0], "a.test/ADMIN") == "denied"


@pytest.mark.parametrize(
    "test",
    [
        "context has optoin",
        'context has "optoin"',
        "context has Option",
        'context.optoin == "a"',
        'context["optoin"] like "a*"',
        'context has optoin && context.optoin == "a"',
        'false && ["a"].contains(context.optoin)',
        "(if context has optoin then 1 else 2) > 1",
        '{a: context.options}.a == "a"',
    ],
)
def test_a_misspelt_fact_is_refused_with_a_suggestion(test):
    for rules in [*denying(test), f"{PERMIT} when {{ {test} }};"]:
        with pytest.raises(ConfigError, match="Did you mean `option`"):
            Rules(rules)


def test_a_fact_like_no_other_is_refused_with_the_list():
    with pytest.raises(ConfigError, match=r"rule mine names `zzz`.*host, how"):
        Rules(f'@id("mine") {PERMIT} when {{ context has zzz }};')


def test_a_fact_that_only_this_call_lacks_is_an_error_at_the_call():
    rules = f'{FORBID} when {{ context.option == "Delete" }};'
    assert code(rules, "a.test") == "rule_error" and warnings(rules) == []


def test_an_argument_has_one_type_in_every_tool():
    """The schema gives all tools one context."""
    kinds = {(name, one.kind) for tool in TOOLS.values() for name, one in tool.arguments.items()}
    assert len(kinds) == len(dict(kinds))


@pytest.mark.parametrize(
    ("test", "remedy"),
    [
        ('context.port == "443"', "context.port is a number"),
        ('context.host in ["a.test"]', ".contains(context.host)"),
        ('context.links == "true"', "true or false"),
        ('action == Action::"browse"', 'Write "browse_page"'),
        ('resource == Tool::"Run_python"', 'Write "run_python"'),
        ("principal is User", "is an Agent"),
    ],
)
def test_a_fault_that_the_validator_finds_comes_with_a_remedy(test, remedy):
    (warning,) = warnings(f'@id("mine") {PERMIT} when {{ {test} }};')
    assert warning.startswith("The rule mine fails Cedar's validation") and remedy in warning


def test_a_host_is_beyond_the_allowlists_if_none_has_it():
    rules = Rules((ROOT / "examples" / "rules.cedar").read_text())
    one, other = Allowlist(["example.com"]), Allowlist(["playwright.dev:8443"])
    assert ["playwright.dev" in found for found in rules.warnings(TOOLS, [one])] == [True]
    assert rules.warnings(TOOLS, [one, other]) == rules.warnings(TOOLS, []) == []


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("when { context.host = 1 };", "line 4"),
        ("when {\n a b\n};", "on line 5"),
        ("when { context.host == “a” };", "on line 4. Text goes in straight"),
        ("when { host == 1 };", "line 3 to line 4"),
        ("when { true }", "starts on line 3"),
        (f"when {{ true }}\n{PERMIT};", "on line 5"),
    ],
)
def test_a_syntax_error_names_its_line(mistake, words):
    with pytest.raises(ConfigError, match=words):
        Rules(f"{PERMIT};\n// A comment; with a semicolon.\n{PERMIT}\n{mistake}\n\n")


@pytest.mark.parametrize(
    ("test", "arguments", "wanted"),
    [
        ('context.option == "Delete"', {"option": ["Keep", "Move"]}, "allowed"),
        ('context.option == "Delete"', {"option": ["Keep", "Delete"]}, "denied"),
        ('context.option like "Del*"', {"option": ["Delete"]}, "denied"),
        ('context.option == ""', {"option": []}, "denied"),
        ('context.option.contains("Delete")', {"option": ["Keep"]}, "rule_error"),
        ("false", {"option": [["Delete"]]}, "denied"),
        ("false", {"option": list(map(str, range(300)))}, "denied"),
        ("context.seconds > 5", {"seconds": 4.5}, "allowed"),
        ("context.seconds > 5", {"seconds": 5.0}, "allowed"),
        ("context.seconds > 5", {"seconds": 5.1}, "denied"),
        ("context.seconds < 1", {"seconds": 0.9}, "denied"),
        ("false", {"seconds": float("nan")}, "denied"),
        ("false", {"seconds": 1e300}, "denied"),
        ("false", {"select": 2**63}, "denied"),
        ('context.text like "*x*"', {"text": "x\ud800"}, "denied"),
        ("false", {"option": ["Keep", "\udfff"]}, "denied"),
        ("false", {"url": "https://a.test/\ud800"}, "denied"),
    ],
)
def test_a_list_or_a_fraction_cannot_slip_past_a_rule(test, arguments, wanted):
    assert Rules(f"{FORBID} when {{ {test} }};").judge("a", "tool", arguments).code == wanted
