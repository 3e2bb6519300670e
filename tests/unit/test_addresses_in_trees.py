"""A snapshot leaves out long addresses. `find` gives them, and their links still become known."""

import pytest

from harness.browser.read import links
from harness.browser.read.tree import Tree, without_long_addresses

LONG = "/a/long/address/that/says/what/the/name/says"
TREE = f"""- link "Short" [ref=1e1]:
  - /url: /short
- link "Long" [ref=1e2]:
  - /url: {LONG}/2
- link "Attachment" [ref=1e3]:
  - /url: {LONG}/3
  - generic [ref=1e4]: trace.txt
- link [ref=1e5]:
  - /url: {LONG}/5
- text: "see - /url: {LONG}/6"
- row [ref=1e6]:
  - cell "Ada" [ref=1e7]
  - cell:
    - link "Order 12" [ref=1e8]:
      - /url: {LONG}/8"""
SNAPSHOT = f"""- link "Short" [ref=1e1]:
  - /url: /short
- link "Long" [ref=1e2]
- link "Attachment" [ref=1e3]:
  - generic [ref=1e4]: trace.txt
- link [ref=1e5]:
  - /url: {LONG}/5
- text: "see - /url: {LONG}/6"
- row [ref=1e6]:
  - cell "Ada" [ref=1e7]
  - cell:
    - link "Order 12" [ref=1e8]"""


def test_a_long_address_is_left_out_if_its_link_has_a_name():
    assert without_long_addresses(TREE) == SNAPSHOT


@pytest.mark.parametrize(
    ("words", "address", "line"),
    [
        ("trace.txt", "/3", "  - generic"),
        ("says/2", "/2", '- link "Long"'),
        ("order 12", "/8", "    - link"),
        ("Ada Order 12", "/8", "- row"),
    ],
)
def test_find_gives_the_address_and_a_place_in_the_snapshot(words, address, line):
    found = Tree(TREE).find(words, 0, 1000)
    assert f"/url: {LONG}{address}" in found.text and found.total == 1
    assert SNAPSHOT[found.offsets[0] :].startswith(line)


def test_with_little_room_find_still_gives_the_address():
    assert Tree(TREE).find("order 12", 0, 100).text.endswith(f"{LONG}/8")


def test_a_link_that_is_shown_is_known_without_its_address_and_no_other_is():
    shown = "\n".join(SNAPSHOT.split("\n")[2:5])
    found = links.in_tree(shown, TREE, "https://a.test/")
    assert found == [f"https://a.test{LONG}/2", f"https://a.test{LONG}/3"]
