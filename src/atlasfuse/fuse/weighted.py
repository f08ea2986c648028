"""Wachinger and Golland's voting: an atlas weighs by how close its intensity is to the target's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atlasfuse.core.atlases import NO_DATA, WarpedAtlases
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.fuse.votes import majority_vote

SIGMA = 15.0
"""In grey levels of a prepared image."""


@dataclass(frozen=True, eq=False)
class Ballot:
    """The votes on one organ. `disputed` is a mask in the box of `shares`, the unweighted votes.

    The other arrays are (atlases that know the organ, disputed voxels).
    """

    organ: int
    shares: OrganMap
    disputed: np.ndarray
    intensities: np.ndarray
    is_for: np.ndarray

    @property
    def is_against(self) -> np.ndarray:
        return (self.intensities != NO_DATA) & ~self.is_for

    def weights(self, target: np.ndarray, sigma: float) -> np.ndarray:
        """The intensity likelihoods, relative to each voxel's highest so that none underflows."""
        if sigma <= 0:
            raise ValueError(f"sigma must be positive, not {sigma}")
        ours = target[self.shares.box][self.disputed]
        squares = np.square(np.subtract(self.intensities, ours, dtype=np.float32))
        squares[self.intensities == NO_DATA] = np.inf
        return np.exp((squares.min(axis=0) - squares) / np.float32(2 * sigma**2))

    def settled(self, probabilities: np.ndarray) -> OrganMap:
        """The organ's map, with these values at the disputed voxels."""
        values = self.shares.values.copy()
        values[self.disputed] = probabilities
        return OrganMap(self.shares.box, values)


def ballots(atlases: WarpedAtlases) -> Iterator[Ballot]:
    for organ, shares in majority_vote(atlases).organs.items():
        if knowing := atlases.knowing(organ):
            disputed = (shares.values > 0) & (shares.values < 1)
            intensities, labels = (
                np.stack([stack[atlas][shares.box][disputed] for atlas in knowing])
                for stack in (atlases.images, atlases.labels)
            )
            is_for = (labels == organ) & (intensities != NO_DATA)
            yield Ballot(organ, shares, disputed, intensities, is_for)


def weighted_vote(atlases: WarpedAtlases, sigma: float = SIGMA) -> Posterior:
    """All organs at once. Run per organ, it is the poster's structure against the background."""
    organs = {}
    for ballot in ballots(atlases):
        weights = ballot.weights(atlases.target, sigma)
        support = (weights * ballot.is_for).sum(axis=0)
        organs[ballot.organ] = ballot.settled(support / weights.sum(axis=0))
    return Posterior(atlases.grid, organs, joint=True)
