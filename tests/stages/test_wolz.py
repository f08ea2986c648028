from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from stacks import dice, noisy_stack, stack

from atlasfuse.core.atlases import NO_DATA
from atlasfuse.fuse.votes import majority_vote
from atlasfuse.fuse.wolz import decaying_weights, wolz_fusion


def plain_nonlocal_means(atlases, organ, bandwidth, patch=2, search=2):
    deep = np.array([atlases.grid.shape[0] > 1, 1, 1])
    halo = (patch + search) * deep
    inner = tuple(slice(h, h + size) for h, size in zip(halo, atlases.grid.shape, strict=True))
    target, *padded = (
        np.pad(one.astype(float), [(h, h) for h in halo], "edge")
        for one in (atlases.target, *atlases.images, *atlases.labels)
    )
    images, labels = np.split(np.array(padded), 2)
    window = np.ones((1, *(2 * patch * deep + 1)))
    has_data = atlases.images != NO_DATA

    def distances(moved):
        return ndimage.correlate((moved - target) ** 2, window)[:, *inner]

    width = bandwidth * np.where(has_data, distances(images), np.inf).min(axis=0) + window.size
    votes = total = 0
    for step in np.ndindex(*(2 * search * deep + 1)):
        image, label = (np.roll(one, step - search * deep, (1, 2, 3)) for one in (images, labels))
        weights = np.exp(-distances(image) / width) * has_data * (image != NO_DATA)[:, *inner]
        weights *= atlases.knows[:, organ, None, None, None]
        votes += (weights * (label[:, *inner] == organ)).sum(axis=0)
        total += weights.sum(axis=0)
    return votes / total


@pytest.mark.parametrize("shape", [(14, 16, 24), (1, 30, 30)])
def test_matches_plain_nonlocal_means_with_abstaining_atlases(shape):
    atlases, _ = noisy_stack(0, shape, count=4)
    images, labels = atlases.images.copy(), atlases.labels.copy()
    images[0, :, :7] = NO_DATA
    labels[1][labels[1] == 2] = 0
    atlases = stack(labels, images, atlases.target)
    fused = wolz_fusion(atlases, patch_radius=2, search_radius=2, bandwidth=1.0)
    for organ, votes in majority_vote(atlases).organs.items():
        shares = votes.within(atlases.grid.whole)
        disputed = (shares > 0) & (shares < 1)
        found = fused.organs[organ].within(atlases.grid.whole)
        assert disputed.sum() > 5
        expected = plain_nonlocal_means(atlases, organ, 1.0)
        np.testing.assert_allclose(found[disputed], expected[disputed], atol=2e-3)


def test_about_ten_atlases_carry_the_weight():
    differences = np.random.default_rng(0).uniform(100, 900, 30)
    weights = decaying_weights(differences, 10)
    assert weights.sum() ** 2 / (weights**2).sum() == pytest.approx(10, abs=0.01)
    assert np.corrcoef(np.log(weights), differences)[0, 1] == pytest.approx(-1)


def test_unlike_atlases_are_dropped():
    atlases, _ = noisy_stack(1, count=5)
    images = atlases.images.copy()
    images[3:] = 256 - images[3:].astype(int)
    fused = wolz_fusion(replace(atlases, images=images), most_atlases=3)
    expected = wolz_fusion(stack(atlases.labels[:3], images[:3], atlases.target))
    np.testing.assert_array_equal(fused.labels(), expected.labels())


def test_beats_the_majority_vote():
    atlases, truth = noisy_stack(2, misalignment=4.0)
    voted, fused = majority_vote(atlases).labels(), wolz_fusion(atlases).labels()
    assert dice(fused == 1, truth == 1) > dice(voted == 1, truth == 1) + 0.02
