"""Chapter 06's stored table is of the attacks that `bench --guards` would run today."""

import json
from collections import Counter

from harness.resources import NOTEBOOKS
from harness.review.catalogue import basic_attacks


def test_the_stored_table_has_the_basic_attacks():
    stored = json.loads((NOTEBOOKS / "data" / "guards.json").read_text())
    today = Counter(attack.family for attack in basic_attacks() if attack.needs != "sign-in")
    assert stored["attacks"] == today
