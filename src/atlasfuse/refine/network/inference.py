"""Applying the network to a scan."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

import numpy as np
import torch

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Box, Grid, box_shape, grow, relative_to, union
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.core.threads import map_in_threads
from atlasfuse.refine.mixing import mix
from atlasfuse.refine.network.device import computing, device, repeatable
from atlasfuse.refine.network.plan import Network, NetworkPlan, view_grid
from atlasfuse.refine.network.sampling import GREY_LEVELS, UNSEATED, prior_at, slices_at, to_indices
from atlasfuse.refine.network.scans import Sight
from atlasfuse.refine.network.unet import UNet, build

_FAINTEST = 0.02
# With more organs than a patch tells apart, each is sought this many pixels beyond its prior's box.
_REACH = 4


def predict(network: Network, sight: Sight, box: Box) -> Posterior:
    """On the grid of the scan's image, and within `box` of it."""
    plan, wanted = network.plan, sight.image.grid.crop(box)
    grid = view_grid(sight, plan)
    grid = grid.crop(grid.box_around(wanted.corners()))
    sought = _where_sought(sight, plan, grid)
    with repeatable():
        model = build(plan, network.weights)
        views = [_predict_view(model, plan, sight, grid, sought, at) for at in range(plan.views)]
    return mix(views, [1] * plan.views, sight.image.grid)


def _where_sought(sight: Sight, plan: NetworkPlan, grid: Grid) -> dict[int, Box]:
    boxes = dict.fromkeys(range(1, plan.organ_count + 1), grid.whole)
    if plan.organ_count >= plan.candidates:
        own = Grid(sight.prior.organs.shape[:3], sight.prior.affine)
        boxes = {
            organ: grow(grid.box_around(own.crop(box).corners()), grid.radii(_REACH), grid.shape)
            for organ, box in label_boxes(np.moveaxis(sight.prior.organs, -1, 0)).items()
        }
    return {organ: box for organ, box in boxes.items() if all(box_shape(box))}


def _predict_view(
    model: UNet, plan: NetworkPlan, sight: Sight, grid: Grid, sought: dict[int, Box], view: int
) -> Posterior:
    axes, back = np.roll(grid.affine[:3, :3], -view, axis=1), np.roll(range(3), view)
    rolled = {organ: box[view:] + box[:view] for organ, box in sought.items()}
    multiple = 2 ** (len(plan.widths) - 1)
    shifts = np.outer(plan.offsets, axes[:, 0] / np.linalg.norm(axes[:, 0]))
    levels = np.tile(GREY_LEVELS, (plan.channels, 1))

    def predict_slice(level: int) -> list[tuple[int, OrganMap]]:
        here = {one: box[1:] for one, box in rolled.items() if box[0].start <= level < box[0].stop}
        if not here:
            return []
        window, organs = union(here.values()), np.array([0, *here])
        padded = [-(-size // multiple) * multiple for size in box_shape(window)]
        corner = axes @ [level, *(side.start for side in window)] + grid.affine[:3, 3]
        points = axes[:, 1:] @ np.indices(padded).reshape(2, -1) + corner[:, None]
        image = slices_at(sight.image, to_indices(sight.image.affine, points), shifts, levels)
        prior = _prior_of(organs, sight, plan, points).reshape(-1, *padded)
        shares, found = _shares(model, plan, image.reshape(*padded, -1), prior, organs), []
        for (organ, box), values in zip(here.items(), shares[1:], strict=True):
            within = values[relative_to(box, window)][None]
            piece = OrganMap((slice(level, level + 1), *box), within * (within > _FAINTEST))
            if (piece := piece.trimmed()).values.size:
                turned_back = tuple(piece.box[axis] for axis in back)
                found.append((organ, OrganMap(turned_back, piece.values.transpose(back))))
        return found

    pieces = map_in_threads(predict_slice, range(grid.shape[view]))
    return Posterior(grid, _joined(piece for found in pieces for piece in found), joint=True)


def _prior_of(
    organs: np.ndarray, sight: Sight, plan: NetworkPlan, points: np.ndarray
) -> np.ndarray:
    """(organs, points)."""
    prior, seats = sight.prior, np.full(plan.organ_count + 1, UNSEATED)
    seats[organs] = range(len(organs))
    values = np.zeros((len(organs), points.shape[1]), np.float32)
    prior_at(prior.organs, prior.weights, to_indices(prior.affine, points), seats, values)
    return values


def _shares(
    model: UNet, plan: NetworkPlan, image: np.ndarray, prior: np.ndarray, organs: np.ndarray
) -> np.ndarray:
    """Probabilities shaped like `prior`."""
    images, priors, candidates = (
        torch.from_numpy(array)[None].to(device()) for array in (image, prior, organs)
    )
    views = []
    with torch.no_grad(), computing():
        for turn in range(plan.turns):
            turned = priors.rot90(turn, (2, 3)) if turn else priors
            logits = model(images.rot90(turn, (1, 2)).contiguous(), turned.flatten(2), candidates)
            shares = logits[0].float().softmax(dim=0).view(turned.shape[1:])
            views.append(shares.rot90(-turn, (1, 2)) if turn else shares)
    return reduce(torch.add, views).div_(len(views)).cpu().numpy()


def _joined(pieces: Iterable[tuple[int, OrganMap]]) -> dict[int, OrganMap]:
    by_organ = defaultdict(list)
    for organ, piece in pieces:
        by_organ[organ].append(piece)
    organs = {}
    for organ in sorted(by_organ):
        box = union(piece.box for piece in by_organ[organ])
        organs[organ] = OrganMap(box, np.zeros(box_shape(box), np.float32))
        for piece in by_organ.pop(organ):
            organs[organ].values[relative_to(piece.box, box)] = piece.values
    return organs
