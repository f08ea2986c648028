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
def match_patches(
    target_bytes: np.ndarray,
    images: np.ndarray,
    voxels: np.ndarray,
    layout: tuple[int, ...],
    z_taps: Taps,
    y_taps: Taps,
    x_taps: Taps,
    window: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each atlas and voxel: the best patch's centre, its mean and one over its norm.

    The last row is for the target's own patches.
    """
    count, size = images.shape
    plane = layout[1] * layout[2]
    matches = np.zeros((count + 1, len(voxels)), np.int64)
    means, scales = np.empty(matches.shape, np.float32), np.empty(matches.shape, np.float32)
    target, scratch = target_bytes.astype(np.float32), np.zeros((2, size), np.float32)
    our_means, all_means, all_scales = np.zeros_like(target), target.copy(), target.copy()
    positions, starts = plan_sums(voxels, z_taps, y_taps, plane, layout[0])
    for atlas in range(count, -1, -1):
        image = images[atlas].astype(np.float32) if atlas < count else target
        patch_statistics(image, z_taps, y_taps, x_taps, scratch, all_means, all_scales)
        if atlas == count:
            our_means = all_means.copy()
        else:
            best_offsets(
                target, our_means, image, all_means, all_scales, positions, starts, plane,
                z_taps, y_taps, x_taps, window, penalties, matches[atlas],
            )  # fmt: skip
        for index in range(len(voxels)):
            matches[atlas, index] += voxels[index]
            centre = np.uint64(matches[atlas, index])
            means[atlas, index], scales[atlas, index] = all_means[centre], all_scales[centre]
    return matches, means, scales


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
        summed = np.float64(means[index])
        squared = np.float32(scales[index] - summed * summed / count)
        scales[index] = np.float32(squared > 0.5) / np.sqrt(max(squared, np.float32(0.5)))
        means[index] /= count


@kernel
def plan_sums(
    voxels: np.ndarray, z_taps: Taps, y_taps: Taps, plane: int, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where the sums along x, y and z are needed, the last being the sorted `voxels` themselves.

    Returns one list of positions within a plane, and `starts[axis, z]` into that list.
    """
    along_y = spread_along(voxels, z_taps, plane * depth)
    along_x = spread_along(along_y, y_taps, plane * depth)
    starts, first = np.empty((3, depth + 1), np.int64), 0
    for axis, needed in enumerate((along_x, along_y, voxels)):
        starts[axis] = first + np.searchsorted(needed, plane * np.arange(depth + 1))
        first += len(needed)
    return (np.concatenate((along_x, along_y, voxels)) % plane).astype(np.uint32), starts


@kernel
def best_offsets(
    target: np.ndarray,
    target_means: np.ndarray,
    atlas: np.ndarray,
    atlas_means: np.ndarray,
    atlas_scales: np.ndarray,
    positions: np.ndarray,
    starts: np.ndarray,
    plane: int,
    z_taps: Taps,
    y_taps: Taps,
    x_taps: Taps,
    window: np.ndarray,
    penalties: np.ndarray,
    result: np.ndarray,
) -> None:
    """Search the rows of offsets that start at `window`, for the voxels of `plan_sums`.

    `penalties`, one per offset, break ties and rule out spare lanes.
    """
    width, ring, depth = lanes.WIDTH, len(z_taps), starts.shape[1] - 1
    count = np.float32(len(z_taps) * len(y_taps) * len(x_taps))
    row_step = y_taps[1] - y_taps[0]
    along_x = np.empty(plane * width, np.float32)
    along_y = np.empty(ring * plane * width, np.float32)
    best = np.full(len(result) * width, -1e38, np.float32)
    tag_mask = 2 ** int(np.ceil(np.log2(len(window)))) - 1
    for row in range(len(window)):
        offset, penalty = window[row], lanes.load(penalties, row * width)
        # Plane by plane, so that the sums stay in the cache.
        for z in range(depth):
            first = z * plane + x_taps[0]
            for index in range(starts[0, z], starts[0, z + 1]):
                at = np.int64(positions[np.uint64(index)])
                summed = lanes.spread(0)
                for tap in range(len(x_taps)):
                    ours = lanes.spread(target[np.uint64(first + at + tap)])
                    summed += ours * lanes.load(atlas, first + offset + at + tap)
                lanes.store(along_x, at * width, summed)
            slot = z % ring * plane
            for index in range(starts[1, z], starts[1, z + 1]):
                at = np.int64(positions[np.uint64(index)])
                summed = lanes.load(along_x, (at + y_taps[0]) * width)
                for tap in range(1, len(y_taps)):
                    summed += lanes.load(along_x, (at + y_taps[0] + tap * row_step) * width)
                lanes.store(along_y, (slot + at) * width, summed)
            done = max(z - ring // 2, 0)
            first, base = done * plane, starts[2, 0]
            for index in range(starts[2, done], starts[2, done + 1]):
                at = np.int64(positions[np.uint64(index)])
                summed = lanes.load(along_y, at * width)
                for tap in range(1, ring):
                    summed += lanes.load(along_y, (tap * plane + at) * width)
                ours = lanes.spread(target_means[np.uint64(first + at)] * count)
                covariance = summed - ours * lanes.load(atlas_means, first + offset + at)
                score = covariance * lanes.load(atlas_scales, first + offset + at) - penalty
                score = lanes.tagged(score, tag_mask, row)
                leader = lanes.load(best, (index - base) * width)
                lanes.store(best, (index - base) * width, lanes.greatest(score, leader))
    tags = best.view(np.int32)
    for index in range(len(result)):
        start = np.uint64(index * width)
        winner, score = 0, best[start]
        for lane in range(1, width):
            rival = best[start + np.uint64(lane)]
            winner, score = lane if rival > score else winner, max(score, rival)
        result[index] = window[tags[start + np.uint64(winner)] & tag_mask] + winner
