"""A scan as the network meets it: the image, the atlases' prior, and what it should answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atlasfuse.core.geometry import Volume
from atlasfuse.core.posterior import Posterior
from atlasfuse.refine.leaders import Leaders, organs_of, scores_of
from atlasfuse.refine.mixing import weighted_mean

# The fusion is the better estimate, but the plain vote also shows where single atlases disagree.
_WEIGHT_OF_FIRST_ESTIMATE = 3


@dataclass(frozen=True, eq=False)
class Prior:
    """The two likeliest organs of each voxel, (z, y, x, 2), so its size is the same for any count.

    `weights` are square roots of probabilities as uint8, which lets a faint vote be seen.
    """

    organs: np.ndarray
    weights: np.ndarray
    affine: np.ndarray

    @staticmethod
    def of(estimates: Sequence[Posterior]) -> Prior:
        """From estimates on one grid, of which the first is the best."""
        grid = estimates[0].grid
        numbers = sorted({organ for estimate in estimates for organ in estimate.organs})
        leaders = Leaders(2, grid.shape)
        shares = [_WEIGHT_OF_FIRST_ESTIMATE, *[1] * (len(estimates) - 1)]
        for organ in numbers:
            mean = weighted_mean([estimate.organs.get(organ) for estimate in estimates], shares)
            leaders.enter(organ, mean.box, np.rint(255 * np.sqrt(mean.values.clip(0, 1))))
        entries = np.moveaxis(leaders.entries, 0, -1)
        organs = organs_of(entries).astype(np.min_scalar_type(max(numbers, default=0)), "C")
        return Prior(organs, scores_of(entries).astype(np.uint8, "C"), grid.affine)


@dataclass(frozen=True, eq=False)
class Pose:
    """`rotation` turns the atlases' axes into the scan's own.

    `scatter` is by how many degrees a typical atlas differs from that; None without two atlases.
    """

    rotation: np.ndarray
    scatter: float | None


@dataclass(frozen=True, eq=False)
class Sight:
    """`image` is prepared, with or without channels."""

    image: Volume
    prior: Prior
    pose: Pose


@dataclass(frozen=True, eq=False)
class Lesson:
    """A scan with organ numbers on its image's grid.

    It abstains on the organs that it lacks, unless they are known to be `absent`. Such an organ
    may lie in the background, or in one of the `hosts`. `is_own_prior` says that there was no other
    atlas, so that the prior is made from these very labels.
    """

    sight: Sight
    labels: np.ndarray
    absent: Sequence[int] = ()
    hosts: Sequence[int] = ()
    is_own_prior: bool = False
