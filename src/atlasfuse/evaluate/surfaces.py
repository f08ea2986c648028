"""Surface voxels, and the exact distances between two sets of them."""

import numpy as np

from atlasfuse.core.jit import inlined, kernel


def surface_voxels(mask: np.ndarray, axes: list[int]) -> np.ndarray:
    """(n, 3) indices, in C order, of the voxels that lack a face neighbour along one of `axes`."""
    inner = mask.copy()
    for axis in axes:
        planes, inner_planes = np.moveaxis(mask, axis, 0), np.moveaxis(inner, axis, 0)
        inner_planes[1:] &= planes[:-1]
        inner_planes[:-1] &= planes[1:]
        inner_planes[0] = inner_planes[-1] = False
    return np.column_stack(np.unravel_index(np.flatnonzero(mask ^ inner), mask.shape))


def nearest_distances(queries: np.ndarray, targets: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """For each query, the distance in mm to the nearest target.

    Both are (n, 3) voxel indices; `targets` is in C order and not empty. This is a separable
    distance transform that visits only the rows that hold targets and is read only at the queries.
    """
    order = np.lexsort((queries[:, 1].astype(np.uint16), queries[:, 2].astype(np.uint16)))
    sorted_queries = queries[order]
    row_starts = _run_starts(targets[:, 0] << 32 | targets[:, 1])
    squared = np.full(len(queries), np.inf)
    _sweep_planes(
        np.ascontiguousarray((sorted_queries * spacing).T),
        _run_starts(sorted_queries[:, 2]),
        np.ascontiguousarray((targets * spacing).T),
        row_starts,
        _run_starts(targets[row_starts[:-1], 0]),
        squared,
    )
    distances = np.empty(len(queries))
    distances[order] = np.sqrt(squared)
    return distances


def _run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys starts, and then where the last one ends."""
    return np.flatnonzero(np.diff(keys, prepend=-1, append=-1))


@kernel
def _sweep_planes(
    queries: np.ndarray,
    plane_starts: np.ndarray,
    targets: np.ndarray,
    row_starts: np.ndarray,
    slice_starts: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Go through the queries' planes of constant x. Points are (3, n), in mm.

    In such a plane, the squared distance to a row of targets is a parabola in y. The lower
    envelope of a slice's parabolas gives the distance to that slice.
    """
    nearest = row_starts[:-1].copy()
    envelope = np.empty((3, len(row_starts)))
    vertices, heights, starts = envelope[0], envelope[1], envelope[2]
    for plane in range(len(plane_starts) - 1):
        first, last = plane_starts[plane], plane_starts[plane + 1]
        x, query_z, query_y = queries[2, first], queries[0, first:last], queries[1, first:last]
        best = squared[first:last]
        for slice_ in range(len(slice_starts) - 1):
            count = 0
            for row in range(slice_starts[slice_], slice_starts[slice_ + 1]):
                # x only grows, so each row's nearest target only moves forward.
                at = nearest[row]
                while at + 1 < row_starts[row + 1] and targets[2, at + 1] - x < x - targets[2, at]:
                    at += 1
                nearest[row] = at
                height = (targets[2, at] - x) ** 2
                count = _add_parabola(vertices, heights, starts, count, targets[1, at], height)
            starts[count] = np.inf
            z, lowest = targets[0, row_starts[slice_starts[slice_]]], 0
            for query in range(len(best)):
                y = query_y[query]
                while starts[lowest + 1] < y:
                    lowest += 1
                in_slice = heights[lowest] + (y - vertices[lowest]) ** 2
                best[query] = min(best[query], in_slice + (query_z[query] - z) ** 2)


@inlined
def _add_parabola(
    vertices: np.ndarray,
    heights: np.ndarray,
    starts: np.ndarray,
    count: int,
    vertex: float,
    height: float,
) -> int:
    """Add one to the right of an envelope of `count`, drop those it hides, return the new count."""
    start = -np.inf
    while count:
        before = vertices[count - 1]
        start = 0.5 * ((height - heights[count - 1]) / (vertex - before) + vertex + before)
        if start > starts[count - 1]:
            break
        count -= 1
    vertices[count], heights[count], starts[count] = vertex, height, start
    return count + 1
