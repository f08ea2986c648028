"""Corrective learning (Wang et al. 2011): trees that learn where fusion goes wrong.

Each organ has its own trees, and one set serves all organs: with a dozen atlases, what it learns
from the other organs is worth as much as what is particular to one.

They learn from the atlases themselves, each fused from the others. The atlases are split into
parts, and each set of trees leaves one part out. A new scan gets the mean of all sets; an atlas
gets the trees that have not seen it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlasfuse.core.geometry import Volume
from atlasfuse.core.labels import known_parts
from atlasfuse.core.posterior import OrganMap, Posterior, sigmoid
from atlasfuse.core.threads import map_in_threads
from atlasfuse.kernels.filters import blur
from atlasfuse.refine import PARTS
from atlasfuse.refine.evidence import Evidence, box_of
from atlasfuse.refine.features import ScanMaps, Surroundings
from atlasfuse.refine.trees import Trees, fit_trees

ANY_ORGAN = 0
Forest = dict[int, dict[int, Trees]]
"""Trees by organ, and by the part of the atlases that they leave out."""

_VOXELS_PER_SCAN, _VOXELS_PER_MODEL = 5000, 250_000
_FEWEST_EXAMPLES = 30
# In voxels. The trees decide each voxel by itself.
_SMOOTHING = 0.6
# A mean of the first one or two sets of trees that is this near to 0 or 1 is hardly ever overruled.
_BEYOND_DOUBT = (0.02, 0.07)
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
    """`features` is (features, n); `truth` says which of the n voxels belong to the organ."""

    features: np.ndarray
    truth: np.ndarray


def draw_examples(evidence: Evidence, labels: Volume) -> dict[int, Examples]:
    """From an atlas. It abstains on the organs that were not drawn."""
    maps = ScanMaps(evidence)
    truth = labels.data[box_of(evidence.fusion, labels)]

    def draw(organ: int) -> Examples | None:
        near = Surroundings(maps, organ)
        if not len(near.undecided):
            return None
        voxels = np.random.default_rng(organ).permutation(near.undecided)[:_VOXELS_PER_SCAN]
        return Examples(near.features(voxels), np.take(truth[near.box], voxels) == organ)

    organs = [organ for organ in known_parts(labels) if organ in maps.organs]
    return {
        organ: one for organ, one in zip(organs, map_in_threads(draw, organs), strict=True) if one
    }


def train_forest(by_atlas: Iterable[dict[int, Examples]], parts: Sequence[int]) -> Forest:
    """`parts` gives each atlas's part. An organ with too few examples gets no model."""
    examples = list(_thinned(by_atlas, parts))

    def train(task: tuple[int, int]) -> Trees | None:
        organ, left_out = task
        used = [
            one
            for drawn, part in zip(examples, parts, strict=True)
            for of, one in drawn.items()
            if part != left_out and organ in (of, ANY_ORGAN)
        ]
        each = _voxels_from_each(organ, len(used))
        truth = np.concatenate([np.empty(0, bool), *(one.truth[:each] for one in used)])
        if min(truth.sum(), (~truth).sum()) < _FEWEST_EXAMPLES:
            return None
        features = np.hstack([one.features[:, :each] for one in used])
        settings: dict[str, Any] = _FOR_ANY_ORGAN if organ == ANY_ORGAN else _PER_ORGAN
        return fit_trees(features, truth, **(settings | _BOOSTING))

    organs = sorted({ANY_ORGAN}.union(*examples))
    tasks = [(organ, part) for organ in organs for part in range(PARTS)]
    forest: Forest = {}
    for (organ, part), trees in zip(tasks, map_in_threads(train, tasks), strict=True):
        if trees:
            forest.setdefault(organ, {})[part] = trees
    return forest


def apply_forest(forest: Forest, evidence: Evidence, part: int | None = None) -> Posterior:
    """`part` is given for an atlas that it learned from. An organ without trees stays as fused."""
    estimate = evidence.fusion
    if not forest:
        return estimate
    maps = ScanMaps(evidence)

    def correct_organ(organ: int) -> OrganMap:
        own, shared = (
            [trees for left_out, trees in forest.get(of, {}).items() if part in (None, left_out)]
            for of in (organ, ANY_ORGAN)
        )
        if not (own or shared):
            return estimate.organs[organ]
        near = Surroundings(maps, organ)
        features, probability = near.features(near.undecided), near.core.astype(np.float32)
        sets = [*own[:1], *shared, *own[1:]]
        probability.ravel()[near.undecided] = _mean_share(sets, features)
        return OrganMap(near.box, blur(probability, _SMOOTHING / maps.aspect))

    corrected = zip(maps.organs, map_in_threads(correct_organ, maps.organs), strict=True)
    return Posterior(estimate.grid, dict(corrected), joint=False)


def _mean_share(sets: Sequence[Trees], features: np.ndarray) -> np.ndarray:
    """Most voxels are beyond doubt, and for those the word of the first sets is enough."""
    share, doubted = np.zeros(features.shape[1], np.float32), np.arange(features.shape[1])
    for done, trees in enumerate(sets):
        mean = (done * share[doubted] + sigmoid(trees.log_odds(features))) / (done + 1)
        share[doubted] = mean
        if done < len(_BEYOND_DOUBT):
            kept = np.flatnonzero(np.minimum(mean, 1 - mean) > _BEYOND_DOUBT[done])
            doubted, features = doubted[kept], features.take(kept, axis=1)
    return share


def _voxels_from_each(organ: int, count: int) -> int:
    """What the organ's trees take from each of `count` sets of examples."""
    return _VOXELS_PER_MODEL // (1 if organ == ANY_ORGAN else 5) // max(count, 1)


def _thinned(
    by_atlas: Iterable[dict[int, Examples]], parts: Sequence[int]
) -> Iterator[dict[int, Examples]]:
    """Each atlas cut to its share as it comes, so that memory stops growing with the library."""
    fewest_used = len(parts) - max(Counter(parts).values())
    for drawn in by_atlas:
        for_any_organ = _voxels_from_each(ANY_ORGAN, fewest_used * len(drawn))
        kept = {}
        for organ, one in drawn.items():
            count = max(_voxels_from_each(organ, fewest_used), for_any_organ)
            kept[organ] = Examples(one.features[:, :count].copy(), one.truth[:count])
        yield kept
