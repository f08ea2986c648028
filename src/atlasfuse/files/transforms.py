"""A transform as ITK stores it."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from atlasfuse.core.geometry import Grid, reverse_axes, scaling
from atlasfuse.files.store import atomically
from atlasfuse.register.transform import Transform


def to_itk(transform: Transform, covering: Grid) -> sitk.Transform:
    """ITK's field ends at its grid, so ours is continued over all of the target, `covering`."""
    control = transform.field.grid
    reach = np.linalg.solve(control.affine, np.c_[covering.corners(), np.ones(8)].T)[:3]
    start, stop = np.floor(reach.min(axis=1)), np.ceil(reach.max(axis=1)) + 1
    grid = Grid(tuple((stop - start).astype(int)), control.affine @ scaling(1, start))
    field = sitk.GetImageFromArray(transform.field_on(grid)[..., ::-1].astype(float), isVector=True)
    field.SetSpacing(grid.spacing[::-1].tolist())
    field.SetOrigin(grid.affine[2::-1, 3].tolist())
    linear = reverse_axes(transform.linear)
    affine = sitk.AffineTransform(linear[:3, :3].ravel().tolist(), linear[:3, 3].tolist())
    return sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(field)])


def write_transform(path: Path, transform: Transform, covering: Grid) -> None:
    with atomically(path) as partial:
        sitk.WriteTransform(to_itk(transform, covering), str(partial))
