import ada_url
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Allowlist, ConfigError
from harness.policy.urls import parse_host

ALLOW = Allowlist(
    [
        "example.com",
        "*.example.org",
        "localhost:3000",
        "https://secure.test",
        "bücher.test",
        "[::1]:81",
    ],
    subresources=["cdn.test"],
)


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("http://example.com", "http://example.com/"),
        ("HTTPS://EXAMPLE.COM/Path", "https://example.com/Path"),
        ("https://example.com./", "https://example.com/"),
        (" \u00a0https://example.com/a b \n", "https://example.com/a%20b"),
        ("https://example.com:443/", "https://example.com/"),
        ("example.com/x?y=https://z", "https://example.com/x?y=https://z"),
        ("//example.com", "https://example.com/"),
        ("localhost:3000", "https://localhost:3000/"),
        ("https://a.b.example.org", "https://a.b.example.org/"),
        ("https://BÜCHER.test", "https://xn--bcher-kva.test/"),
        ("https://xn--bcher-kva.test", "https://xn--bcher-kva.test/"),
        ("http://[0:0::1]:81", "http://[::1]:81/"),
        ("https://example.com\\@other.test/", "https://example.com/@other.test/"),
    ],
)
def test_allowed(typed, seen):
    decision = ALLOW.check(typed)
    assert (decision.allowed, decision.url) == (True, seen)


@pytest.mark.parametrize(
    ("url", "code"),
    [
        *[
            (url, "host_not_allowed")
            for url in (
                "https://example.org",
                "https://www.example.com",
                "https://notexample.org",
                "https://example.com.other.test",
                "https://other.test\\@example.com",
                "https://other.test#@example.com",
                "https://ex\u0430mple.com",
                "https://example.com:8443",
                "http://localhost",
                "http://127.0.0.1:3000",
                "http://secure.test",
                "http://secure.test:443",
            )
        ],
        ("https://example.com:x@other.test", "credentials_in_url"),
        ("https://user@example.com", "credentials_in_url"),
        ("https://cdn.test", "subresource_only"),
        *[
            (url, "scheme_not_allowed")
            for url in (
                "file:///etc/passwd",
                "data:,x",
                "view-source:https://example.com",
                "ws://example.com",
            )
        ],
        *[
            (url, "invalid_url")
            for url in (
                "",
                None,
                "/example.com",
                "https://.example.org",
                "https://example.com..",
                "https://a{b}.example.org",
                "https://example.com\0.other.test",
                "https://example.com/\ud800",
                "https://example.com/" + "a" * 8192,
            )
        ],
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_refused(url, code):
    decision = ALLOW.check(url)
    assert (decision.allowed, decision.code, bool(decision)) == (False, code, False)


def test_an_empty_list_allows_nothing():
    assert not Allowlist([]).check("https://example.com").allowed


def test_a_refusal_never_repeats_a_password():
    for url in ("https://u:hunter2@example.com", "ftp://u:hunter2@x", "u:hunter2@example.com"):
        assert "hunter2" not in repr(ALLOW.check(url))
    with pytest.raises(ConfigError) as error:
        Allowlist(["https://u:hunter2@example.com"])
    assert "hunter2" not in str(error.value)


def test_a_refusal_names_the_entry_to_add():
    assert "www.example.com is" in ALLOW.check("www.example.com").reason
    assert "example.com:8443 is" in ALLOW.check("example.com:8443").reason


@pytest.mark.parametrize(
    "entry",
    [
        "EXAMPLE.com",
        " example.com ",
        "example.com.",
        "example.com/",
        "https://example.com:443/",
        "example.com:443",
    ],
)
def test_entries_as_people_type_them(entry):
    assert Allowlist([entry]).check("https://example.com/").allowed


@pytest.mark.parametrize(
    ("entry", "form"),
    [
        ("example.com/docs", "use 'example.com'"),
        ("https://example.com/*", "use 'https://example.com'"),
        ("*", "'*.example.com'"),
        ("www.*.com", "'*.example.com'"),
        ("*.com", "'*.yoursite.com'"),
        ("*.co.uk", "'*.yoursite.co.uk'"),
        ("*.github.io", "anyone can register"),
        (".example.com", "'*.example.com'"),
        ("a.test,b.test", "of its own"),
        ("", "not a host"),
        ("example.com:0", "1 to 65535"),
        ("example.com:*", "1 to 65535"),
        ("ftp://example.com", "'host:port'"),
        ("3000", "'0.0.11.184'"),
        ("::1", "'[::1]'"),
    ],
)
def test_a_misleading_entry_is_refused_with_the_form_to_use(entry, form):
    with pytest.raises(ConfigError) as error:
        Allowlist([entry])
    assert form in str(error.value)


def test_a_string_is_not_a_list():
    with pytest.raises(ConfigError, match="list of strings"):
        Allowlist("example.com")


PIECES = st.sampled_from(
    [*"/\\@:.#?%[] \t\u3002", "example.com", "example.org", "other.test", "%2e", "443", "x", "//"]
)


@given(
    st.sampled_from(["https://", "http:", ""]), st.lists(PIECES | st.text(max_size=2), max_size=8)
)
def test_what_is_allowed_leads_the_browser_to_an_approved_host(start, pieces):
    allow = Allowlist(["example.com", "*.example.org"])
    decision = allow.check(start + "".join(pieces))
    assert decision.reason
    if decision.allowed:
        url = ada_url.URL(decision.url)
        assert url.hostname == "example.com" or url.hostname.endswith(".example.org")
        assert (url.port in ("", "80", "443"), url.username, url.password) == (True, "", "")
        assert allow.check(decision.url) == decision


@given(st.lists(PIECES | st.text(max_size=3), max_size=5).map("".join))
def test_a_host_from_the_container_is_canonical_or_nothing(text):
    host = parse_host(text)
    assert host is None or (parse_host(host) == host and host.isascii() and " " not in host)


@given(st.lists(PIECES | st.just("*"), max_size=5).map("".join))
def test_no_entry_approves_a_host_that_it_does_not_name(entry):
    try:
        allow = Allowlist([entry])
    except ConfigError:
        return
    assert not allow.check("https://unnamed.test/").allowed
