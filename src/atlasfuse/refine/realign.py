"""A second registration, in which each atlas's organs are also drawn to the current estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Grid, Volume, bounding_box, grow, placed_in, relative_to
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.core.resample import blur
from atlasfuse.core.threads import map_in_threads
from atlasfuse.fuse.joint import joint_label_fusion
from atlasfuse.refine.evidence import Evidence, box_of
from atlasfuse.register.deformable import focus_on_organs
from atlasfuse.register.descent import descend
from atlasfuse.register.descriptors import CHANNELS, describe, pool
from atlasfuse.register.discrete import search
from atlasfuse.register.transform import Transform
from atlasfuse.register.warp import RegisteredAtlas, warp_atlases

_MARGIN = 6
_STEPS_BY_LEVEL = {4: 8, 2: 18}


def realign(
    target: Volume,
    atlases: Sequence[RegisteredAtlas],
    organ_count: int,
    estimate: Posterior,
    stiffness: float = 0.1,
    patch_radius: int = 2,
    search_radius: int = 2,
) -> Evidence:
    """Register again and fuse again."""
    labels = estimate.labels()
    box = grow(bounding_box(labels) or estimate.grid.whole, _MARGIN, labels.shape)
    region = target.crop(placed_in(box, box_of(estimate, target)))
    focus = focus_on_organs(Volume(labels[box], region.affine))
    shapes = {
        organ: _shape(found, box) for organ, found in estimate.organs.items() if found.values.any()
    }
    guides = _guides(region, shapes)

    def improve(atlas: RegisteredAtlas) -> RegisteredAtlas:
        own_labels = atlas.labels()
        warped = atlas.transform.warp_nearest(own_labels, region.grid)
        masks = {
            organ: OrganMap(part, (warped[part] == organ).astype(np.float32))
            for organ, part in label_boxes(warped).items()
        }
        image = Volume(atlas.transform.warp_image(atlas.image(), region.grid), region.affine)
        # An organ that only one side has would be squeezed out of existence.
        shared = masks.keys() & shapes.keys()
        ours = guides if shared == shapes.keys() else _guides(region, _only(shapes, shared))
        theirs = _guides(image, _only(masks, shared))
        update = Transform.from_linear(np.eye(4))
        for level, steps in _STEPS_BY_LEVEL.items():
            update = search(ours[level], theirs[level], update, radius=2)
            update = descend(ours[level], theirs[level], update, steps, stiffness, focus)
        return replace(atlas, transform=atlas.transform.after(update.field))

    improved = list(map_in_threads(improve, atlases))
    warped = warp_atlases(target, improved, organ_count, box_of(estimate, target))
    return Evidence.of(warped, joint_label_fusion(warped, patch_radius, search_radius), estimate)


def _only(shapes: Mapping[int, OrganMap], organs: set[int]) -> dict[int, OrganMap]:
    return {organ: shape for organ, shape in shapes.items() if organ in organs}


def _shape(found: OrganMap, box: tuple[slice, ...]) -> OrganMap:
    """Within `box`, and stretched so that even an organ in doubt has a full-strength core."""
    return OrganMap(
        relative_to(found.box, box),
        np.clip((found.values / found.values.max() - 0.15) / 0.55, 0, 1),
    )


def _guides(image: Volume, shapes: Mapping[int, OrganMap]) -> dict[int, Volume]:
    """By level: the image's descriptors at half strength, then the organs' channels."""
    descriptors = describe(image, [2])[2]
    channels = [descriptors.data >> 1, _organ_channels(descriptors.grid, shapes)]
    fine = Volume(np.concatenate(channels, axis=-1), descriptors.affine)
    return {2: fine, 4: pool(fine, 2)}


def _organ_channels(coarse: Grid, shapes: Mapping[int, OrganMap]) -> np.ndarray:
    """Each organ at half resolution, with a halo that attracts from afar. Many share channels."""
    channels = np.zeros((*coarse.shape, CHANNELS), np.uint8)
    for organ, shape in shapes.items():
        box = grow(
            tuple(slice(side.start // 2, side.stop // 2) for side in shape.box), 5, coarse.shape
        )
        if any(side.stop <= side.start for side in box):
            continue
        values = shape.within(tuple(slice(2 * side.start, 2 * side.stop) for side in box))
        values = values[::2] + values[1::2]
        values = values[:, ::2] + values[:, 1::2]
        values = (values[..., ::2] + values[..., 1::2]) / 8
        body, halo = blur(values, 0.6), blur(values, 1.7)
        strength = 127 * (body / max(body.max(), 0.05) + halo / max(halo.max(), 0.01))
        channel = channels[box][..., (organ - 1) % CHANNELS]
        np.maximum(channel, strength.astype(np.uint8), out=channel)
    return channels
