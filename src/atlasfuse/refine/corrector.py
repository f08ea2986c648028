"""The trees and the network together: the last step of `refined`."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from atlasfuse.core.geometry import Box, box_shape, grow
from atlasfuse.core.posterior import Posterior
from atlasfuse.refine.decision import LEADING_SHARE, blend, decide, volumes_of
from atlasfuse.refine.evidence import Evidence, box_of
from atlasfuse.refine.forest import Forest, apply_forest
from atlasfuse.refine.fused import FusedScan
from atlasfuse.refine.mixing import on_grid, trimmed
from atlasfuse.refine.network.plan import Network
from atlasfuse.refine.network.scans import Sight
from atlasfuse.refine.pieces import without_strays
lazy from atlasfuse.refine.network.inference import predict

# The network looks beyond the atlases' organs as long as it stays within this many pixels, and
# farther if the atlases' votes overlap by less than `_LEAST_OVERLAP`.
_PIXELS_SEARCHED, _PIXELS_SEARCHED_IN_DOUBT, _LEAST_OVERLAP = 3e6, 12e6, 0.45


@dataclass(frozen=True)
class Calibration:
    """What was found on the atlases that were held out.

    The Dice is that which the probabilities lead one to expect, to the power of `doubt_scale`.
    `error_share` is how much of the Dice that the trees alone lose is still lost in the end.
    """

    doubt_scale: float
    error_share: float


@dataclass(frozen=True, eq=False)
class Corrector:
    """The trees correct a mean of the network, which has `network_share`, and the fusion.

    `organs` are those that the atlases know, and `bodies` those of them that are always in one
    piece. With too few atlases there is no `calibration`.
    """

    forest: Forest
    network: Network | None
    network_share: float
    organs: list[int]
    bodies: list[int]
    calibration: Calibration | None


def correct(scan: FusedScan, corrector: Corrector) -> Posterior:
    """An organ that was not found has a confidence of 0."""
    evidence, share, found = scan.evidence, corrector.network_share, None
    if corrector.network:
        found = by_network(corrector.network, scan.sight(), evidence, corrector.bodies)
    result, confidence = combine(evidence, found, share, corrector.forest), {}
    if calibration := corrector.calibration:
        confidence = dict.fromkeys(corrector.organs, 0.0)
        confidence |= {one: raw**calibration.doubt_scale for one, raw in result.confidence.items()}
    return replace(result, confidence=confidence)


def correct_atlas(evidence: Evidence, forest: Forest, part: int) -> Posterior:
    """An atlas's result from the trees that have not seen it. The network has seen all atlases."""
    return combine(evidence, None, 0, forest, part)


def by_network(
    network: Network, sight: Sight, evidence: Evidence, bodies: Collection[int]
) -> Posterior:
    """On the grid of the whole scan."""
    found = predict(network, sight, _searched(sight, evidence, network.plan.passes))
    vote = on_grid(evidence.vote, found.grid).organs
    organs = {
        organ: without_strays(one, vote.get(organ)) if organ in bodies else one
        for organ, one in found.organs.items()
    }
    return replace(found, organs=organs)


def combine(
    evidence: Evidence,
    found: Posterior | None,
    share: float,
    forest: Forest,
    part: int | None = None,
) -> Posterior:
    """The network has `found` its organs, and has this `share`. The confidence is still raw."""
    usual, (fusion, *others) = volumes_of(evidence.vote), evidence.estimates
    if found is None or not share:
        return decide(apply_forest(forest, evidence, part), usual)
    result = mean = blend(found, on_grid(fusion, found.grid), share, usual)
    if forest and share < 1:
        guided = replace(evidence, estimates=[on_grid(mean, fusion.grid), *others])
        result = on_grid(apply_forest(forest, guided, part), found.grid)
        if share >= LEADING_SHARE:
            # The trees see only the atlases' region, and the network may have found more.
            result = blend(found, result, LEADING_SHARE, usual)
    decided = replace(decide(result, usual), agreement=mean.agreement)
    return trimmed(decided, found.grid.box_around(fusion.grid.corners()))


def _searched(sight: Sight, evidence: Evidence, passes: int) -> Box:
    votes = [one.values for one in evidence.vote.organs.values() if one.values.any()]
    overlap = np.mean([(vote**2).sum() / vote.sum() for vote in votes] or [0])
    most = (_PIXELS_SEARCHED_IN_DOUBT if overlap < _LEAST_OVERLAP else _PIXELS_SEARCHED) / passes
    grid, box = sight.image.grid, box_of(evidence.fusion, sight.image)
    while box != grid.whole:
        wider = grow(box, np.maximum(grid.radii(4), 1), grid.shape)
        if np.prod(box_shape(wider)) > most:
            break
        box = wider
    return box
