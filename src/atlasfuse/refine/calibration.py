"""Trying the models on atlases that they have not seen: their shares, and how far to trust them."""

from collections.abc import Collection, Iterable
from statistics import fmean

import numpy as np

from atlasfuse.core.geometry import Volume
from atlasfuse.refine.audit import audit_atlas
from atlasfuse.refine.corrector import Calibration, by_network, combine
from atlasfuse.refine.forest import Forest
from atlasfuse.refine.fused import FusedScan
from atlasfuse.refine.network.plan import Network

_SHARES = (0.0, 0.35, 0.6, 1.0)
# A few atlases tell the shares apart only roughly, so the usual best has this head start in Dice.
_HEAD_START, _USUAL_BEST = 0.008, 0.35
# A network that must learn every angle is still far from its best when it is tried.
_USUAL_BEST_IF_SPINNING = 0.6
# A trial of this many organs needs no further atlas, and leaves little to chance. The network must
# then gain this much Dice, to pay for its time.
_ENOUGH_ORGANS, _LEAST_GAIN = 200, 0.002
# A few atlases say little about the extremes.
_DOUBT_SCALES, _ERROR_SHARES = (0.5, 4), (0.4, 1)


def usual_share(network: Network | None) -> float:
    """What is best beside the trees in most cohorts."""
    if network is None:
        return 0
    return _USUAL_BEST_IF_SPINNING if network.plan.spins else _USUAL_BEST


def calibrate(
    held_out: Iterable[tuple[FusedScan, Volume]],
    forest: Forest,
    part: int,
    network: Network | None,
    bodies: Collection[int],
) -> tuple[float, Calibration] | None:
    """The network's best share, and what holds for it. The models have not seen `part`."""
    shares = _SHARES if network else (0.0,)
    true: dict[float, list[float]] = {share: [] for share in shares}
    raw: dict[float, list[float]] = {share: [] for share in shares}
    for scan, labels in held_out:
        found = by_network(network, scan.sight(), scan.evidence, bodies) if network else None
        for share in shares:
            result = combine(scan.evidence, found, share, forest, part)
            for organ, dice in audit_atlas(result, labels).dice.items():
                true[share].append(dice)
                raw[share].append(result.confidence.get(organ, 0))
        if len(true[0]) >= _ENOUGH_ORGANS:
            break
    if not true[0]:
        return None
    is_enough = len(true[0]) >= _ENOUGH_ORGANS
    favoured, head_start = (0, _LEAST_GAIN) if is_enough else (usual_share(network), _HEAD_START)
    best = max(shares, key=lambda share: fmean(true[share]) + head_start * (share == favoured))
    reached, expected, by_trees_alone = np.clip(
        [fmean(true[best]), fmean(raw[best]), fmean(true[0])], 0.001, 0.999
    )
    return best, Calibration(
        float(np.clip(np.log(reached) / np.log(expected), *_DOUBT_SCALES)),
        float(np.clip((1 - reached) / (1 - by_trees_alone), *_ERROR_SHARES)),
    )
