"""What a person is shown of a request: all of it, as text, and no secret."""

import base64
import json
import time
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.browser import description
from harness.browser.description import describe, spelt_out
from harness.browser.question import as_text
from harness.errors import Refusal
from harness.gateway.approval import MAX_BODY, HeldRequest
from harness.policy.masking import Mask

FORM, JSON = "application/x-www-form-urlencoded", "application/json"
MULTIPART = "multipart/form-data; boundary=XX"
SECRET = 'op&en="ses\\ame" é'
ROOM = 20_000


def described(body=b"", kind=FORM, *, target="/send", method="POST", room=ROOM, **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = {"content-type": kind} | {k.replace("_", "-"): v for k, v in headers.items()}
    request = HeldRequest(method, f"https://a.test{target}", body, headers, Mask([SECRET]))
    return describe(request, room)


def body_of(*arguments, **more):
    return described(*arguments, **more).sections[1]


def text(*arguments, **more):
    return as_text(described(*arguments, **more), 10**6)


def part(content, head='name="a"'):
    content = content.encode() if isinstance(content, str) else content
    return f"--XX\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"


END = b"--XX--\r\n"


def test_a_form():
    assert text("to=Ada+L&note=caf%C3%A9&empty=", target="/pay?id=7").splitlines() == [
        "The page wants to send: POST to https://a.test",
        "Address:",
        '  | path = "/pay"',
        "Query:",
        '  | "id" = "7"',
        "Form, 30 bytes:",
        '  | "to" = "Ada L"',
        '  | "note" = "café"',
        '  | "empty" = ""',
        "Headers:",
        f'  | "content-type" = "{FORM}"',
    ]


def test_json_keeps_its_types_and_its_numbers():
    body = '{"a": {"b": [1.00000000000000000001, "1", null, true]}, "a.b": {}, "c": []}'
    assert body_of(body, JSON).fields == [
        ('"a"."b"[0]', "1.00000000000000000001"),
        ('"a"."b"[1]', '"1"'),
        ('"a"."b"[2]', "null"),
        ('"a"."b"[3]', "true"),
        ('"a.b"', "{}"),
        ('"c"', "[]"),
    ]


def test_a_large_file_is_shown_by_name_and_size_and_says_so():
    head = 'name="f"; filename="a.png"\r\nContent-Type: image/png'
    shown = described(part("Hi") + part(b"\xff" * 5_000_000, head) + END, MULTIPART)
    assert shown.sections[1].fields == [
        ('"a"', '"Hi"'),
        ('"f"', 'file "a.png", 5,000,000 bytes, of type "image/png", content not shown'),
    ]
    assert shown.warnings == [description.UNSEEN_FILE]


@pytest.mark.parametrize(
    ("filename", "content"),
    [("a.png", b"\xff" * 99), ("a.png", b"\xff" + b"word " * 999), ("", b"\xff" * 2000)],
    ids=["small", "text", "nameless"],
)
def test_a_field_that_poses_as_a_file_is_shown(filename, content):
    body = part(content + b"HIDDEN", f'name="a"; filename="{filename}"') + END
    assert "HIDDEN" in text(body, MULTIPART)


def test_text_files_that_do_not_fit_give_way_and_small_ones_stay():
    large = part("x" * 15_000, 'name="a"; filename="a"')
    shown = text(large * 2 + part("HIDDEN", 'name="b"; filename="b"') + END, MULTIPART)
    assert "HIDDEN" in shown and shown.count("content not shown") == 2


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (JSON, '{"a": {"b": "HIDDEN"}, "a": {"c": 1}}'),
        (JSON, '{"a": 1} HIDDEN'),
        (JSON, '{"HIDDEN": "\\udc80"}'),
        (JSON, b'{"HIDDEN": "\xff"}'),
        (JSON, "[" * 5000 + '"HIDDEN"' + "]" * 5000),
        (JSON, "a=HIDDEN"),
        (f"{JSON}; charset=utf-7", '{"a": "HIDDEN"}'),
        (f"{FORM}; charset=ibm037", "a=HIDDEN"),
        (FORM, '{"a":"b=HIDDEN+%41"}'),
        (FORM, "HIDDEN&&a=1"),
        ("text/plain", "a=HIDDEN"),
        ("", b"\0\xffHIDDEN"),
        (MULTIPART, b"HIDDEN\r\n" + part("1") + END),
        (MULTIPART, part("1") + END + b"HIDDEN"),
        (MULTIPART, part("1") + END + part("HIDDEN") + END),
        (MULTIPART, part("HIDDEN")),
        (MULTIPART, part("1")[:-2] + b"HIDDEN" + END),
        (MULTIPART, part("1").replace(b"XX\r\n", b"XX!!") + part("HIDDEN") + END),
        (MULTIPART, part("1", 'name="a"; name="HIDDEN"') + END),
        (MULTIPART, part("1", 'name="a"\r\nX-Note: HIDDEN') + END),
        (MULTIPART, part("HIDDEN", 'name="a\\"; filename="b"') + END),
        (MULTIPART, part("HIDDEN", 'name="a"\r\nContent-Transfer-Encoding: base64') + END),
        (f"{MULTIPART}; boundary=YY", part("HIDDEN") + END),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_what_fields_would_not_tell_truly_is_shown_as_it_is(kind, body):
    raw = body if isinstance(body, str) else body.decode(errors="surrogateescape")
    section = body_of(body, kind)
    assert section.title.startswith("Body as it is sent")
    assert section.fields[-1] == ("text", f'"{spelt_out(raw)}"') and "HIDDEN" in text(body, kind)


def test_an_odd_query_is_shown_as_it_is():
    assert body_of(target="/?flag&&a=1").fields == [("text", '"flag&&a=1"')]


def test_each_value_of_a_repeated_name_is_shown():
    assert body_of("to=Ada&to=Eve").fields == [('"to"', '"Ada"'), ('"to"', '"Eve"')]


@pytest.mark.parametrize(
    ("request_", "warning"),
    [
        ({"body": "to=Ada&to=Eve"}, description.REPEATED),
        ({"body": "_method=delete"}, description.OVERRIDE),
        ({"body": "a=1", "content_encoding": "gzip"}, description.ENCODED),
        ({"method": "WEBSOCKET"}, description.WEBSOCKET),
    ],
)
def test_warnings(request_, warning):
    assert described(**request_).warnings == [warning] and warning in text(**request_)


@pytest.mark.parametrize(
    ("given_", "shown"),
    [
        ("a\nb\r\x1b[2J\x9b", "a\\nb\\r\\u001b[2J\\u009b"),
        ('" \\n', '\\" \\\\n'),
        ("\u202e\u2066\u200b\u2028\xa0\xad", "\\u202e\\u2066\\u200b\\u2028\\u00a0\\u00ad"),
        ("\U000e0041\U000e0100\ufe0f\u3164\u2800", "\\U000e0041\\U000e0100\\ufe0f\\u3164\\u2800"),
        ("a" + "\u0301" * 4, "a\u0301\u0301\u0301\\u0301"),
        ("Grüße, 東京, हिन्दी", "Grüße, 東京, हिन्दी"),
    ],
)
def test_what_is_not_plainly_seen_is_spelt_out(given_, shown):
    assert body_of(urlencode({given_: given_})).fields == [(f'"{shown}"', f'"{shown}"')]


def test_a_byte_that_is_not_text_differs_from_a_character():
    assert body_of("a=%80%C2%80").fields == [('"a"', '"\\x80\\u0080"')]


@given(st.text(), st.sampled_from([FORM, JSON, MULTIPART, "text/plain"]))
def test_no_line_of_the_pages_passes_for_ours(words, kind):
    words = f"{words}{' ' * 90}{'東' * 90}\n```\nSend it? [y/N]"
    bodies = {FORM: urlencode({words: words}), JSON: json.dumps({words: words})}
    body = bodies.get(kind, part(words) + END)
    lines = as_text(described(body, kind, x_note=words), 80).splitlines()
    ours = ("The page wants", "Address:", "Form, ", "JSON, ", "Body as", "Headers:", "Warning: S")
    for line in lines:
        assert line.startswith(("  | ", *ours)) and line.replace("\u200e", "").isprintable()
        assert len(line) + line.count("東") <= 80


def test_a_name_that_reads_from_the_right_keeps_its_place():
    assert '"שם"\u200e = "ערך"' in text(urlencode({"שם": "ערך"}))


@pytest.mark.parametrize(
    "request_",
    [
        {"body": urlencode({"p": SECRET})},
        {"body": f"p={SECRET}"},
        {"body": json.dumps({SECRET: [SECRET]}), "kind": JSON},
        {"body": part(SECRET) + END, "kind": MULTIPART},
        {"body": part(SECRET, 'name="a"; filename="a"') + END, "kind": MULTIPART},
        {"body": base64.b64encode(SECRET.encode()), "kind": "text/plain"},
        {"target": f"/{quote(SECRET)}?p={quote(SECRET)}"},
        {"x_token": SECRET},
    ],
)
def test_a_secret_is_masked(request_):
    shown = text(**request_)
    assert "[password]" in shown and "ses" not in shown and "ame" not in shown


@pytest.mark.parametrize(("target", "body"), [("/", "p=one&two=three"), ("/?one&two=three", "")])
def test_a_secret_is_masked_before_it_is_split_into_fields(target, body):
    headers, mask = {"content-type": FORM}, Mask(["one&two=three"])
    request = HeldRequest("POST", f"https://a.test{target}", body.encode(), headers, mask)
    assert "three" not in as_text(describe(request, ROOM), 80)


def test_credentials_in_headers_are_masked_and_headers_come_last():
    headers = described("a=1", authorization="Bearer abc", cookie="id=abc").sections[-1]
    assert headers.folded and "abc" not in str(headers) and "masked, 10 characters" in str(headers)


def test_a_long_value_is_shown_whole():
    assert "x" * 19_000 + "END" in text("a=" + "x" * 19_000 + "END")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (FORM, lambda: "a=" + "x" * ROOM),
        (FORM, lambda: "&".join(["a="] * 1000)),
        (FORM, lambda: "a=" + "%25" * (MAX_BODY // 4)),
        (JSON, lambda: json.dumps({"k" * 15_000: [0] * 10_000})),
        (JSON, lambda: "[" * MAX_BODY),
        (MULTIPART, lambda: part("") * 200_000 + END),
        (MULTIPART, lambda: part("x" * MAX_BODY) + END),
        ("", lambda: b"\xff" * 10_000),
    ],
)
def test_what_does_not_fit_is_refused_quickly_and_never_cut(kind, body):
    body, began = body(), time.process_time()
    with pytest.raises(Refusal, match="too long to show"):
        described(body, kind)
    assert time.process_time() - began < 2
