"""A write that leaves in the background, just as a call ends."""

import pytest

from harness.browser import outcomes
from harness.gateway.record import Record
from harness.policy.masking import Mask


@pytest.mark.parametrize(("status", "is_unknown"), [(None, True), (200, False)])
def test_its_outcome_is_unknown_until_its_answer_has_come(status, is_unknown):
    record = Record()
    record.note_sent("POST", "http://cms.test:8000/ping", status)
    said = outcomes.complete({"blocked": []}, record, Mask([])).get("incomplete", "")
    assert ("cms.test, and no whole answer came" in said) == is_unknown
