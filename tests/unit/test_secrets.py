"""A secret is found by what a text decodes to, and ordinary words are left alone."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pretend import PAGE, Engine

from harness import Logins, Task
from harness.agent import Toolbox
from harness.gateway.credentials import Credential
from harness.gateway.inspection.scrubbing import Body, Scrubber
from harness.policy.masking import Mask


def each(form, which=lambda letter: not letter.isalnum() or not letter.isascii()):
    return lambda text: "".join(form % ord(c) if which(c) else c for c in text)


def in_json(text):
    return json.dumps(text)[1:-1]


ESCAPERS = {
    "plain": str,
    "capitals": str.upper,
    "url": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "latin-1 url": lambda text: quote(text.encode("latin-1", "xmlcharrefreplace")),
    "html": html.escape,
    "decimal": each("&#%d;"),
    "padded decimal": each("&#%04d;"),
    "hex": each("&#x%X;"),
    "every letter": each("&#x%x;", bool),
    "named": lambda text: "".join(
        {"ö": "&ouml;", "+": "&plus;", "/": "&sol;", "&": "&amp;"}.get(c, c) for c in text
    ),
    "json": in_json,
    "php": lambda text: in_json(text).replace("/", "\\/"),
    ".net": lambda text: in_json(text).replace("+", "\\u002B").replace("'", "\\u0027"),
    "octal": lambda text: "".join(
        chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in text.encode()
    ),
    "rust": each("\\u{%x}"),
    "csv": lambda text: text.replace('"', '""'),
    "python": lambda text: repr(text.encode())[2:-1],
}
SECRETS = [
    "k7Qp+Zx/91mNvB3t==",
    'Tr0ub4dor\'s "Horse"',
    "Passwört<123>",
    "secret🔑key",
    "50%41&lt;x\\n+ab",
]


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("inner", ESCAPERS)
def test_a_secret_is_masked_whole_in_any_escaper_and_in_that_again(secret, inner):
    mask = Mask([secret])
    for outer in ("plain", "url", "html", "json"):
        assert mask(f"a {ESCAPERS[outer](ESCAPERS[inner](secret))} b") == "a [password] b", outer


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("escaper", ["plain", "url", "json"])
def test_a_secret_is_masked_wherever_it_lies_in_base64(secret, encode, escaper):
    for before in (0, 1, 2, 44, 45, 46):
        encoded = encode(b"x" * before + ESCAPERS[escaper](secret).encode()).decode().strip()
        for text in (encoded, quote(encoded, safe="")):
            start, _, rest = Mask([secret])(f"key:{text}").partition("[password]")
            assert len(start) <= 5 + before * 4 // 3 + 3 and not rest.replace("%3D", "").strip("=")


@given(st.text("ab %&#;\\u0x41=+/\n"))
def test_a_text_without_the_secret_is_unchanged(text):
    assert Mask(SECRETS)(text) == text


@given(
    st.sampled_from(SECRETS),
    st.sampled_from(sorted(ESCAPERS.keys() - {"rust"})),
    st.integers(1, 30),
)
def test_the_gateway_finds_an_escaped_secret_however_the_body_is_split(secret, escaper, size):
    data, body = f"<p>{ESCAPERS[escaper](secret)}</p>".encode(), Body(Scrubber([secret]), b"")
    pieces = [out for at in range(0, len(data), size) for out in body.feed(data[at : at + size])]
    assert b"".join(pieces) + body.end() == b"<p>[password]</p>"


def test_a_long_unbroken_body_streams_and_an_event_is_not_held_back():
    body, run = Body(Scrubber([SECRETS[0]]), b""), b"A" * 100_000
    early = b"".join(body.feed(run + SECRETS[0][:9].encode()))
    late = b"".join(body.feed(SECRETS[0][9:].encode() + b"\n\n"))
    assert len(early) > 90_000 and early + late == run + b"[password]\n\n"
    assert b"Z\0x" not in Scrubber([SECRETS[0]])(SECRETS[0].encode("utf-16"))


@pytest.mark.parametrize(
    ("pair", "is_secret"),
    [
        ("consent=accepted", False),
        ("tz=Europe/Berlin", False),
        ("tz=America%2FNew_York", False),
        ("session_state=authenticated", False),
        ("since=2030-06-15T10:00:00Z", False),
        ("screen=1920x1080", False),
        ("user=alice.smith@example.com", False),
        ("lang=en-GB,en", False),
        ("sort_key=relevance", False),
        ("db=PostgreSQL", False),
        ('auth={"token":"Zx91mNvB3tRw8yLq"}', True),
        ("sid=opensesame", True),
        ("PHPSESSID=12345678", True),
        ("i_like_it=9f8e7d6c5b4a3210", True),
        ("who=550e8400-e29b-41d4-a716-446655440000", True),
        ("x=QmFzZTY0S2V5", True),
    ],
)
def test_which_cookies_of_a_pasted_header_are_secret(pair, is_secret):
    secrets = Credential("https://a.test", "Cookie", f"{pair}; session=a1b2c3d4e5").secrets
    assert (pair.partition("=")[2] in secrets, "a1b2c3d4e5" in secrets) == (is_secret, True)


@pytest.mark.parametrize(
    ("user", "password", "is_secret"),
    [
        ("ghp_SECRETKEY123456", "x-oauth-basic", True),
        ("sk_live_4eC39HqLyjWDarjt", "", True),
        ("AC5f1e9b7d3c2a4e6f", "another-secret", True),
        ("administrator", "hunter2", False),
        ("administrator", "another-secret", False),
        ("alice@example.com", "another-secret", False),
    ],
)
def test_a_key_in_the_place_of_a_users_name_is_secret(user, password, is_secret):
    value = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    assert (user in Credential("https://a.test", "Authorization", value).secrets) == is_secret


def test_what_one_tool_was_given_every_tool_masks(tmp_path):
    async def site(container, op, arguments):
        return PAGE | {"text": "It is hunter2hunter2."}

    (logins := Logins(tmp_path)).save("app", "https://a.test", password="hunter2hunter2")
    browser, other = Engine(site).browser(logins=logins), Engine(site).browser()
    with browser, other, Task(browser) as task, Task(browser) as second:
        toolbox = Toolbox({"browser": other, "task": task})
        assert browser.browse_page("a.test", max_chars=6)["next_offset"] == 6  # Now it has a copy.
        task.browser_open("a.test")
        task.browser_sign_in("app")
        assert browser.browse_page("a.test", offset=6)["text"] == "[password]."
        assert second.browser_open("a.test")["snapshot"] == "It is [password]."
        assert toolbox.call("browse_page", {"url": "a.test"}).result["text"] == "It is [password]."
