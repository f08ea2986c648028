"""For voxels of a tile, the offset at which an atlas's patch correlates best with the target's.

A tile and its halo lie in flat buffers of one layout, so that a voxel or an offset is one integer.
The lanes of a vector are neighbouring offsets along x. The sum over a patch is three sums along
the axes, each only at the voxels that the next one reads. Sums of products of uint8 values are
exact in float32 up to a patch of 5³, and close enough beyond.
"""

import numpy as np

from atlasfuse.core import lanes
from atlasfuse.core.jit import inlined, kernel

Taps = tuple[int, ...]
"""A patch's offsets along one axis. As a tuple, its length is known when the loops compile."""


@kernel
def spread_along(voxels: np.ndarray, taps: Taps, size: int) -> np.ndarray:
    """The sorted voxels that a sum over `taps` at `voxels` reads."""
    needed = np.zeros(size, np.bool_)
    for voxel in voxels:
        for tap in taps:
            needed[voxel + tap] = True
    return np.flatnonzero(needed)


@inlined
def _sum_taps(values: np.ndarray, taps: Taps, result: np.ndarray) -> None:
    for index in range(-taps[0], len(values) - taps[-1] - lanes.WIDTH, lanes.WIDTH):
        summed = lanes.load(values, index + taps[0])
        for tap in range(1, len(taps)):
            summed += lanes.load(values, index + taps[tap])
        lanes.store(result, index, summed)


@kernel
def patch_statistics(
    values: np.ndarray,
    z_taps: Taps,
    y_taps: Taps,
    x_taps: Taps,
    scratch: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Each patch's mean, and one over its norm about that mean: zero for a constant patch."""
    count = np.float32(len(z_taps) * len(y_taps) * len(x_taps))
    for index in range(len(values)):
        scales[index] = values[index] * values[index]
    for source, sums in ((values, means), (scales, scales)):
        _sum_taps(source, x_taps, scratch[0])
        _sum_taps(scratch[0], y_taps, scratch[1])
        _sum_taps(scratch[1], z_taps, sums)
    for index in range(len(values)):
        # Whole numbers that are not all equal have a squared norm of nearly 1 or more.
        squared = np.float32(scales[index] - np.float64(means[index]) ** 2 / count)
        scales[index] = np.float32(1) / np.sqrt(squared) if squared > 0.5 else np.float32(0)
        means[index] /= count


@kernel
def best_offsets(
    target: np.ndarray,
    target_means: np.ndarray,
    atlas: np.ndarray,
    atlas_means: np.ndarray,
    atlas_scales: np.ndarray,
    voxels: tuple[np.ndarray, np.ndarray, np.ndarray],
    z_taps: Taps,
    y_taps: Taps,
    x_taps: Taps,
    window: np.ndarray,
    penalties: np.ndarray,
    scratch: np.ndarray,
    result: np.ndarray,
) -> None:
    """Search the rows of offsets in `window`; `penalties` break ties and rule out spare lanes.

    `voxels` holds where the sums along x, y and z are needed; the last are the voxels asked for.
    """
    width = lanes.WIDTH
    count = np.float32(len(z_taps) * len(y_taps) * len(x_taps))
    rows, planes = scratch[0], scratch[1]
    best = np.full((len(voxels[2]), 2, width), -np.inf, np.float32)
    for row in range(len(window)):
        offset = np.int64(window[row, 0])
        for voxel in voxels[0]:
            summed = lanes.spread(0)
            for tap in range(len(x_taps)):
                at = voxel + x_taps[0] + tap
                summed += lanes.spread(target[np.uint64(at)]) * lanes.load(atlas, at + offset)
            lanes.store(rows, voxel * width, summed)
        for voxel in voxels[1]:
            summed = lanes.load(rows, (voxel + y_taps[0]) * width)
            for tap in range(1, len(y_taps)):
                summed += lanes.load(rows, (voxel + y_taps[tap]) * width)
            lanes.store(planes, voxel * width, summed)
        offsets, penalty = lanes.load(window, row * width), lanes.load(penalties, row * width)
        for index in range(len(voxels[2])):
            voxel, slot = voxels[2][index], 2 * width * index
            summed = lanes.load(planes, (voxel + z_taps[0]) * width)
            for tap in range(1, len(z_taps)):
                summed += lanes.load(planes, (voxel + z_taps[tap]) * width)
            target_sum = lanes.spread(target_means[np.uint64(voxel)] * count)
            covariance = summed - target_sum * lanes.load(atlas_means, voxel + offset)
            score = covariance * lanes.load(atlas_scales, voxel + offset) - penalty
            leader = lanes.load(best, slot)
            chosen = lanes.if_greater(score, leader, offsets, lanes.load(best, slot + width))
            lanes.store(best, slot, lanes.if_greater(score, leader, score, leader))
            lanes.store(best, slot + width, chosen)
    for index in range(len(voxels[2])):
        score, offset = best[index, 0, 0], np.int64(best[index, 1, 0])
        for lane in range(1, width):
            offset = np.int64(best[index, 1, lane]) if best[index, 0, lane] > score else offset
            score = max(score, best[index, 0, lane])
        result[index] = offset
