"""A scan of another part of the body, into which the atlases were registered all the same."""

from dataclasses import replace

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.posterior import Posterior

_LEAST_BELIEVED = 0.6


def emptied_if_astray(result: Posterior) -> Posterior:
    """That shows as no organ to believe in, and most of them running off the scan's ends."""
    depth = result.grid.shape[0]
    if depth == 1 or max(result.confidence.values(), default=1) >= _LEAST_BELIEVED:
        return result
    levels = [box[0] for box in label_boxes(result.labels()).values()]
    if 2 * sum(level.start == 0 or level.stop == depth for level in levels) <= len(levels):
        return result
    return replace(result, organs={}, confidence=dict.fromkeys(result.confidence, 0.0))
