"""An estimate of each organ's Dice where there is no truth, calibrated on the atlases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from atlasfuse.core.geometry import Volume
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.refine.audit import Audit, audit_atlas
from atlasfuse.refine.evidence import Evidence

_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Calibration:
    """Dice is an organ's mean Dice plus `slopes` times how its signals differ from their mean."""

    mean_dice: dict[int, float]
    mean_signals: dict[int, np.ndarray]
    slopes: np.ndarray


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """The result for an atlas that was segmented like a new scan: its signals, and the truth."""

    signals: dict[int, np.ndarray]
    audit: Audit


def rehearse(result: Posterior, evidence: Evidence, labels: Volume) -> Rehearsal:
    return Rehearsal(signals_of(result, evidence), audit_atlas(result, labels))


def with_confidence(result: Posterior, evidence: Evidence, calibration: Calibration) -> Posterior:
    """An organ that was not found gets 0."""
    confidence = dict.fromkeys(calibration.mean_dice, 0.0)
    for organ, signals in signals_of(result, evidence).items():
        if organ in confidence:
            change = calibration.slopes @ (signals - calibration.mean_signals[organ])
            confidence[organ] = float(np.clip(calibration.mean_dice[organ] + change, 0, 1))
    return replace(result, confidence=confidence)


def signals_of(result: Posterior, evidence: Evidence) -> dict[int, np.ndarray]:
    """For each organ found, its soft Dice with the corrector's doubt and with every estimate."""
    signals = {}
    for organ, found in result.organs.items():
        mask = OrganMap(found.box, (found.values > 0.5).astype(np.float32))
        if mask.values.any():
            others = (one.organs.get(organ) for one in (result, *evidence.estimates))
            signals[organ] = np.array([_soft_dice(mask, other) if other else 0 for other in others])
    return signals


def calibrate(rehearsals: Sequence[Rehearsal]) -> Calibration:
    """All organs share the slopes, since each has few atlases."""
    mean_dice, mean_signals, rows = {}, {}, []
    for organ in sorted({organ for one in rehearsals for organ in one.signals}):
        seen = [
            [*one.signals[organ], one.audit.dice[organ]]
            for one in rehearsals
            if organ in one.signals and organ in one.audit.dice
        ]
        if seen:
            mean = np.mean(seen, axis=0)
            mean_signals[organ], mean_dice[organ] = mean[:-1], float(mean[-1])
            rows += list(seen - mean)
    if not rows:
        return Calibration({}, {}, np.empty(0))
    deviations, errors = np.array(rows)[:, :-1], np.array(rows)[:, -1]
    gram = deviations.T @ deviations
    ridge = (_RIDGE * np.diag(gram).mean() + 1e-9) * np.eye(len(gram))
    return Calibration(
        mean_dice, mean_signals, np.linalg.solve(gram + ridge, deviations.T @ errors)
    )


def _soft_dice(first: OrganMap, second: OrganMap) -> float:
    shared = (first.values * second.within(first.box)).sum()
    return float(2 * shared / (first.values.sum() + second.values.sum()))
