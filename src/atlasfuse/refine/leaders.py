"""The few organs that score highest at each voxel, in a size that is the same for any count."""

import numpy as np

from atlasfuse.core.geometry import Box
from atlasfuse.kernels.jit import kernel

HIGHEST_SCORE = 0xFFFF


class Leaders:
    """`entries` is (count, z, y, x), from the best. An entry is 0 where no further organ scores."""

    def __init__(self, count: int, shape: tuple[int, ...]) -> None:
        self.entries = np.zeros((count, *shape), np.uint32)

    def enter(self, organ: int, box: Box, scores: np.ndarray) -> None:
        """Fractions of a score are dropped."""
        corner = np.array([side.start for side in box])
        _insert(self.entries, corner, scores.astype(np.uint16), organ)


def organs_of(entries: np.ndarray) -> np.ndarray:
    return entries & 0xFFFF


def scores_of(entries: np.ndarray) -> np.ndarray:
    return entries >> 16


def without(organ: int, entries: np.ndarray) -> np.ndarray:
    """The leaders among the other organs, which are one fewer."""
    has_passed = np.logical_or.accumulate(organs_of(entries[:-1]) == organ)
    return np.where(has_passed, entries[1:], entries[:-1])


@kernel
def _insert(entries: np.ndarray, corner: np.ndarray, scores: np.ndarray, organ: int) -> None:
    carried = np.empty(scores.shape[2], np.uint32)
    for z in range(scores.shape[0]):
        for y in range(scores.shape[1]):
            for x in range(len(carried)):
                score = np.uint32(scores[z, y, x])
                carried[x] = score << 16 | organ if score else 0
            for rank in range(len(entries)):
                row = entries[rank, corner[0] + z, corner[1] + y, corner[2] :]
                for x in range(len(carried)):
                    row[x], carried[x] = max(row[x], carried[x]), min(row[x], carried[x])
