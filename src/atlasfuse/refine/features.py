"""What the trees see at a voxel near an organ. No feature knows any anatomy."""

from collections.abc import Iterator

import numpy as np

from atlasfuse.core.atlases import NO_DATA
from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import bounding_box, grow, placed_in
from atlasfuse.kernels.filters import blur
from atlasfuse.refine.derivatives import derivatives_at, values_at
from atlasfuse.refine.evidence import Evidence
from atlasfuse.refine.leaders import HIGHEST_SCORE, Leaders, organs_of, scores_of, without
from atlasfuse.refine.maps import FARTHEST, distance_to, signed_distance, smooth_within_edges

# Voxels on either side of an organ's boundary that may change.
_BAND = 6
# A liver has under half as many. Only atlases that are scattered over a scan would leave more.
_MOST_UNDECIDED = 1_500_000


class ScanMaps:
    """What all organs of one scan share."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        estimate = evidence.fusion
        self.organs = [organ for organ, found in estimate.organs.items() if found.values.any()]
        self.aspect = estimate.grid.aspect
        self.smooth = [blur(evidence.target, sigma / self.aspect) for sigma in (0.7, 1.5, 3)]
        labels = estimate.labels()
        self.nearest, self.likeliest = Leaders(3, labels.shape), Leaders(2, labels.shape)
        for organ, box in label_boxes(labels).items():
            box = grow(box, estimate.grid.radii(FARTHEST), labels.shape)
            distance = distance_to(labels[box] == organ, self.aspect)
            self.nearest.enter(organ, box, 16 * (FARTHEST - distance))
            found = estimate.organs[organ]
            self.likeliest.enter(organ, found.box, HIGHEST_SCORE * found.values.clip(0, 1))


class Surroundings:
    """A box around one organ's estimate. `undecided` holds the flat indices that may change."""

    def __init__(self, maps: ScanMaps, organ: int) -> None:
        self._maps, self._organ = maps, organ
        target, found = maps.evidence.target, maps.evidence.fusion.organs[organ]
        likely = bounding_box(found.values >= min(0.1, found.values.max() / 4))
        assert likely
        margin = np.ceil((_BAND + 2) / maps.aspect).astype(int)
        self.box = grow(placed_in(likely, found.box), margin, target.shape)
        self._probability = probability = found.within(self.box)
        # An organ that lost everywhere is still looked for where it came closest.
        self.core = probability >= min(0.5, probability.max() / 2)
        self._distance = signed_distance(self.core, maps.aspect)
        # In thick slices, the band reaches into the next one.
        band = np.clip(maps.aspect.max() + 0.5, _BAND, FARTHEST - 0.5)
        self._is_undecided = (self._distance <= band) | (self._blur(probability, 1.5) > 0.02)
        self._is_undecided &= (self._distance >= -band) | (probability < 0.9)
        self._is_undecided &= target[self.box] != NO_DATA
        self.undecided = np.flatnonzero(self._is_undecided)
        if len(self.undecided) > _MOST_UNDECIDED:
            nearest = np.argsort(np.abs(np.take(self._distance, self.undecided)), kind="stable")
            self.undecided = np.sort(self.undecided[nearest[:_MOST_UNDECIDED]])
        self._smooth = [np.ascontiguousarray(image[self.box]) for image in maps.smooth]
        self._denoised = denoised = (self._smooth[0] + 0.5).astype(np.uint8)
        inside = _histogram(denoised.ravel(), probability.ravel() ** 3)
        outside = _histogram(denoised[self._is_undecided & (probability < 0.2)], None)
        self._rank = np.cumsum(inside)
        self._median = int(np.searchsorted(self._rank, 0.5))
        self._typical = ((inside + 1e-5) / (inside + outside + 1e-4))[denoised]
        (rival,) = without(organ, maps.likeliest.entries[:, *self.box])
        self._rival = np.divide(scores_of(rival), HIGHEST_SCORE, dtype=np.float32)

    def features(self, voxels: np.ndarray) -> np.ndarray:
        """(features, n) as float32, at flat indices into the box."""
        columns = [
            np.take(values, voxels)
            for group in (self._estimates(), self._intensities(), self._rivals())
            for values in group
        ]
        return np.stack([*columns, *self._edges(voxels), *self._neighbours(voxels)], dtype="f4")

    def _blur(self, values: np.ndarray, sigma: float) -> np.ndarray:
        return blur(values, sigma / self._maps.aspect)

    def _within_edges(self, values: np.ndarray, reach: float, contrast: float) -> np.ndarray:
        return smooth_within_edges(values, self._denoised, reach / self._maps.aspect, contrast)

    def _map(self, estimate: int, organ: int) -> np.ndarray:
        found = self._maps.evidence.estimates[estimate].organs.get(organ)
        return found.within(self.box) if found else np.zeros_like(self._probability)

    def _estimates(self) -> Iterator[np.ndarray]:
        probability = self._probability
        yield from (probability, probability / probability.max(), self._distance)
        yield from (self._blur(probability, sigma) for sigma in (1.2, 3))
        yield self._within_edges(probability, reach=4, contrast=6)
        yield self._within_edges(probability, reach=12, contrast=12)
        for estimate in range(1, len(self._maps.evidence.estimates)):
            other = self._map(estimate, self._organ)
            yield from (other, self._blur(other, 2))

    def _intensities(self) -> Iterator[np.ndarray]:
        """Mostly relative to the organ in this very scan, since contrast differs between scans."""
        image = self._maps.evidence.target[self.box].astype(np.float32)
        probability, typical, (fine, middle, coarse) = (
            self._probability,
            self._typical,
            self._smooth,
        )
        yield from (
            typical,
            self._blur(typical, 1.2),
            self._blur(typical, 3),
            self._rank[self._denoised],
        )
        yield self._blur(typical * probability, 2) / (self._blur(typical, 2) + 1e-3)
        yield from (
            image,
            fine,
            fine - middle,
            fine - coarse,
            self._blur(np.abs(image - fine), 1.2),
        )
        yield from (values - self._median for values in (image, fine, middle, coarse))
        sure = probability**2
        yield fine - self._blur(fine * sure, 3) / (self._blur(sure, 3) + 1e-6)
        expected = self._maps.evidence.expected[self.box]
        yield from (expected, fine - expected)
        for channel in self._maps.evidence.further_channels:
            fine, middle = (self._blur(channel[self.box], sigma) for sigma in (0.7, 1.5))
            usual = (fine * sure).sum() / sure.sum()
            yield from (fine, fine - middle, fine - usual, middle - usual)

    def _rivals(self) -> Iterator[np.ndarray]:
        yield from (self._rival, self._blur(self._rival, 1.5))
        yield self._within_edges(self._rival, reach=4, contrast=6)

    def _edges(self, voxels: np.ndarray) -> Iterator[np.ndarray]:
        """Slopes and curvatures, and the profile across the organ's boundary."""
        points = np.stack(np.unravel_index(voxels, self.core.shape), axis=1, dtype=np.float32)
        normal = derivatives_at(self._blur(self._distance, 1.5), points)[:, :3]
        normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-6
        for image in self._smooth[:2]:
            slope, curvatures = np.hsplit(derivatives_at(image, points), [3])
            yield from (np.linalg.norm(slope, axis=1), (slope * normal).sum(axis=1), *curvatures.T)
        here = np.take(self._smooth[0], voxels)
        for step in (-4, -2, 2, 4):
            yield (
                values_at(self._smooth[0], points + np.float32(step / self._maps.aspect) * normal)
                - here
            )

    def _neighbours(self, voxels: np.ndarray) -> Iterator[np.ndarray]:
        """How close the two nearest other organs are, and which they are."""
        nearest = self._maps.nearest.entries[:, *self.box].reshape(3, -1).take(voxels, axis=1)
        for entries in without(self._organ, nearest):
            yield from (scores_of(entries), organs_of(entries))


def _histogram(intensities: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    counts = blur(np.bincount(intensities, weights, 256)[None, None], 2)[0, 0]
    return counts / max(counts.sum(), np.float32(1e-30))
