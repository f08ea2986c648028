"""What the corrector learns from, and its training."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Volume
from atlasfuse.core.threads import map_in_threads
from atlasfuse.refine import PARTS
from atlasfuse.refine.corrector import ANY_ORGAN, Corrector
from atlasfuse.refine.evidence import Evidence, box_of
from atlasfuse.refine.features import Scene, Surroundings
from atlasfuse.refine.network.patches import Block, cut_block
from atlasfuse.refine.network.training import train_network
from atlasfuse.refine.network.unet import Network
from atlasfuse.refine.trees import Trees, fit_trees

_VOXELS_PER_SCAN, _VOXELS_PER_MODEL = 5000, 250_000
_FEWEST_EXAMPLES = 30
# The network's training grows with the atlases' boundaries. A shorter one would do harm.
_VOXELS_PER_PATCH, _VOXELS_PER_ORGAN, _FEWEST_PATCHES = 150, 60_000, 6000
_MOST_BLOCKS_PER_ORGAN = 40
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
    block: Block | None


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
    by_atlas: Iterable[dict[int, Examples]], parts: Sequence[int], most_patches: int
) -> Corrector:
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
    models: dict[int, dict[int, Trees]] = {}
    for (organ, part), trees in zip(tasks, map_in_threads(train, tasks), strict=True):
        if trees:
            models.setdefault(organ, {})[part] = trees
    return Corrector(models, _network(examples, most_patches))


def _voxels_from_each(organ: int, count: int) -> int:
    """What the organ's trees take from each of `count` sets of examples."""
    return _VOXELS_PER_MODEL // (1 if organ == ANY_ORGAN else 5) // max(count, 1)


def _thinned(
    by_atlas: Iterable[dict[int, Examples]], parts: Sequence[int]
) -> Iterator[dict[int, Examples]]:
    """Each atlas cut to its share as it comes, so that memory stops growing with the library."""
    fewest_used = len(parts) - max(Counter(parts).values())
    seen: Counter[int] = Counter()
    for drawn in by_atlas:
        for_any_organ = _voxels_from_each(ANY_ORGAN, fewest_used * len(drawn))
        kept = {}
        for organ, one in drawn.items():
            seen[organ] += 1
            count = max(_voxels_from_each(organ, fewest_used), for_any_organ)
            block = one.block if seen[organ] <= _MOST_BLOCKS_PER_ORGAN else None
            features = one.features[:, :count].copy()
            kept[organ] = Examples(features, one.truth[:count], one.open_count, block)
        yield kept


def _network(examples: Sequence[dict[int, Examples]], most_patches: int) -> Network | None:
    drawn = [pair for of_atlas in examples for pair in of_atlas.items()]
    voxels = sum(min(one.open_count, _VOXELS_PER_ORGAN) for _, one in drawn)
    patches = min(voxels // _VOXELS_PER_PATCH, most_patches)
    if not patches or patches < min(_FEWEST_PATCHES, most_patches):
        return None
    return train_network([(organ, one.block) for organ, one in drawn if one.block], patches)
