"""Atlases on a target's grid: what selection and fusion work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlasfuse.core.geometry import Box, Grid

NO_DATA = 0
"""In a prepared image, which is uint8: outside the scan. Intensities run from 1 to 255."""


@dataclass(frozen=True, eq=False)
class WarpedAtlases:
    """A prepared target, (z, y, x), and the images and labels of n atlases, (n, z, y, x).

    All are uint8; labels are organ numbers. `knows[atlas, organ]` is False where an atlas lacks an
    organ and so abstains on it (column 0, the background, is always True). An atlas also abstains
    wherever its image is `NO_DATA`.
    """

    grid: Grid
    target: np.ndarray
    images: np.ndarray
    labels: np.ndarray
    knows: np.ndarray
    names: tuple[str, ...]

    def one_organ(self, organ: int, box: Box, atlases: Sequence[int]) -> "WarpedAtlases":
        """The two-label problem of `organ`, as number 1, against everything else."""
        part: Any = (list(atlases), *box)
        return WarpedAtlases(
            self.grid.crop(box),
            np.ascontiguousarray(self.target[box]),
            np.ascontiguousarray(self.images[part]),
            np.ascontiguousarray(self.labels[part] == organ).view(np.uint8),
            self.knows[list(atlases)][:, [0, organ]],
            tuple(self.names[atlas] for atlas in atlases),
        )

    def knowing(self, organ: int) -> list[int]:
        return np.flatnonzero(self.knows[:, organ]).tolist()
