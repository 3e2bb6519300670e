"""Finding words in other scripts, and the name of a time zone."""

import pytest

from harness import Browser, ConfigError
from harness.browser.read import search


@pytest.mark.parametrize(
    ("text", "words", "match"),
    [
        ("自転車の持ち 込みは無料", "持ち込み", "持ち 込み"),
        ("自転車の持ち込みは無料", "持ち 込み", "持ち込み"),
        ("自転車の持ち込みは無料", "無料 自転車", "自転車の持ち込みは無料"),
        ("ค่า โดย สาร", "โดยสาร", "โดย สาร"),
        ("تُغَادِرُ العَبَّارَةُ الآن", "العبارة", "العَبَّارَة"),
        ("تغادر العبـارة", "العَبَّارَةُ", "العبـارة"),
        ("שָׁלוֹם עולם", "שלום", "שָׁלוֹם"),
    ],
)
def test_a_line_break_or_a_vowel_mark_hides_no_word(text, words, match):
    assert [text[start:end] for start, end in search.places(text, words)] == [match]


def test_a_space_still_parts_words_where_it_is_written():
    assert not list(search.places("the rapist é", "therapist é"))


@pytest.mark.parametrize(
    ("given", "example"),
    [("america/new_york", "America/New_York"), ("Tokyo", "Asia/Tokyo"), (2, "Europe/Oslo")],
)
def test_an_unknown_time_zone_is_refused_with_a_likely_one(given, example):
    with pytest.raises(ConfigError, match=example):
        Browser(["a.test"], timezone=given)
