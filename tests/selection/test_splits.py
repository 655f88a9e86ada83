"""Splits keep what they promise, on any subset of the rows."""

import numpy as np
import pytest

from foldwise.selection.schemes.forward import Forward
from foldwise.selection.schemes.given_folds import GivenFolds
from foldwise.selection.schemes.shuffled import Holdout, KFold, LeaveOneOut, Population
from tests.reference_selection import pairs_of

ROWS = np.arange(10, 210)


def pairs(scheme):
    return [(ROWS[train], ROWS[test]) for train, test in pairs_of(scheme.split(ROWS), len(ROWS))]


@pytest.mark.parametrize("seed", range(5))
def test_groups_never_straddle_a_split(seed):
    groups = np.random.default_rng(seed).geometric(0.1, 220)
    population = Population(seed, np.arange(220) % 3, True, False, groups, groups)
    inner = KFold(population, 4, 2), Holdout(population, 0.3), LeaveOneOut(population)
    for scheme in inner:
        for variant in scheme, scheme.outer(5), scheme.set_aside(0.2):
            for train, test in pairs(variant):
                assert sorted([*train, *test]) == ROWS.tolist()
                assert len(test)
                assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("seed", range(5))
def test_stratified_folds_are_even(seed):
    classes = np.random.default_rng(seed).choice(3, 220, p=[0.1, 0.3, 0.6])
    population = Population(seed, classes, stratify=True)
    counts = np.array([np.bincount(classes[test]) for _, test in pairs(KFold(population, 7))])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1
    [(_, held)] = pairs(Holdout(population, 0.25))
    assert np.bincount(classes[held]) == pytest.approx(np.bincount(classes[ROWS]) / 4, abs=0.5)


def test_repeats_and_seeds_differ():
    first, second = KFold(Population(0), 2, repeats=2).split(ROWS).repeats
    [other] = KFold(Population(1), 2).split(ROWS).repeats
    assert len({tuple(blocks[0]) for blocks in (first, second, other)}) == 3


@pytest.mark.parametrize("gap", [0, 3])
def test_forward_sorts_and_never_splits_an_instant(gap):
    times = np.random.default_rng(0).permutation(220) % 50 * 1.0
    times[15] = np.nan
    scheme = Forward(times, 4, gap)
    for block, (train, test) in enumerate(pairs(scheme), start=1):
        assert set(times[test]) == set(range(10 * block, 10 * block + 10))
        assert set(train) == set(ROWS[times[ROWS] < 10 * block - gap])
    [(train, test)] = pairs(scheme.set_aside(0.2))
    assert (times[train].max(), times[test].min()) == (39 - gap, 40)


def test_given_folds_are_the_outer_folds_and_the_rest_the_inner():
    ids = np.arange(220) % 4
    scheme = GivenFolds(Population(), ids)
    for fold, (train, test) in enumerate(pairs(scheme.outer(5))):
        assert set(ids[test]) == {fold}
        inner = scheme.split(train).tests
        assert [set(ids[train[inner[k]]]) for k in range(3)] == [{k} for k in range(4) if k != fold]
