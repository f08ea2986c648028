"""Words for an organ whose volume should not be taken at face value."""

from collections.abc import Mapping

import numpy as np

from atlasfuse.core.boxes import label_boxes

_LEAST_CONFIDENCE = 0.55
# Of the organ's widest cross-section. A smaller touch is just its tip.
_LEAST_CUT_SHARE = 0.15


def flag_organs(
    numbers: np.ndarray, organ_count: int, confidence: Mapping[int, float]
) -> list[str]:
    """For each organ: nothing, or some of absent, cut_off and poorly_registered."""
    boxes = label_boxes(numbers)
    flags = []
    for organ in range(1, organ_count + 1):
        if organ not in boxes:
            flags.append("absent")
            continue
        words = {
            "cut_off": _is_cut_off(numbers, organ, boxes[organ]),
            "poorly_registered": confidence.get(organ, 1) < _LEAST_CONFIDENCE,
        }
        flags.append(" ".join(word for word, applies in words.items() if applies))
    return flags


def _is_cut_off(numbers: np.ndarray, organ: int, box: tuple[slice, ...]) -> bool:
    for axis, (side, size) in enumerate(zip(box, numbers.shape, strict=True)):
        ends = [end for end, touches in ((0, side.start == 0), (-1, side.stop == size)) if touches]
        if ends and size > 1:
            areas = np.moveaxis(numbers[box] == organ, axis, 0).sum(axis=(1, 2))
            if areas[ends].max() > _LEAST_CUT_SHARE * areas.max():
                return True
    return False
