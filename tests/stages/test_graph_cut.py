from itertools import product

import numpy as np
import pytest

from atlasfuse.context.mixtures import TissueModel
from atlasfuse.core.geometry import Grid
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.regularize.graph_cut import graph_cut, minimum_cut


@pytest.mark.parametrize("seed", range(8))
def test_the_cut_is_the_best_of_all_masks(seed):
    random, shape = np.random.default_rng(seed), (2, 2, 3) if seed else (1, 3, 4)
    gain = random.normal(0, 1.5, shape)
    costs = [random.random(np.diff(gain, axis=axis).shape) for axis in range(3)]
    free, start = random.random(shape) < 0.8, random.random(shape) < 0.5

    def worth(mask):
        borders = (cost[np.diff(mask, axis=axis)].sum() for axis, cost in enumerate(costs))
        return gain[mask].sum() - sum(borders)

    def completed(choice):
        mask = start.copy()
        mask[free] = choice
        return mask

    best = max(map(completed, product([False, True], repeat=free.sum())), key=worth)
    np.testing.assert_array_equal(minimum_cut(gain, costs, free, start), best)


def test_removes_an_island_and_leaves_other_organs():
    grid = Grid((20, 20, 20), np.eye(4))
    values = np.zeros(grid.shape, np.float32)
    values[4:14, 4:14, 4:14], values[17, 17, 17] = 0.95, 0.7
    other = OrganMap(grid.whole, np.zeros(grid.shape, np.float32))
    other.values[1, 1, 1] = 0.7
    posterior = Posterior(grid, {1: OrganMap(grid.whole, values), 2: other}, joint=False)
    model = TissueModel(np.ones(1), np.full((1, 6), 100.0), 400 * np.eye(6)[None], np.zeros(3))
    target = np.where(values > 0.9, 150, 50).astype(np.uint8)
    labels = graph_cut(posterior, target, {1: model, 2: model}, [1]).labels()
    np.testing.assert_array_equal(labels == 1, values > 0.9)
    assert labels[1, 1, 1] == 2
