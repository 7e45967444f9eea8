"""The search, against tests that are plain functions."""

import random

import pytest

from gcnasm_wait.bisect import Search


def search(trial, size):
    return Search(trial, lambda found, suspects: None).run(range(size))


def cured_by(windows):
    """Each race is cured by a drain anywhere in its window."""
    return lambda drains: all(any(first <= drain <= last for drain in drains) for first, last in windows)


@pytest.mark.parametrize("seed", range(20))
def test_each_race_gets_one_drain_as_late_as_it_can_be(seed):
    chance = random.Random(seed)
    ends = sorted(chance.sample(range(500), 2 * chance.randint(1, 4)))
    windows = list(zip(ends[::2], ends[1::2], strict=True))
    assert search(cured_by(windows), 500) == ends[1::2]


def test_one_drain_serves_races_that_overlap():
    assert search(cured_by([(3, 20), (10, 30)]), 50) == [20]


def test_trials_grow_with_the_logarithm():
    trials = []
    cures = cured_by([(7, 7), (20_000, 20_000), (39_000, 39_000)])
    assert search(lambda drains: trials.append(None) or cures(drains), 40_000) == [7, 20_000, 39_000]
    assert len(trials) <= 3 * 16 + 10


@pytest.mark.parametrize("lucky", range(12))
def test_one_lucky_pass_does_not_spoil_the_answer(lucky):
    cures = cured_by([(10, 10), (70, 70)])
    trials = []
    assert search(lambda drains: trials.append(None) or len(trials) - 1 == lucky or cures(drains), 100) == [
        10,
        70,
    ]


def test_search_gives_up_when_nothing_cures_after_all():
    assert search(lambda drains: False, 100) is None
