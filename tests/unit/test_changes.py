"""Changes under containers that have no ref."""

from harness.browser.read.tree import Tree
from harness.browser.task.changes import Changes


def told(before, after):
    changes = Changes()
    for text in (before, after):
        changes.see(Tree('- heading "Cart" [ref=1e1]\n' + text))
        said = changes.take()
    return said


def items(*numbers):
    return "- list:\n" + "\n".join(
        f'  - listitem:\n    - link "Tea {n}" [ref=1e{n}0]\n    - button "Buy" [ref=1e{n}1]'
        for n in numbers
    )


def test_the_item_that_left_is_the_one_that_is_gone():
    assert told(items(1, 2, 3), items(1, 3)) == "# Gone: link 1e20 Tea 2\n# Gone: button 1e21 Buy"


def test_an_item_that_came_first_is_all_that_is_new():
    assert told(items(2, 3), items(1, 2, 3)) == items(1)


def test_items_that_changed_places_are_shown_in_their_order():
    assert told(items(1, 2, 3), items(3, 1, 2)).endswith(items(3, 1, 2))


def test_what_came_into_sight_has_changed():
    line = "- paragraph [ref=1e2]: Saved"
    assert told(f"- generic [unseen]:\n  {line}", line) == line
