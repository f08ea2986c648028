"""Corrective learning (Wang et al. 2011): models that learn where fusion goes wrong.

Each organ has its own trees, and one set serves all organs: with a dozen atlases, what it learns
from the other organs is worth as much as what is particular to one. A network sees shapes.

They learn from the atlases themselves, each fused from the others. The atlases are split into
parts, and each set of trees leaves one part out. A new scan gets the mean of all models; an atlas
gets the trees that have not seen it, so that later steps learn from honest results.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Volume
from atlasfuse.core.posterior import OrganMap, Posterior, scale_odds, sigmoid
from atlasfuse.core.resample import blur
from atlasfuse.core.threads import map_in_threads
from atlasfuse.refine import PARTS
from atlasfuse.refine.astray import emptied_if_astray
from atlasfuse.refine.evidence import Evidence, box_of
from atlasfuse.refine.features import Scene, Surroundings
from atlasfuse.refine.network.patches import Block, as_inputs, cut_block
from atlasfuse.refine.network.training import train_network
from atlasfuse.refine.network.unet import Network
from atlasfuse.refine.trees import Trees, fit_trees

_VOXELS_PER_SCAN, _VOXELS_PER_MODEL = 5000, 250_000
_FEWEST_EXAMPLES = 30
_ANY_ORGAN = 0
# The network's training grows with the atlases' boundaries. A shorter one would do harm.
_VOXELS_PER_PATCH, _VOXELS_PER_ORGAN, _FEWEST_PATCHES = 150, 60_000, 6000
_NETWORK_SHARE = 0.35
_PER_ORGAN = {"count": 130, "learning_rate": 0.11, "num_leaves": 20, "extra_trees": True}
_FOR_ANY_ORGAN = {"count": 100, "learning_rate": 0.12, "num_leaves": 48}
_BOOSTING: dict[str, Any] = {
    "feature_fraction": 0.35,
    "min_data_in_leaf": 60,
    "lambda_l2": 10,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
}


@dataclass(frozen=True, eq=False)
class Examples:
    """`features` is (features, n); `truth` says which of the n voxels belong to the organ.

    They are drawn from `open_count` voxels. `block` is for the network.
    """

    features: np.ndarray
    truth: np.ndarray
    open_count: int
    block: Block


@dataclass(frozen=True, eq=False)
class Corrector:
    """Trees by organ (0 for any organ), and by the part that they leave out."""

    models: dict[int, dict[int, Trees]]
    network: Network | None


def draw_examples(evidence: Evidence, labels: Volume) -> dict[int, Examples]:
    """From an atlas. It abstains on the organs that it lacks."""
    scene = Scene(evidence)
    truth = labels.data[box_of(evidence.estimates[0], labels)]

    def draw(organ: int) -> Examples | None:
        near = Surroundings(scene, organ)
        if not len(near.open):
            return None
        shuffled = np.random.default_rng(organ).permutation(near.open)
        mask = truth[near.box] == organ
        voxels, block = shuffled[:_VOXELS_PER_SCAN], cut_block(near.channels(), mask, shuffled)
        return Examples(near.features(voxels), np.take(mask, voxels), len(shuffled), block)

    organs = [organ for organ in label_boxes(labels.data) if organ in scene.organs]
    return {
        organ: one for organ, one in zip(organs, map_in_threads(draw, organs), strict=True) if one
    }


def train_corrector(
    examples: Sequence[dict[int, Examples]], parts: Sequence[int], most_patches: int
) -> Corrector:
    """`parts` gives each atlas's part. An organ with too few examples gets no model."""

    def train(task: tuple[int, int]) -> Trees | None:
        organ, left_out = task
        used = [
            one
            for drawn, part in zip(examples, parts, strict=True)
            for of, one in drawn.items()
            if part != left_out and organ in (of, _ANY_ORGAN)
        ]
        is_general = organ == _ANY_ORGAN
        each = _VOXELS_PER_MODEL // (1 if is_general else 5) // max(len(used), 1)
        truth = np.concatenate([np.empty(0, bool), *(one.truth[:each] for one in used)])
        if min(truth.sum(), (~truth).sum()) < _FEWEST_EXAMPLES:
            return None
        features = np.hstack([one.features[:, :each] for one in used])
        settings: dict[str, Any] = _FOR_ANY_ORGAN if is_general else _PER_ORGAN
        return fit_trees(features, truth, **(settings | _BOOSTING))

    organs = sorted({_ANY_ORGAN}.union(*examples))
    tasks = [(organ, part) for organ in organs for part in range(PARTS)]
    models: dict[int, dict[int, Trees]] = {}
    for (organ, part), trees in zip(tasks, map_in_threads(train, tasks), strict=True):
        if trees:
            models.setdefault(organ, {})[part] = trees
    return Corrector(models, _network(examples, most_patches))


def _network(examples: Sequence[dict[int, Examples]], most_patches: int) -> Network | None:
    drawn = [pair for of_atlas in examples for pair in of_atlas.items()]
    voxels = sum(min(one.open_count, _VOXELS_PER_ORGAN) for _, one in drawn)
    patches = min(voxels // _VOXELS_PER_PATCH, most_patches)
    if not patches or patches < min(_FEWEST_PATCHES, most_patches):
        return None
    return train_network([(organ, one.block) for organ, one in drawn], patches)


def correct(evidence: Evidence, corrector: Corrector, part: int | None = None) -> Posterior:
    """`part` is given for an atlas that the corrector learned from.

    An organ that was not found has a confidence of 0.
    """
    scene, estimate = Scene(evidence), evidence.estimates[0]

    def correct_organ(organ: int) -> tuple[OrganMap, float]:
        chosen = [
            trees
            for of in (organ, _ANY_ORGAN)
            for left_out, trees in corrector.models.get(of, {}).items()
            if part in (None, left_out)
        ]
        if not chosen:
            found = estimate.organs[organ]
            return found, _expected_dice(found.values > 0.5, found.values)
        near = Surroundings(scene, organ)
        shares = _mean_probability(chosen, near.features(near.open))
        if corrector.network and part is None and organ in corrector.models:
            odds = corrector.network.log_odds(as_inputs(near.channels()), organ)
            shares += _NETWORK_SHARE * (sigmoid(np.take(odds, near.open)) - shares)
        probability = near.core.astype(np.float32)
        probability.ravel()[near.open] = shares
        vote = evidence.estimates[1].organs.get(organ, estimate.organs[organ])
        decisive = _decisive(probability, vote.values.sum())
        return OrganMap(near.box, decisive).trimmed(), _expected_dice(decisive > 0.5, probability)

    corrected, confidence = {}, dict.fromkeys(corrector.models.keys() - {_ANY_ORGAN}, 0.0)
    for organ, result in zip(
        scene.organs, map_in_threads(correct_organ, scene.organs), strict=True
    ):
        corrected[organ], confidence[organ] = result
    return emptied_if_astray(Posterior(estimate.grid, corrected, False, confidence))


def _mean_probability(models: Sequence[Trees], features: np.ndarray) -> np.ndarray:
    return np.mean([sigmoid(trees.log_odds(features)) for trees in models], axis=0)


def _expected_dice(mask: np.ndarray, probability: np.ndarray) -> float:
    """The models learned from honest errors, so their probabilities can be taken at their word."""
    return float(2 * probability[mask].sum() / max(mask.sum() + probability.sum(), 1))


def _decisive(probability: np.ndarray, usual_volume: float) -> np.ndarray:
    """Smoothed, and with the odds shifted so that the voxels above a half have the expected volume.

    A plain half would shrink an organ the more, the less sure it is. The more doubt, the nearer
    that volume is to the registered atlases' own, and the more is added for parts out of reach.
    """
    smooth = blur(probability, 0.6)
    # Doubt that is spread thinly over a wide band is no part of the organ.
    candidates = np.sort(smooth[smooth > 0.05])
    threshold = np.float32(0.5)
    if expected := candidates.sum():
        doubt = 1 - (candidates**2).sum() / expected
        expected *= (1 + 0.15 * doubt) * (usual_volume / expected) ** (0.7 * doubt)
        threshold = np.clip(candidates[-np.clip(int(expected), 1, len(candidates))], 0.15, 0.6)
    shifted = scale_odds(smooth, 1 - threshold, threshold)
    return (np.rint(np.clip(shifted, 0, 1) * 255) / 255).astype(np.float32)
