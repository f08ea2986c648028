"""Training a corrector: what its network and its trees learn from, and in which order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import Volume
from atlasfuse.core.labels import Labels, known_parts
from atlasfuse.refine import PARTS
from atlasfuse.refine.calibration import calibrate, usual_share
from atlasfuse.refine.corrector import Corrector, by_network, combine
from atlasfuse.refine.forest import Examples, train_forest
from atlasfuse.refine.fused import FusedScan, sight_of_lone_atlas
from atlasfuse.refine.network.plan import Network, plan_network
from atlasfuse.refine.network.scans import Lesson
from atlasfuse.refine.pieces import organs_in_pieces
lazy from atlasfuse.refine.network.training import train_network

# A dataclass would resolve a lazy name in its fields, and so load PyTorch.
if TYPE_CHECKING:
    from atlasfuse.refine.network.training import Checkpoint

# The network holds its atlases in memory, and its training is too short to gain from more.
_MOST_LESSONS, _MOST_LESSON_BYTES = 100, 1.6e9
# The last part is the smallest.
_HELD_OUT_PART, _MOST_HELD_OUT = PARTS - 1, 5
# The network's share beside the plain fusion. With more of it in the labels of other scans, it
# would learn its own mistakes.
_SHARE_WITH_ONE_ATLAS, _SHARE_IN_TEACHING = 0.8, 0.6
_EFFORT_OF_WARM_START = 0.15


@dataclass(frozen=True, eq=False)
class Atlases:
    """Each sequence has an entry per atlas, and may compute it at every access.

    `fused` and `examples` come from fusing an atlas from the others: they have None where that
    failed, and are empty where there are no others. Related atlases share their entry in `parts`.
    """

    images: Sequence[Volume]
    labels: Sequence[Volume]
    fused: Sequence[FusedScan | None]
    examples: Iterable[dict[int, Examples] | None]
    parts: Sequence[int]


@dataclass(frozen=True, eq=False)
class Course:
    """`effort` is 1 for `standard`, and 0 for no network. `twins` are as in `NetworkPlan`.

    With `holds_out`, some atlases serve to calibrate. With an `earlier` corrector of the same
    organs, its network goes on learning for a short while, and all else is taken as it is.
    `resume` and `after_step` are as in `train_network`.
    """

    organ_count: int
    effort: float
    holds_out: bool
    twins: Sequence[int] = ()
    earlier: Corrector | None = None
    resume: Checkpoint | None = None
    after_step: Callable[[int, int, Callable[[], Checkpoint]], None] = lambda *_: None


def train_corrector(
    atlases: Atlases, unlabelled: Iterable[FusedScan | None], course: Course
) -> Corrector:
    organs, present, in_pieces = set[int](), set[int](), set[int]()
    for labels in atlases.labels:
        organs.update(known_parts(labels))
        present.update(label_boxes(labels.data))
        in_pieces.update(organs_in_pieces(labels.data))
    bodies, earlier = sorted(present - in_pieces), course.earlier
    is_tried = course.holds_out and not earlier
    held_out = [at for at, part in enumerate(atlases.parts) if is_tried and part == _HELD_OUT_PART]
    held_out = held_out[:_MOST_HELD_OUT]
    network = first_round = None
    if course.effort and (earlier is None or earlier.network):
        network, first_round = _train_network(atlases, held_out, unlabelled, bodies, course)
    if earlier:
        return replace(earlier, network=network, organs=sorted(organs), bodies=bodies)
    forest = {}
    if atlases.fused:
        forest = train_forest((drawn or {} for drawn in atlases.examples), atlases.parts)
    tried = ((scan, atlases.labels[at]) for at in held_out if (scan := atlases.fused[at]))
    found = calibrate(tried, forest, _HELD_OUT_PART, first_round, bodies)
    untried = _SHARE_WITH_ONE_ATLAS if network and not forest else usual_share(network)
    share, calibration = found or (untried, None)
    return Corrector(forest, network if share else None, share, sorted(organs), bodies, calibration)


def _train_network(
    atlases: Atlases,
    held_out: Sequence[int],
    unlabelled: Iterable[FusedScan | None],
    bodies: Sequence[int],
    course: Course,
) -> tuple[Network, Network]:
    lessons, others = _lessons(atlases), [(scan.sight(), scan) for scan in unlabelled if scan]
    start = course.earlier and course.earlier.network
    effort = course.effort * (_EFFORT_OF_WARM_START if start else 1)
    sights = [sight for sight, _ in others]
    plan = plan_network(lessons, sights, course.organ_count, effort, course.twins)
    if start:
        pixels = plan.steps * plan.shards * plan.side**2
        plan = replace(start.plan, steps=pixels // (start.plan.shards * start.plan.side**2) + 1)

    def label_others(network: Network) -> list[Lesson]:
        """Registration is the better teacher where it works, and the network where it does not."""
        taught = []
        for sight, scan in others:
            found = by_network(network, sight, scan.evidence, bodies)
            result = combine(scan.evidence, found, _SHARE_IN_TEACHING, {})
            taught.append(Lesson(sight, result.labels(scan.image.grid)))
        return taught

    # Relatives of an atlas that is held out are in its part.
    is_held_out = [bool(held_out) and part == _HELD_OUT_PART for part in atlases.parts]
    return train_network(
        plan,
        lessons,
        is_held_out[: len(lessons)],
        label_others=label_others,
        start=start.weights if start else None,
        resume=course.resume,
        after_step=course.after_step,
    )


def _lessons(atlases: Atlases) -> list[Lesson]:
    lessons, size = [], 0
    for at in range(min(len(atlases.parts), _MOST_LESSONS)):
        scan, labels = atlases.fused[at] if atlases.fused else None, atlases.labels[at]
        sight = scan.sight() if scan else sight_of_lone_atlas(atlases.images[at], labels)
        absent, hosts = (labels.absent, labels.hosts) if isinstance(labels, Labels) else ((), ())
        lessons.append(Lesson(sight, labels.data, absent, hosts, is_own_prior=scan is None))
        arrays = (labels.data, sight.image.data, sight.prior.organs, sight.prior.weights)
        size += sum(array.nbytes for array in arrays)
        if size > _MOST_LESSON_BYTES:
            break
    return lessons
