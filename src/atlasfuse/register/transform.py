"""The result of a registration, whichever engine made it, and warping by it."""

from dataclasses import dataclass

import numpy as np

from atlasfuse.core.atlases import NO_DATA
from atlasfuse.core.geometry import Grid, Volume
from atlasfuse.core.jit import inlined, kernel
from atlasfuse.core.resample import interpolate, split_position, trilinear


class RegistrationError(RuntimeError):
    """This pair cannot be aligned. Fusion goes on without the atlas."""


@dataclass(frozen=True, eq=False)
class Transform:
    """Takes the target's world point p to the atlas's world point `linear @ (p + field(p))`.

    `field` holds (z, y, x) displacements in mm on a control grid along the world's axes. It is
    interpolated linearly, and continues unchanged past the grid's edge.
    """

    linear: np.ndarray
    field: Volume

    @staticmethod
    def from_linear(linear: np.ndarray) -> "Transform":
        return Transform(linear, Volume(np.zeros((1, 1, 1, 3), np.float32), np.eye(4)))

    def compact(self) -> "Transform":
        """For storing: half precision is off by under a thousandth of each displacement."""
        return Transform(self.linear, Volume(self.field.data.astype(np.float16), self.field.affine))

    def after(self, update: Volume) -> "Transform":
        """The transform that moves a point by the field `update`, and then applies this one."""
        return Transform(self.linear, chain_fields(update, self.field))

    def field_on(self, grid: Grid) -> np.ndarray:
        components = (Volume(self.field.data[..., axis], self.field.affine) for axis in range(3))
        return np.stack([interpolate(component, grid) for component in components], axis=-1)

    def jacobian_determinants(self, grid: Grid) -> np.ndarray:
        """The change of volume at each voxel, by central differences; ≤ 0 where it folds."""
        field = self.field_on(grid)
        slopes = np.stack(np.gradient(field, *grid.spacing, axis=(0, 1, 2)), axis=-1)
        return np.linalg.det(slopes + np.eye(3, dtype=np.float32)) * np.linalg.det(self.linear)

    def warp_image(self, image: Volume, grid: Grid) -> np.ndarray:
        """A prepared image on the target's `grid`, by linear interpolation."""
        warped = np.empty(grid.shape, np.uint8)
        _warp_image(image.data, *self.sampling(image.grid, grid), warped)
        return warped

    def reaches(self, atlas: Grid, grid: Grid) -> np.ndarray:
        """Which voxels of the target's `grid` land inside the atlas."""
        return (
            self.warp_image(Volume(np.ones(atlas.shape, np.uint8), atlas.affine), grid) != NO_DATA
        )

    def warp_nearest(self, volume: Volume, grid: Grid) -> np.ndarray:
        """uint8 labels or channels on the target's `grid`. They continue past the atlas's edge."""
        source = volume.data.reshape(*volume.grid.shape, -1)
        warped = np.empty((*grid.shape, source.shape[3]), np.uint8)
        _warp_nearest(source, *self.sampling(volume.grid, grid), warped)
        return warped.reshape(*grid.shape, *volume.data.shape[3:])

    def sampling(self, source: Grid, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The field in source voxels, and the affines from `grid` to the field and the source."""
        to_source = np.linalg.inv(source.affine) @ self.linear
        field = self.field.data.astype(np.float32) @ to_source[:3, :3].T.astype(np.float32)
        return field, np.linalg.inv(self.field.affine) @ grid.affine, to_source @ grid.affine


def chain_fields(first: Volume, second: Volume) -> Volume:
    """The displacements, on the grid of `first`, of following `first` and then `second`."""
    chained = first.data.astype(np.float32)
    components = np.ascontiguousarray(np.moveaxis(second.data, -1, 0), np.float32)
    to_second = np.linalg.inv(second.affine) @ first.affine
    _chain(chained, 1 / first.grid.spacing, components, to_second)
    return Volume(chained, first.affine)


@kernel
def _chain(
    field: np.ndarray, per_mm: np.ndarray, second: np.ndarray, to_second: np.ndarray
) -> None:
    for z, y, x in np.ndindex(field.shape[:3]):
        at_z = to_second[0, 0] * (z + field[z, y, x, 0] * per_mm[0]) + to_second[0, 3]
        at_y = to_second[1, 1] * (y + field[z, y, x, 1] * per_mm[1]) + to_second[1, 3]
        at_x = to_second[2, 2] * (x + field[z, y, x, 2] * per_mm[2]) + to_second[2, 3]
        for axis in range(3):
            field[z, y, x, axis] += trilinear(second[axis], at_z, at_y, at_x)


@inlined
def field_row(field: np.ndarray, z: float, y: float, row: np.ndarray) -> None:
    """Interpolate a field across z and y, into the flat `row` of its x and components."""
    z0, z1, wz = split_position(z, field.shape[0])
    y0, y1, wy = split_position(y, field.shape[1])
    rows = field.reshape(field.shape[0], field.shape[1], -1)
    for index in range(len(row)):
        near = rows[z0, y0, index] + wy * (rows[z0, y1, index] - rows[z0, y0, index])
        far = rows[z1, y0, index] + wy * (rows[z1, y1, index] - rows[z1, y0, index])
        row[index] = near + wz * (far - near)


@kernel
def row_positions(
    field: np.ndarray,
    to_field: np.ndarray,
    to_source: np.ndarray,
    z: int,
    y: int,
    row: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Where one row of the target lies in the source: `positions` is (3, x); `row` is scratch."""
    field_row(field, to_field[0, 0] * z + to_field[0, 3], to_field[1, 1] * y + to_field[1, 3], row)
    step, first = np.float32(to_field[2, 2]), np.float32(to_field[2, 3])
    for x in range(positions.shape[1]):
        x0, x1, wx = split_position(first + step * np.float32(x), field.shape[2])
        for axis in range(3):
            low = row[np.uint64(3 * np.int64(x0) + axis)]
            positions[axis, x] = low + wx * (row[np.uint64(3 * np.int64(x1) + axis)] - low)
    for axis in range(3):
        start = np.float32(to_source[axis, 0] * z + to_source[axis, 1] * y + to_source[axis, 3])
        slope = np.float32(to_source[axis, 2])
        for x in range(positions.shape[1]):
            positions[axis, x] += start + slope * np.float32(x)


@inlined
def is_inside(shape: tuple[int, ...], z: float, y: float, x: float) -> bool:
    return -0.5 <= z < shape[0] - 0.5 and -0.5 <= y < shape[1] - 0.5 and -0.5 <= x < shape[2] - 0.5


@inlined
def nearest(position: float, size: int) -> np.uint64:
    return np.uint64(min(max(int(position + np.float32(0.5)), 0), size - 1))


@kernel
def _warp_image(
    source: np.ndarray,
    field: np.ndarray,
    to_field: np.ndarray,
    to_source: np.ndarray,
    result: np.ndarray,
) -> None:
    row = np.empty(3 * field.shape[2], np.float32)
    positions = np.empty((3, result.shape[2]), np.float32)
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            row_positions(field, to_field, to_source, z, y, row, positions)
            for x in range(result.shape[2]):
                at_z, at_y, at_x = positions[0, x], positions[1, x], positions[2, x]
                value = np.uint8(trilinear(source, at_z, at_y, at_x) + np.float32(0.5))
                result[z, y, x] = value if is_inside(source.shape, at_z, at_y, at_x) else NO_DATA


@kernel
def _warp_nearest(
    source: np.ndarray,
    field: np.ndarray,
    to_field: np.ndarray,
    to_source: np.ndarray,
    result: np.ndarray,
) -> None:
    row = np.empty(3 * field.shape[2], np.float32)
    positions = np.empty((3, result.shape[2]), np.float32)
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            row_positions(field, to_field, to_source, z, y, row, positions)
            for x in range(result.shape[2]):
                at_z = nearest(positions[0, x], source.shape[0])
                at_y = nearest(positions[1, x], source.shape[1])
                at_x = nearest(positions[2, x], source.shape[2])
                if source.shape[3] == 1:
                    result[z, y, x, 0] = source[at_z, at_y, at_x, 0]
                    continue
                for channel in range(source.shape[3]):
                    result[z, y, x, channel] = source[at_z, at_y, at_x, channel]
