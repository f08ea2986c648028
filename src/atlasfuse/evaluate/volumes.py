"""What can be measured of a segmentation without manual labels."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Volume


def measure_organs(numbers: Volume, scan: Volume, names: Sequence[str]) -> list[dict[str, Any]]:
    """A row per organ, from uint8 organ numbers on the scan's grid. The mean skips NaN voxels."""
    voxel_ml = abs(float(np.linalg.det(numbers.affine[:3, :3]))) / 1000
    boxes = label_boxes(numbers.data)
    rows = []
    for number, name in enumerate(names, start=1):
        box = boxes.get(number, (slice(0, 0),))
        values = scan.data[box][numbers.data[box] == number]
        known = values[np.isfinite(values)]
        mean = float(known.mean(dtype=np.float64)) if known.size else nan
        rows.append({"organ": name, "volume_ml": values.size * voxel_ml, "mean_intensity": mean})
    return rows
