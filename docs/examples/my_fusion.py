"""A fusion of your own: each atlas has one weight, from how well it correlates with the target."""

import numpy as np

from atlasfuse.core.atlases import NO_DATA, WarpedAtlases
from atlasfuse.core.posterior import OrganMap, Posterior


def fuse(atlases: WarpedAtlases, sharpness: float = 10.0) -> Posterior:
    likeness = [np.corrcoef(atlases.target.ravel(), one.ravel())[0, 1] for one in atlases.images]
    weights = np.exp(sharpness * (np.nan_to_num(likeness) - 1))
    organs = {}
    for organ in range(1, atlases.knows.shape[1]):
        votes, voters = np.zeros((2, *atlases.grid.shape), np.float32)
        for atlas in atlases.knowing(organ):
            weight = weights[atlas] * (atlases.images[atlas] != NO_DATA)
            voters += weight
            votes += weight * (atlases.labels[atlas] == organ)
        np.divide(votes, voters, out=votes, where=voters > 0)
        organs[organ] = OrganMap(atlases.grid.whole, votes).trimmed()
    return Posterior(atlases.grid, organs, joint=True)
