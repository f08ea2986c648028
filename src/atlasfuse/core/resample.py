"""Filtering and interpolation of scalar volumes. Values continue unchanged past an edge."""

import numpy as np

from atlasfuse.core.geometry import Grid, Volume, scaling
from atlasfuse.core.jit import inlined, kernel


def interpolate(volume: Volume, grid: Grid) -> np.ndarray:
    """Trilinear values of `volume` on `grid`, as float32."""
    values = np.empty(grid.shape, np.float32)
    to_source = np.linalg.inv(volume.affine) @ grid.affine
    _interpolate(np.ascontiguousarray(volume.data, np.float32), to_source, values)
    return values


def resample(volume: Volume, grid: Grid) -> np.ndarray:
    """Like `interpolate`, but averaging where `grid` is coarser, so that nothing aliases."""
    to_source = np.linalg.inv(volume.affine) @ grid.affine
    steps = np.diag(to_source)[:3]
    if np.allclose(to_source[:3, :3], np.diag(steps), atol=1e-5):
        return _resample_axes(volume.data, steps, to_source[:3, 3], grid.shape)
    steps = np.maximum(grid.spacing.min() / volume.grid.spacing, 1)
    shape = np.ceil(np.array(volume.grid.shape) / steps).astype(int)
    starts = (np.array(volume.grid.shape) - 1 - steps * (shape - 1)) / 2
    reduced = _resample_axes(volume.data, steps, starts, tuple(shape))
    return interpolate(Volume(reduced, volume.affine @ scaling(steps, starts)), grid)


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter over the first three axes, as float32. `sigma` is in voxels."""
    taps = np.arange(-int(2.5 * sigma + 0.5), int(2.5 * sigma + 0.5) + 1)
    weights = np.exp(-0.5 * (taps / sigma) ** 2)
    return filter_axes(values, weights / weights.sum())


def filter_axes(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Correlate each of the first three axes with an odd number of `weights`, as float32."""
    source = np.ascontiguousarray(values, np.float32)
    for axis in range(3):
        result = np.empty_like(source)
        lines = (int(np.prod(source.shape[:axis])), -1)
        stride = int(np.prod(source.shape[axis + 1 :]))
        _correlate(source.reshape(lines), stride, weights.astype(np.float32), result.reshape(lines))
        source = result
    return source


def _resample_axes(
    values: np.ndarray, steps: np.ndarray, starts: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    values = np.ascontiguousarray(values, np.float32)
    # The last axis vectorizes worst, so it comes once the rows have been thinned.
    for axis in (1, 2, 0):
        size = values.shape[axis]
        centres = starts[axis] + steps[axis] * np.arange(shape[axis])
        # A box of the new voxel's width, over the old voxels as boxes.
        reach = (max(abs(steps[axis]), 1) + 1) / 2
        taps = np.ceil(centres - reach)[:, None] + np.arange(int(2 * reach) + 1)
        weights = np.clip(reach - np.abs(taps - centres[:, None]), 0, 1)
        weights /= weights.sum(axis=1, keepdims=True)
        outer = int(np.prod(values.shape[:axis]))
        result = np.zeros((*values.shape[:axis], shape[axis], *values.shape[axis + 1 :]), "f4")
        _weigh_lines(
            values.reshape(outer, size, -1),
            np.clip(taps, 0, size - 1).astype(np.uint32),
            weights.astype(np.float32),
            result.reshape(outer, shape[axis], -1),
        )
        values = result
    return values


@kernel
def _weigh_lines(
    source: np.ndarray, taps: np.ndarray, weights: np.ndarray, result: np.ndarray
) -> None:
    for outer in range(result.shape[0]):
        for position in range(result.shape[1]):
            for tap in range(taps.shape[1]):
                weight, line = weights[position, tap], taps[position, tap]
                if result.shape[2] == 1:
                    result[outer, position, 0] += weight * source[outer, line, 0]
                    continue
                for inner in range(result.shape[2]):
                    result[outer, position, inner] += weight * source[outer, line, inner]


@kernel
def _correlate(source: np.ndarray, stride: int, weights: np.ndarray, result: np.ndarray) -> None:
    """Filter each row of `source`, in which neighbours lie `stride` apart."""
    length = source.shape[1]
    halo = len(weights) // 2 * stride
    padded = np.empty(length + 2 * halo, np.float32)
    for row in range(len(source)):
        line, filtered, middle = source[row], result[row], padded[halo:]
        for index in range(length):
            middle[index] = line[index]
        for start in range(0, halo, stride):
            for index in range(stride):
                padded[start + index] = line[index]
                middle[length + start + index] = line[length - stride + index]
        # In pieces that stay in the first-level cache.
        for start in range(0, length, 2048):
            piece = filtered[start : start + 2048]
            piece[:] = 0
            for tap in range(len(weights)):
                weight, shifted = weights[tap], padded[start + tap * stride :]
                for index in range(len(piece)):
                    piece[index] += weight * shifted[index]


@inlined
def split_position(position: float, size: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The voxels on either side of a position along one axis, and the weight of the second."""
    clamped = min(max(np.float32(position), np.float32(0)), np.float32(size - 1))
    low = int(clamped)
    return np.uint64(low), np.uint64(min(low + 1, size - 1)), clamped - np.float32(low)


@inlined
def trilinear(values: np.ndarray, z: float, y: float, x: float) -> np.float32:
    z0, z1, wz = split_position(z, values.shape[0])
    y0, y1, wy = split_position(y, values.shape[1])
    x0, x1, wx = split_position(x, values.shape[2])
    near = mix(
        mix(values[z0, y0, x0], values[z0, y0, x1], wx),
        mix(values[z0, y1, x0], values[z0, y1, x1], wx),
        wy,
    )
    far = mix(
        mix(values[z1, y0, x0], values[z1, y0, x1], wx),
        mix(values[z1, y1, x0], values[z1, y1, x1], wx),
        wy,
    )
    return mix(near, far, wz)


@inlined
def mix(first: float, second: float, weight: np.float32) -> np.float32:
    return np.float32(first) + weight * (np.float32(second) - np.float32(first))


@kernel
def _interpolate(source: np.ndarray, to_source: np.ndarray, result: np.ndarray) -> None:
    m = to_source
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            start_z = m[0, 0] * z + m[0, 1] * y + m[0, 3]
            start_y = m[1, 0] * z + m[1, 1] * y + m[1, 3]
            start_x = m[2, 0] * z + m[2, 1] * y + m[2, 3]
            for x in range(result.shape[2]):
                result[z, y, x] = trilinear(
                    source, start_z + m[0, 2] * x, start_y + m[1, 2] * x, start_x + m[2, 2] * x
                )
