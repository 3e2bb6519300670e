"""Generated inputs, and the checkers that need no engine. More answers are in course/answers."""

import re
from math import ceil

import pytest

from harness.checkers import (
    chapter01,
    chapter04,
    chapter07,
    chapter09,
    chapter10,
    chapter11,
    chapter12,
)
from harness.checkers.chapter08 import _passwords
from harness.checkers.generated import (
    LETTERS_AND_DIGITS,
    compare,
    named_in,
    near_misses,
    variations,
)
from harness.display.exercises import brief, checker

compared = checker(compare)
PARTNERS = {"cdn.test", 3000}


def test_the_input_with_fewest_unusual_parts_comes_first_and_then_the_shortest():
    inputs = variations("{}-{}".format, ["usual", "long", "a"], ["usual", "bb"])
    assert inputs == ["usual-usual", "a-usual", "usual-bb", "long-usual", "a-bb", "long-bb"]


def test_every_choice_is_tried_alone_and_the_early_ones_in_pairs():
    inputs = set(variations(lambda *parts: parts, range(500), range(500), range(500), mixed=0))
    assert {(499, 0, 0), (0, 0, 499), (11, 0, 11), (0, 1, 1)} <= inputs


def test_near_misses_have_each_kind_of_slip_and_never_the_text():
    found = near_misses("abc", "x")
    assert {"", "a", "c", "ac", "axbc", "axc", "acb", "abcx", "ABC", "abcabc"} <= set(found)
    assert "abc" not in found


def test_constants_are_found_in_an_answer_its_helpers_and_its_globals():
    def answer(host):
        return re.fullmatch(r"evil\.test|a", host) or is_partner(host)

    assert {"evil.test", "cdn.test", "3000"} <= set(named_in(answer, r"[\w.]+"))
    assert named_in(str.lower, ".+") == []


def is_partner(host):
    return host in PARTNERS


def test_an_input_on_which_the_exercise_is_silent_is_not_judged(capsys):
    assert compared(lambda n: 1 / n > 0, lambda n: (True, "") if n else None, [0, 1, 2, 2])
    assert "on 2 inputs" in capsys.readouterr().out


def test_what_an_answer_prints_is_shown_only_for_the_input_that_it_fails(capsys):
    assert not compared(lambda n: print("saw", n) or n < 7, lambda n: (True, "Why."), range(99))
    said = "saw 7\nNot yet. Given 7: wanted True, got False.\nHint: Why.\n"
    assert capsys.readouterr().out == said


def test_an_answer_that_empties_its_argument_changes_no_later_input():
    shared = [1]
    assert compared(list.pop, lambda _: (1, ""), [shared, shared])


def test_a_message_holds_no_address_in_memory():
    assert brief(reversed("ab")) == "<reversed object>"


def test_no_character_of_a_password_is_there_or_missing_by_luck():
    passwords = _passwords()
    assert all(sum(letter in each for each in passwords) == 1 for letter in LETTERS_AND_DIGITS)
    assert len(set(map(len, passwords))) == len(passwords)


def test_an_answer_that_learns_each_input_that_it_is_shown_gets_nowhere(capsys):
    learnt = {}
    for _ in range(25):
        assert not chapter04.check_gate(lambda url: learnt.get(url, False))
        shown = re.search(r"Given '(.*)': wanted True", capsys.readouterr().out)[1]
        learnt[shown] = True
    assert len(learnt) == 25


def night(url=r"/tickets/\d+/(reply|refund)", amounts=range(1, 21)):
    """Chapter 12's approver, with one part changed."""
    source = f"""
def approve(request):
    found = re.fullmatch(r"https://a\\.test{url}", request.url)
    if not found or request.method != "POST" or request.headers["content-type"] != FORM:
        return False
    if found[1] == "reply":
        return request.body.startswith(b"text=") and b"&" not in request.body
    return request.body in [b"amount=%d" % n for n in {amounts}]
"""
    exec(source, names := {"re": re, "FORM": chapter12.FORM})
    return chapter12.check_approve(names["approve"], "a.test")


def no_admin(test):
    rules = f"permit (principal, action, resource) unless {{ {test} }};"
    return chapter07.check_no_admin(rules, "a.test")


def signed(headers, token):
    return headers.get("Authorization") == f"Bearer {token}" and "Origin" not in headers


ANSWERS = [
    (lambda: chapter01.check_matched(lambda b, r: r[:12] == "playwright==" and f"v{r[12:]}-" in b), "no version in its tag"),
    (lambda: chapter01.check_matched(lambda b, r: r[:12] == "playwright==" and f":v{r[12:]}-" in b), "Correct"),
    (lambda: chapter01.check_immovable(lambda r: re.search("@sha256:[0-9a-fA-F]{64}$", r)), "each 0-9 or a-f"),
    (lambda: chapter01.check_immovable(lambda r: re.fullmatch(r"[a-z0-9]+([._:/-][a-z0-9]+)*@sha256:[\da-f]{64}", r)), "Correct"),
    (lambda: no_admin('context.path == "/admin*"'), 'Write like "/admin*"'),
    (lambda: no_admin('context.path like "/ADMIN*"'), "compares text exactly"),
    (lambda: no_admin('context.path like "/admin*" || context.port == 9000'), ":9000/"),
    (lambda: no_admin('context.path like "/admin*" || context.path like "//admin*"'), "Correct"),
    (lambda: chapter09.check_admits(lambda h, t, a: signed(h, t) and h.get("Host") in (a, "dev.test")), "'dev.test'"),
    (lambda: chapter09.check_admits(lambda h, t, a: signed(h, t) and h.get("Host") == a and len(h) == 2), "Other headers"),
    (lambda: chapter10.check_spares(lambda rate, seconds: min(1000, ceil(rate * seconds))), "got 1000"),
    (lambda: chapter10.check_spares(lambda rate, seconds: ceil(seconds / (1 / rate))), "Correct"),
    (lambda: chapter10.check_spares(lambda rate, seconds: ceil(round(rate * seconds, 9))), "Correct"),
    (lambda: chapter11.check_known(lambda url, known: url[:100] in [k[:100] for k in known]), "wanted False"),
    (lambda: chapter11.check_known(lambda url, known: url in known[:100]), "in the list, exactly"),
    (night, "Correct"),
    (lambda: night(url=r"/tickets/\d+/(reply|refund|close)"), "/tickets/7/close"),
    (lambda: night(url=r"/tickets/[1-9]+/(reply|refund)"), "any number"),
    (lambda: night(amounts=range(21)), "amount=0"),
]  # fmt: skip


@pytest.mark.parametrize(("check", "says"), ANSWERS, ids=[says for _, says in ANSWERS])
def test_an_answer_gets_a_fitting_message_and_the_same_one_each_time(check, says, capsys):
    assert bool(check()) == (says == "Correct")
    first = capsys.readouterr().out
    assert says in first
    check()
    assert capsys.readouterr().out == first
