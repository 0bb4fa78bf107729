import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheatnb.errors import InputError
from wheatnb.learn import folds, split


@given(st.lists(st.integers(2, 12), min_size=2, max_size=15), st.integers(0, 9))
def test_no_group_is_on_both_sides(sizes, seed):
    groups = np.repeat([f"plot {i}" for i in range(len(sizes))], sizes)
    y = np.arange(len(groups)) % 2
    parts = folds(groups, y, seed=seed)
    for train, test in [split(groups, y, seed=seed), *parts]:
        assert len(train) and len(test)
        assert sorted([*train, *test]) == list(range(len(y)))
        assert set(groups[train]).isdisjoint(groups[test])
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(len(y)))


def test_split_is_seeded_sized_and_keeps_a_rare_class_in_training():
    groups = np.repeat(np.arange(10), 10)
    y = np.where(groups == 3, 2, np.arange(100) % 2)
    tests = [tuple(split(groups, y, seed=seed)[1]) for seed in (*range(10), 0)]
    assert all(len(test) == 20 and 30 not in test for test in tests)
    assert tests[0] == tests[-1] and len(set(tests)) > 3


def test_without_groups_rows_are_dealt_by_class():
    y = np.repeat([0, 1], [80, 20])
    assert [y[test].sum() for _, test in folds(None, y)] == [4] * 5
    assert y[split(None, y)[1]].sum() == 4


def test_too_few_labels_are_explained():
    with pytest.raises(InputError, match="one plot or image"):
        split(["a"] * 4, [0, 1, 0, 1])
    with pytest.raises(InputError, match="single class"):
        folds(["a", "a", "b", "b"], [0, 0, 1, 1])
    with pytest.raises(InputError, match="between 0 and 1"):
        split(["a", "b"], test_size=20)
