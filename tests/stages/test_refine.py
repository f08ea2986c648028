import weakref
from copy import deepcopy
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
from balls import CENTRES, GRID, ball, fused, scan, train
from scipy import ndimage, stats
from stacks import dice

from atlasfuse.core.geometry import Volume, box_shape
from atlasfuse.core.labels import Labels
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.refine import calibration
from atlasfuse.refine.audit import Audit, audit_atlas, doubts, expected_dice
from atlasfuse.refine.corrector import correct, correct_atlas
from atlasfuse.refine.decision import blend
from atlasfuse.refine.derivatives import derivatives_at
from atlasfuse.refine.forest import apply_forest, draw_examples, train_forest
from atlasfuse.refine.leaders import Leaders, organs_of, scores_of, without
from atlasfuse.refine.maps import FARTHEST, distance_to, smooth_within_edges
from atlasfuse.refine.pieces import organs_in_pieces, without_strays
from atlasfuse.refine.trees import fit_trees


def test_a_large_library_is_not_held_whole():
    first, labels = scan(0)
    drawn, features = draw_examples(first.evidence, labels), []

    def library():
        for _ in range(150):
            examples = deepcopy(drawn)
            features.append(weakref.ref(examples[1].features))
            yield examples
        assert sum(held() is not None for held in features) <= 2

    forest, (new, truth) = train_forest(library(), [0, 1, 2] * 50), scan(9)
    assert len(features) == 150
    assert dice(apply_forest(forest, new.evidence).labels() == 1, truth.data == 1) > 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("aspect", [(1, 1, 1), (3, 1, 1)])
def test_distances_match_scipy(seed, aspect):
    mask = np.random.default_rng(seed).random((1 + 7 * seed, 30, 9)) < 0.004
    mask[0, 0, 0] = True
    expected = np.minimum(ndimage.distance_transform_edt(~mask, aspect), FARTHEST)
    np.testing.assert_allclose(distance_to(mask, np.array(aspect)), expected, rtol=1e-6)


def test_smoothing_stops_at_an_edge():
    image, values = np.zeros((2, 1, 20, 20))
    image[..., 10:], values[0, 10, 8] = 100, 1
    smooth = smooth_within_edges(values, image.astype(np.uint8), reach=np.full(3, 4), contrast=6)
    assert smooth[0, 7, 5] > 1e-3 and smooth[..., 10:].max() < 1e-9


def test_derivatives_of_a_quadric():
    hessian = np.array([[2.0, 0.5, -1], [0.5, -3, 0.25], [-1, 0.25, 1]])
    points = np.moveaxis(np.indices((5, 5, 5)), 0, -1)
    values = np.float32(0.5 * np.einsum("...i,ij,...j", points, hessian, points))
    found = derivatives_at(values, np.array([[1, 2, 3]], np.float32))[0]
    expected = [*(2 * hessian @ [1, 2, 3]), *np.linalg.eigvalsh(hessian)[::-1], 2]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_stored_trees_predict_as_lightgbm_does(monkeypatch):
    random = np.random.default_rng(0)
    features = random.normal(size=(5, 1001)).astype(np.float32)
    features[0] = np.rint(features[0])
    truth = features[0] * features[1] + features[2] > random.normal(size=1001)
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm, "train", lambda *given: boosters.append(train(*given)) or boosters[0]
    )
    ours = fit_trees(features, truth, 20, num_leaves=9).log_odds(features)
    np.testing.assert_allclose(ours, boosters[0].predict(features.T, raw_score=True), atol=1e-5)


def test_the_trees_mend_a_new_scan():
    new, truth = scan(9)
    labels = correct(new, train([scan(seed) for seed in range(6)])).labels()
    for organ in CENTRES:
        assert dice(new.evidence.fusion.labels() == organ, truth.data == organ) < 0.8
        assert dice(labels == organ, truth.data == organ) > 0.95


def test_the_trees_see_a_further_channel():
    def hidden(seed):
        one, truth = scan(seed)
        image = np.stack([np.full(GRID.shape, 100, np.uint8), one.image.data], axis=-1)
        return fused(image, one.evidence.fusion.organs), truth

    new, truth = hidden(9)
    labels = correct(new, train([hidden(seed) for seed in range(3)])).labels()
    assert dice(labels == 1, truth.data == 1) > 0.95


def test_an_atlas_is_corrected_without_its_own_labels():
    first, truth = scan(0)
    spoiled = Volume(np.roll(truth.data, 5, axis=1), GRID.affine)
    results = [
        correct_atlas(first.evidence, train([(first, labels), scan(1), scan(2)]).forest, part=0)
        for labels in (truth, spoiled)
    ]
    np.testing.assert_array_equal(*(result.organs[1].values for result in results))


def test_an_organ_that_is_not_drawn_teaches_the_trees_nothing_and_an_absent_one_does():
    one, truth = scan(0)
    only_first = np.uint8(truth.data == 1)
    assert list(draw_examples(one.evidence, Labels(only_first, GRID.affine))) == [1]
    taught = draw_examples(one.evidence, Labels(only_first, GRID.affine, absent=(2,)))[2].truth
    assert taught.size and not taught.any()


def test_confidence_ranks_the_true_dice():
    def blind(seed):
        """With nothing to see, only the estimate's sharpness tells how far off it is."""
        error = 0.5 + seed % 5
        one, truth = scan(seed, error)
        organs = {
            organ: OrganMap(
                GRID.whole, ndimage.gaussian_filter(found.within(GRID.whole), error / 2)
            )
            for organ, found in one.evidence.fusion.organs.items()
        }
        return fused(np.full(GRID.shape, 100, np.uint8), organs), truth

    corrector = train([blind(seed) for seed in range(30)])
    new = [blind(seed) for seed in range(30, 40)]
    results = [correct(one, corrector) for one, _ in new]
    estimated = [result.confidence[1] for result in results]
    true = [dice(r.labels() == 1, t.data == 1) for r, (_, t) in zip(results, new, strict=True)]
    assert stats.spearmanr(estimated, true).statistic > 0.9
    assert np.abs(np.subtract(estimated, true)).mean() < 0.08
    lost = fused(new[0][0].image.data, {1: new[0][0].evidence.fusion.organs[1]})
    assert correct(lost, corrector).confidence[2] == 0


def as_map(mask):
    return OrganMap(GRID.whole, np.float32(mask))


def test_a_stray_piece_goes_unless_the_atlases_have_it_too():
    main, stray = ball(CENTRES[1], 7), ball(CENTRES[2], 4)
    assert organs_in_pieces(np.uint8(main)) == set()
    assert organs_in_pieces(np.uint8(main | stray)) == {1}
    for prior, kept in ((None, main), (as_map(main), main), (as_map(main | stray), main | stray)):
        found = without_strays(as_map(main | stray), prior)
        np.testing.assert_array_equal(found.within(GRID.whole), kept)


def test_the_network_overrules_atlases_that_lie_elsewhere():
    here, elsewhere, smaller = ball(CENTRES[1], 6), ball(CENTRES[2], 6), ball(CENTRES[1], 5)
    found = Posterior(GRID, {1: as_map(here), 2: as_map(here)}, joint=True)
    by_atlases = Posterior(GRID, {1: as_map(elsewhere), 2: as_map(smaller), 3: as_map(here)}, True)
    result = blend(found, by_atlases, 0.6, dict.fromkeys([1, 2, 3], here.sum()))
    assert result.agreement == pytest.approx({1: 0, 2: dice(here, smaller), 3: 0})
    for organ, expected in {1: here, 2: 0.6 * here + 0.4 * smaller, 3: 0.4 * here}.items():
        np.testing.assert_allclose(result.organs[organ].within(GRID.whole), expected, atol=1e-6)


def test_the_expected_dice_counts_what_the_network_mends():
    audits = [Audit({1: own}, {1: 1}, np.zeros(3), error_share=0.5) for own in (0.7, 0.9)]
    assert expected_dice(audits, 2) == pytest.approx({1: 0.9})


def test_bad_atlases_are_named():
    one, truth = scan(0, error=0)
    labels = {
        **{f"good{number}": truth.data for number in range(4)},
        "swapped": np.array([0, 2, 1], np.uint8)[truth.data],
        "lacking": np.uint8(truth.data == 1),
        "shifted": np.roll(truth.data, 3, axis=0),
    }
    audits = {
        name: audit_atlas(one.evidence.fusion, Volume(values, GRID.affine))
        for name, values in labels.items()
    }
    found = doubts(audits, ["left", "right"], spacing=2)
    assert {name for name, _ in found} == {"swapped", "lacking", "shifted"}
    assert ("swapped", "its left lies where the others put right: are they swapped?") in found
    assert ("lacking", "has no right") in found
    assert ("shifted", "its labels seem shifted by 6 mm") in found


def test_an_audit_is_of_whole_organs_and_respects_what_is_known_to_be_absent():
    affine, whole = np.eye(4), (slice(0, 1), slice(0, 1), slice(0, 8))
    found = np.array([[[1, 1, 1, 2, 0, 0, 3, 3]]])
    maps = {part: OrganMap(whole, np.float32(found == part)) for part in (1, 2, 3)}
    result = Posterior(Volume(found, affine).grid, maps, joint=True)
    # The core, part 2, lies inside the shell.
    organs, drawn = [[1, 2], [2], [3]], np.array([[[1, 1, 2, 2, 0, 0, 0, 0]]], np.uint8)
    audits = {
        "whole": audit_atlas(result, Volume(found.astype(np.uint8), affine), organs),
        "operated": audit_atlas(result, Labels(drawn, affine, absent=(3,)), organs),
        "undrawn": audit_atlas(result, Labels(drawn, affine), organs),
    }
    assert audits["operated"].dice == pytest.approx({1: 1, 2: 2 / 3})
    assert doubts(audits, ["shell", "core", "gland"], spacing=1) == [("undrawn", "has no gland")]


@pytest.mark.parametrize("seed", range(3))
def test_the_leaders_among_the_others_match_a_sort(seed):
    random, shape = np.random.default_rng(seed), (5, 6, 7)
    leaders, scores = Leaders(3, shape), np.zeros((7, *shape), int)
    for organ in random.permutation(range(1, 7)):
        box = tuple(slice(random.integers(2), size - random.integers(3)) for size in shape)
        # Each organ's scores differ from all others', and some are 0.
        scores[organ][box] = random.integers(0, 4, box_shape(box)) * (16000 + organ)
        leaders.enter(organ, box, scores[organ][box])
    for organ in range(1, 7):
        others = scores * (np.arange(7) != organ)[:, None, None, None]
        order = np.argsort(-others, axis=0)[:2]
        best, found = np.take_along_axis(others, order, 0), without(organ, leaders.entries)
        np.testing.assert_array_equal(scores_of(found), best)
        np.testing.assert_array_equal(organs_of(found), order * (best > 0))


@pytest.mark.parametrize(("enough", "share", "tried"), [(200, 0.35, 3), (4, 0, 2)])
def test_a_network_that_gains_nothing_is_kept_only_after_a_small_trial(
    monkeypatch, enough, share, tried
):
    asked = []

    def as_fused(network, sight, evidence, bodies):
        asked.append(sight)
        return evidence.fusion

    monkeypatch.setattr(calibration, "by_network", as_fused)
    monkeypatch.setattr(calibration, "_ENOUGH_ORGANS", enough)
    network = SimpleNamespace(plan=SimpleNamespace(spins=False))
    assert calibration.calibrate(map(scan, range(3)), {}, 2, network, [])[0] == share
    assert len(asked) == tried
