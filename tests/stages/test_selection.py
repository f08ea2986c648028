import numpy as np
import pytest
from stacks import noisy_stack, stack

from atlasfuse.core.posterior import OrganMap
from atlasfuse.select.simple import (
    Ballot,
    balanced,
    clsimple,
    dice_with_majority,
    estimate_errors,
    estimate_truth,
    selection_gain,
    simple,
)

VOTES = np.array([[1, 1], [-1, 1], [-1, -1]], np.float32)


def test_e_step_by_hand():
    # The third atlas is ignored. Voxel 1: 0.6·0.9·0.2 against 0.4·0.1·0.8.
    # Voxel 2: 0.3·0.9·0.8 against 0.7·0.1·0.2.
    kept = np.array([True, True, False])
    truth = estimate_truth(VOTES, np.array([0.6, 0.3]), np.array([0.1, 0.2, 0.3]), kept)
    np.testing.assert_allclose(truth, [0.108 / 0.14, 0.216 / 0.23], rtol=1e-5)


def test_m_step_by_hand():
    errors = estimate_errors(VOTES, np.array([0.8, 0.9]), np.array([2, 2, 2]))
    np.testing.assert_allclose(errors, [(0.2 + 0.1) / 2, (0.8 + 0.1) / 2, (0.8 + 0.9) / 2])
    # 0.85 ln 0.85 + 0.15 ln 0.15 − ln 0.5
    assert selection_gain(errors)[0] == pytest.approx(0.270438, abs=1e-5)
    assert selection_gain(errors).tolist() == sorted(selection_gain(errors), reverse=True)


def test_a_balanced_prior_by_hand():
    # Odds of 1/99 and 1/11, times 33, are 1/3 and 3.
    np.testing.assert_allclose(balanced(np.float32([0.01, 1 / 12])), [0.25, 0.75], atol=1e-3)


def test_dice_with_the_majority_is_plain_dice():
    atlases, _ = noisy_stack(0)
    masks = atlases.labels == 1
    majority = masks.sum(axis=0) >= 3
    expected = [2 * (mask & majority).sum() / (mask.sum() + majority.sum()) for mask in masks]
    ballot = Ballot.on(atlases, 1, atlases.grid.whole)
    np.testing.assert_allclose(dice_with_majority(ballot, np.ones(5, bool)), expected, rtol=1e-5)


def bars(starts):
    labels = np.zeros((len(starts), 1, 1, 60), np.uint8)
    for one, start in zip(labels, starts, strict=True):
        one[..., start : start + 15] = 1
    return stack(labels)


def test_the_prior_rescues_a_minority_that_simple_drops():
    atlases = bars([9, 10, 10, 11, 10, 18, 19, 19, 20, 18, 19, 20])
    prior = np.full((1, 1, 60), 0.001, np.float32)
    prior[..., 10:25] = 0.999
    assert set(simple(atlases, most=5).final[1]) <= set(range(5, 12))
    priors = {1: OrganMap(atlases.grid.whole, prior)}
    assert clsimple(atlases, priors, most=5).final[1] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [3, 5, 8, 14, 30])
def test_selection_narrows_to_its_bounds(count):
    iterations = simple(bars(np.random.default_rng(count).integers(10, 25, count))).iterations[1]
    assert iterations[0] == list(range(count))
    assert min(count, 5) <= len(iterations[-1]) <= 10
    assert all(set(iterations[at + 1]) < set(kept) for at, kept in enumerate(iterations[:-1]))
