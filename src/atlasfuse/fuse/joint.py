"""Joint label fusion (Wang et al. 2012), as ANTs computes it, where the atlases disagree."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from atlasfuse.core import lanes
from atlasfuse.core.atlases import WarpedAtlases
from atlasfuse.core.geometry import Box, bounding_box, box_shape, grow, overlap, relative_to
from atlasfuse.core.jit import kernel
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.core.resample import filter_axes
from atlasfuse.core.threads import map_in_threads
from atlasfuse.fuse.joint_weights import cast_votes, joint_weights
from atlasfuse.fuse.patch_search import match_patches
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
    window, penalties = window[:, 0].astype(np.int64), np.minimum(penalties, 1e30)
    # A patch as runs along x that each fit in the lanes.
    run_starts = taps[2][:: lanes.WIDTH]
    runs = np.array([sum(corner) for corner in product(*taps[:2], run_starts)])
    run_lengths = np.resize([min(patch_radius + 1 - x, lanes.WIDTH) for x in run_starts], len(runs))

    def fuse_tile(tile: Box) -> tuple[Box, np.ndarray, np.ndarray]:
        corner = np.array([side.start for side in tile]) - halo
        voxels = (np.argwhere(disputed[tile]) + halo) @ strides
        images = _cut(atlases.images, corner, layout)
        labels = _cut(atlases.labels, corner, layout)
        target = _cut(atlases.target[None], corner, layout)[0]
        matches, means, scales = match_patches(
            target, images, voxels, layout, *taps, window, penalties
        )
        weights = joint_weights(
            target, images, voxels, matches, means, scales, runs, run_lengths, beta, alpha
        )
        organs, votes = cast_votes(
            labels, atlases.knows, voxels, matches, weights, runs, run_lengths, halo, strides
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
    """The first offset of each row of lanes, and penalties that give ties to the nearest."""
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
