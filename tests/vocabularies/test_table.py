"""The shipped table agrees with the vocabularies that the other tests count with."""

import pytest

from . import EVERYDAY, IN_TABLE, load, table

TABLE = table.read()


@pytest.mark.parametrize("name", EVERYDAY)
def test_row_predicts_the_real_count(name):
    row = TABLE["tokenizers"][name]
    assert table.measure(TABLE, load(name)) == row
    assert table.mispredicted(TABLE, row, load(name), compositions=50) == []


def test_every_row_has_a_vocabulary():
    assert tuple(TABLE["tokenizers"]) == IN_TABLE


def test_unlisted_vocabulary_is_far_from_every_row():
    cost = table.measure(TABLE, load("unlisted"))["cost"]
    for name, row in TABLE["tokenizers"].items():
        assert sum(ours != theirs for ours, theirs in zip(cost, row["cost"], strict=True)) > 100, name
