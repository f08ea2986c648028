"""Scans and label maps, in and out."""

from pathlib import Path

import nibabel
import numpy as np

from atlasfuse.core.geometry import Volume, reverse_axes


def _load(path: Path) -> Volume:
    image = nibabel.as_closest_canonical(nibabel.load(path))
    image = image.as_reoriented([[0, -1], [1, -1], [2, 1]])
    affine = reverse_axes(np.diag([-1.0, -1, 1, 1]) @ image.affine)
    return Volume(np.ascontiguousarray(np.asanyarray(image.dataobj).T, np.float32), affine)


def read_scan(path: Path) -> Volume:
    return _load(path)


def read_labels(path: Path, scan_path: Path) -> Volume:
    scan = nibabel.load(scan_path)
    image = nibabel.Nifti1Image(np.asanyarray(nibabel.load(path).dataobj), scan.affine)
    image = nibabel.as_closest_canonical(image).as_reoriented([[0, -1], [1, -1], [2, 1]])
    affine = reverse_axes(np.diag([-1.0, -1, 1, 1]) @ image.affine)
    return Volume(np.ascontiguousarray(np.asanyarray(image.dataobj).T, np.uint16), affine)
