"""Joint label fusion (Wang et al. 2012), as ANTs computes it, where the atlases disagree."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from atlasfuse.core import lanes
from atlasfuse.core.atlases import NO_DATA, WarpedAtlases
from atlasfuse.core.geometry import Box, bounding_box, box_shape, grow, overlap, relative_to
from atlasfuse.core.jit import inlined, kernel
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.core.resample import filter_axes
from atlasfuse.core.threads import map_in_threads
from atlasfuse.fuse.patch_search import Taps, best_offsets, patch_statistics, spread_along
from atlasfuse.fuse.votes import majority_vote

_TILE = 20


def joint_label_fusion(
    atlases: WarpedAtlases,
    patch_radius: int = 2,
    search_radius: int = 3,
    beta: float = 2.0,
    alpha: float = 0.1,
) -> Posterior:
    """Weigh the atlases at each voxel so that those which err alike count as one."""
    unanimous = majority_vote(atlases)
    disputed = disputed_voxels(unanimous)
    # A single slice has no extent along z.
    is_deep = np.array([atlases.grid.shape[0] > 1, True, True])
    patch, search = patch_radius * is_deep, search_radius * is_deep
    halo = patch + search
    layout = tuple(np.where(is_deep, _TILE, 1) + 2 * halo)
    strides = np.array([layout[1] * layout[2], layout[2], 1])
    taps = [
        tuple(range(-radius * stride, radius * stride + 1, stride))
        for radius, stride in zip(patch.tolist(), strides.tolist(), strict=True)
    ]
    window, penalties = _search_window(search, strides)

    def fuse_tile(tile: Box) -> tuple[Box, np.ndarray, np.ndarray]:
        corner = np.array([side.start for side in tile]) - halo
        voxels = (np.argwhere(disputed[tile]) + halo) @ strides
        images = _cut(atlases.images, corner, layout)
        labels = _cut(atlases.labels, corner, layout)
        target = _cut(atlases.target[None], corner, layout)[0]
        organs, votes = _fuse_tile(
            target, images, labels, atlases.knows, voxels, *taps, window, penalties, beta, alpha
        )
        reached = tuple(map(slice, corner, corner + layout))
        return reached, organs, votes[:, : np.prod(layout)].reshape(-1, *layout)

    boxes = {
        organ: grow(shares.box, int(halo.max()), disputed.shape)
        for organ, shares in unanimous.organs.items()
    }
    sums = {organ: np.zeros(box_shape(box), np.float32) for organ, box in boxes.items()}
    for reached, organs, votes in map_in_threads(fuse_tile, _tiles(disputed)):
        for organ, organ_votes in zip(organs.tolist(), votes, strict=True):
            shared = overlap(reached, boxes[organ])
            sums[organ][relative_to(shared, boxes[organ])] += organ_votes[
                relative_to(shared, reached)
            ]
    width = 2 * patch_radius + 1
    around = np.pad(disputed, [(radius, radius) for radius in patch])
    inner = tuple(
        slice(radius, radius + size) for radius, size in zip(patch, disputed.shape, strict=True)
    )
    voters = filter_axes(around, np.ones(width))[inner] / (1 if is_deep[0] else width)
    fused = {}
    for organ, box in boxes.items():
        shares = unanimous.organs[organ].within(box)
        np.divide(sums[organ], voters[box], out=shares, where=disputed[box])
        fused[organ] = OrganMap(box, np.minimum(shares, 1)).trimmed()
    return Posterior(atlases.grid, fused, joint=True)


def disputed_voxels(vote_shares: Posterior) -> np.ndarray:
    """Where some atlases vote for an organ and others against it."""
    disputed = np.zeros(vote_shares.grid.shape, bool)
    for shares in vote_shares.organs.values():
        disputed[shares.box] |= (shares.values > 0) & (shares.values < 1)
    return disputed


def _tiles(disputed: np.ndarray) -> Iterator[Box]:
    box = bounding_box(disputed) or (slice(0, 0),) * 3
    for corner in product(*(range(side.start, side.stop, _TILE) for side in box)):
        tile = tuple(slice(start, start + _TILE) for start in corner)
        if disputed[tile].any():
            yield tile


def _search_window(radii: np.ndarray, strides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets in rows of lanes, and a penalty that gives ties to the nearest."""
    row_length = -(-(2 * radii[2] + 1) // lanes.WIDTH) * lanes.WIDTH
    steps = np.indices((*(2 * radii[:2] + 1), row_length)).reshape(3, -1).T - radii
    penalties = np.where(steps[:, 2] > radii[2], np.inf, 1e-5 * (steps**2).sum(axis=1))
    offsets = (steps @ strides).reshape(-1, lanes.WIDTH)
    return offsets.astype(np.float32), penalties.astype(np.float32)


@kernel
def _cut(stack: np.ndarray, corner: np.ndarray, layout: tuple[int, ...]) -> np.ndarray:
    """One flat buffer per volume, repeating its edge, with room for lanes that overshoot."""
    buffers = np.zeros((len(stack), layout[0] * layout[1] * layout[2] + 4 * lanes.WIDTH), np.uint8)
    columns = np.clip(np.arange(layout[2]) + corner[2], 0, stack.shape[3] - 1).astype(np.uint32)
    for volume in range(len(stack)):
        for z in range(layout[0]):
            plane = min(max(z + corner[0], 0), stack.shape[1] - 1)
            for y in range(layout[1]):
                row = min(max(y + corner[1], 0), stack.shape[2] - 1)
                start = (z * layout[1] + y) * layout[2]
                for x in range(layout[2]):
                    buffers[volume, np.uint64(start + x)] = stack[volume, plane, row, columns[x]]
    return buffers


@kernel
def _fuse_tile(
    target_bytes: np.ndarray,
    images: np.ndarray,
    labels: np.ndarray,
    knows: np.ndarray,
    voxels: np.ndarray,
    z_taps: Taps,
    y_taps: Taps,
    x_taps: Taps,
    window: np.ndarray,
    penalties: np.ndarray,
    beta: float,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The organs in a tile, and the votes that its disputed `voxels` cast over their patches."""
    count, size = images.shape
    target = target_bytes.astype(np.float32)
    means = np.zeros((count + 1, size), np.float32)
    scales = np.zeros_like(means)
    small, large = np.zeros((2, size), np.float32), np.empty((2, size * lanes.WIDTH), np.float32)
    patch_statistics(target, z_taps, y_taps, x_taps, small, means[count], scales[count])
    plane_voxels = spread_along(voxels, z_taps, size)
    needed = (spread_along(plane_voxels, y_taps, size), plane_voxels, voxels)
    offsets = np.empty((count, len(voxels)), np.int64)
    for atlas in range(count):
        image = images[atlas].astype(np.float32)
        patch_statistics(image, z_taps, y_taps, x_taps, small, means[atlas], scales[atlas])
        best_offsets(
            target, means[count], image, means[atlas], scales[atlas], needed,
            z_taps, y_taps, x_taps, window, penalties, large, offsets[atlas],
        )  # fmt: skip

    # A patch is a list of runs of lanes, with a mask for the lanes past the end of its rows.
    runs = np.array(
        [z + y + x for z in z_taps for y in y_taps for x in range(x_taps[0], x_taps[-1] + 1, 8)]
    )
    in_patch = np.empty((len(runs), lanes.WIDTH), np.float32)
    runs_per_row = len(runs) // (len(z_taps) * len(y_taps))
    for run in range(len(runs)):
        in_patch[run] = np.arange(lanes.WIDTH) + run % runs_per_row * lanes.WIDTH < len(x_taps)

    present = np.zeros(256, np.bool_)
    for label in labels.reshape(-1):
        present[label] = True
    organs = np.flatnonzero(present[1:]) + 1
    votes = np.zeros((len(organs), size), np.float32)
    errors = np.zeros((count + 3, len(runs), lanes.WIDTH), np.float32)
    system = np.empty((count, count + 4), np.float32)
    weights, shares = np.empty(count, np.float32), np.empty(count, np.float32)
    voters, starts = np.empty(count, np.int64), np.empty(count, np.int64)
    for index, voxel in enumerate(voxels):
        found = 0
        for atlas in range(count):
            if images[atlas, voxel] == NO_DATA:
                continue
            at = voxel + offsets[atlas, index]
            voters[found], starts[found] = atlas, atlas * size + at
            our_mean, their_mean = lanes.spread(means[count, voxel]), lanes.spread(means[atlas, at])
            ours, theirs = lanes.spread(scales[count, voxel]), lanes.spread(scales[atlas, at])
            for run in range(len(runs)):
                error = (lanes.load(target, voxel + runs[run]) - our_mean) * ours
                error = (
                    error - (lanes.load(images, starts[found] + runs[run]) - their_mean) * theirs
                )
                error = lanes.magnitude(error) * lanes.load(in_patch, run * lanes.WIDTH)
                lanes.store(errors, (found * len(runs) + run) * lanes.WIDTH, error)
            found += 1
        _pairwise_errors(errors, found, beta, alpha, system)
        _solve_for_weights(system, found, weights)
        for slot, organ in enumerate(organs):
            voting = _shares_among(knows, organ, voters, weights, found, shares)
            _vote(labels, organ, starts, shares, voting, runs, in_patch, votes, slot * size + voxel)
    return organs, votes


@inlined
def _pairwise_errors(
    errors: np.ndarray, count: int, beta: float, alpha: float, system: np.ndarray
) -> None:
    """The lower triangle of M + αI. Patches have unit norm, which stands for the 1 / (P − 1)."""
    length = errors.shape[1] * lanes.WIDTH
    for row in range(count):
        # Four columns at once share the loads of the row.
        for column in range(0, row + 1, 4):
            first = second = third = fourth = lanes.spread(0)
            for index in range(0, length, lanes.WIDTH):
                ours, theirs = lanes.load(errors, row * length + index), column * length + index
                first += ours * lanes.load(errors, theirs)
                second += ours * lanes.load(errors, theirs + length)
                third += ours * lanes.load(errors, theirs + 2 * length)
                fourth += ours * lanes.load(errors, theirs + 3 * length)
            system[row, column], system[row, column + 1] = lanes.total(first), lanes.total(second)
            system[row, column + 2] = lanes.total(third)
            system[row, column + 3] = lanes.total(fourth)
        for column in range(row + 1):
            value = system[row, column]
            system[row, column] = value * value if beta == 2 else value ** np.float32(beta)
        system[row, row] += alpha


@inlined
def _solve_for_weights(system: np.ndarray, count: int, weights: np.ndarray) -> None:
    """Solve for a vector of ones by Cholesky, in place, and clip the result at zero."""
    for row in range(count):
        remainder = np.float32(1)
        for column in range(row + 1):
            value = system[row, column]
            for inner in range(column):
                value -= system[row, inner] * system[column, inner]
            if column < row:
                system[row, column] = value * system[column, column]
                remainder -= system[row, column] * weights[column]
            else:
                # The diagonal is kept as its reciprocal.
                system[row, row] = np.float32(1) / np.sqrt(max(value, np.float32(1e-6)))
        weights[row] = remainder * system[row, row]
    for row in range(count - 1, -1, -1):
        weights[row] *= system[row, row]
        for column in range(row):
            weights[column] -= system[row, column] * weights[row]
    for row in range(count):
        weights[row] = max(weights[row], np.float32(0))


@inlined
def _shares_among(
    knows: np.ndarray,
    organ: int,
    voters: np.ndarray,
    weights: np.ndarray,
    count: int,
    shares: np.ndarray,
) -> int:
    """Normalize the weights over the voters that have the organ; equal, if theirs are all zero."""
    summed = np.float32(0)
    for voter in range(count):
        shares[voter] = (weights[voter] + np.float32(1e-12)) * knows[voters[voter], organ]
        summed += shares[voter]
    for voter in range(count):
        shares[voter] /= summed
    return count if summed > 0 else 0


@inlined
def _vote(
    labels: np.ndarray,
    organ: int,
    starts: np.ndarray,
    shares: np.ndarray,
    count: int,
    runs: np.ndarray,
    in_patch: np.ndarray,
    votes: np.ndarray,
    centre: int,
) -> None:
    number, half, zero = lanes.spread(organ), lanes.spread(0.5), lanes.spread(0)
    for run in range(len(runs)):
        summed = zero
        for voter in range(count):
            distance = lanes.magnitude(lanes.load(labels, starts[voter] + runs[run]) - number)
            summed += lanes.if_greater(half, distance, lanes.spread(shares[voter]), zero)
        summed = summed * lanes.load(in_patch, run * lanes.WIDTH)
        lanes.store(votes, centre + runs[run], lanes.load(votes, centre + runs[run]) + summed)
