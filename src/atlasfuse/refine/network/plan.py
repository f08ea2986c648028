"""The network's shape, grid and training length, as they follow from a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from atlasfuse.core.geometry import Grid, bounding_box, box_shape, grid_along
from atlasfuse.prepare.grid import THICK
from atlasfuse.refine.network.scans import Lesson, Sight

PATCHES_PER_SHARD = 4

_WIDTHS = (16, 32, 64, 96, 128)
_MOST_CANDIDATES = 32
# The training's distortions cover a turn of this many degrees.
_TOLERATED_DEGREES = 20
# The pixels that `standard` trains on, against the voxels on all the scans' organ boundaries.
_BOUNDARY_VOXELS = (1e3, 1e4, 4e4, 1e5, 1e6)
_PIXELS = (1e6, 5e6, 30e6, 110e6, 300e6)
_FEWEST_STEPS, _STEPS_BEFORE_LARGER_BATCHES = 20, 4000


@dataclass(frozen=True, eq=False)
class NetworkPlan:
    """Lengths are in mm.

    The columns of `axes` are the directions across the slices, down their columns and along their
    rows. With `views` of 3, each of them takes its turn as the first. The network sees the slices
    at `offsets` from the one that it labels. It `spins` if the scans lie at any angle within their
    slices. In a symmetric anatomy, `twins` has each class's mirror image.

    A patch has `side`² pixels, and tells `candidates` classes apart, the background among them.
    """

    organ_count: int
    channels: int
    axes: np.ndarray
    views: int
    pixel: float
    offsets: tuple[float, ...]
    spins: bool
    twins: tuple[int, ...]
    widths: tuple[int, ...]
    side: int
    candidates: int
    shards: int
    steps: int

    @property
    def turns(self) -> int:
        """The quarter turns in which a slice is looked at."""
        return 4 if self.spins else 1

    @property
    def passes(self) -> int:
        """How often the network looks at each voxel."""
        return self.views * self.turns


@dataclass(frozen=True, eq=False)
class Network:
    plan: NetworkPlan
    weights: dict[str, np.ndarray]


def plan_network(
    lessons: Sequence[Lesson],
    others: Sequence[Sight],
    organ_count: int,
    effort: float,
    twins: Sequence[int] = (),
) -> NetworkPlan:
    """`others` are the unlabelled scans, and `effort` is 1 for `standard`."""
    sights = [*(lesson.sight for lesson in lessons), *others]
    grids = [lesson.sight.image.grid for lesson in lessons]
    finest, _, coarsest = np.median([np.sort(grid.spacing) for grid in grids], axis=0)
    is_flat = all(min(grid.shape) == 1 for grid in grids)
    views = 1 if is_flat or coarsest >= THICK * finest else 3
    gap = coarsest if views == 1 else 1.5 * finest
    side = 48 if np.median([_extent(lesson) for lesson in lessons]) < 64 * finest else 80
    scatters = [sight.pose.scatter for sight in sights if sight.pose.scatter is not None]
    boundaries = len(sights) * np.median([_boundary_voxels(lesson.labels) for lesson in lessons])
    pixels = np.exp(np.interp(np.log1p(boundaries), np.log(_BOUNDARY_VOXELS), np.log(_PIXELS)))
    shard_count = effort * pixels / (PATCHES_PER_SHARD * side**2)
    shards = int(np.clip(shard_count // _STEPS_BEFORE_LARGER_BATCHES, 2, 8))
    return NetworkPlan(
        organ_count=organ_count,
        channels=len(sights[0].image.channels),
        axes=_slice_axes(sights[0]) if views == 1 else np.eye(3),
        views=views,
        pixel=float(finest),
        offsets=(0.0,) if is_flat else tuple(float(gap * step) for step in (0, -1, 1, -2, 2)),
        spins=bool(scatters and np.mean(scatters) > _TOLERATED_DEGREES),
        twins=tuple(twins),
        widths=_WIDTHS[: 4 if side < 64 else 5],
        side=side,
        candidates=min(organ_count + 1, _MOST_CANDIDATES),
        shards=shards,
        steps=max(int(shard_count / shards), _FEWEST_STEPS),
    )


def view_grid(sight: Sight, plan: NetworkPlan) -> Grid:
    """The scan as the atlases lie, on its own voxels as far as they allow."""
    own, pose = sight.image.grid, sight.pose
    wanted = pose.rotation @ plan.axes
    cosines = wanted.T @ own.directions
    orders = list(permutations(range(3)))
    # Slices are cut anew only on the word of several atlases.
    is_sure = pose.scatter is not None and pose.scatter < _TOLERATED_DEGREES
    keeps_slices = min(own.shape) == 1 or (own.aspect.max() >= THICK and not is_sure)
    if keeps_slices and plan.views == 1:
        orders = [order for order in orders if order[0] == _across(own)]
    order = list(max(orders, key=lambda to: np.abs(cosines[range(3), to]).sum()))
    nearest = cosines[range(3), order]
    axes = own.directions[:, order] * np.where(nearest < 0, -1, 1)
    spacing = np.array(
        [own.spacing[order[0]] if plan.views == 1 else plan.pixel, *[plan.pixel] * 2]
    )
    is_turned = np.abs(nearest) < np.cos(np.radians(_TOLERATED_DEGREES))
    if is_turned[0] and not keeps_slices:
        axes = wanted
    elif is_turned.any() and not (is_turned[0] or plan.spins):
        # Turned within the slices, which stay as they are.
        down = wanted[:, 1] - axes[:, 0] * (axes[:, 0] @ wanted[:, 1])
        down /= np.linalg.norm(down)
        along = np.cross(axes[:, 0], down)
        axes = np.column_stack([axes[:, 0], down, along * np.sign(along @ wanted[:, 2])])
    return grid_along(own, axes, spacing)


def _across(grid: Grid) -> int:
    return int(np.argmax(np.where(np.equal(grid.shape, 1), np.inf, grid.spacing)))


def _slice_axes(sight: Sight) -> np.ndarray:
    """A scan's own axes. Only a pose that is beyond doubt turns them to lie as the others' do."""
    grid, pose = sight.image.grid, sight.pose
    axes = np.roll(grid.directions, -_across(grid), axis=1)
    return pose.rotation.T @ axes if pose.scatter and pose.scatter < _TOLERATED_DEGREES else axes


def _extent(lesson: Lesson) -> float:
    """The longest side of the box around all organs."""
    grid = lesson.sight.image.grid
    return float(np.max(grid.spacing * box_shape(bounding_box(lesson.labels) or grid.whole)))


def _boundary_voxels(labels: np.ndarray) -> int:
    """The faces between voxels of different labels."""
    return sum(int(np.count_nonzero(np.diff(labels, axis=axis))) for axis in range(3))
