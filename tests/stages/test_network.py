"""The network: what it is shown, what it is told, and that its training can be repeated."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from balls import CENTRES, GRID, fused, scan, train
from scipy import ndimage
from stacks import dice
from torch.utils._python_dispatch import TorchDispatchMode

from atlasfuse.core.geometry import Volume, scaling
from atlasfuse.core.posterior import OrganMap, Posterior
from atlasfuse.core.rotations import rotation_about
from atlasfuse.formats.archive import load, save
from atlasfuse.refine.corrector import Corrector, correct
from atlasfuse.refine.fused import sight_of_lone_atlas
from atlasfuse.refine.network import optimizer
from atlasfuse.refine.network.inference import predict
from atlasfuse.refine.network.loss import patch_loss
from atlasfuse.refine.network.patches import PatchSource, draw_patches
from atlasfuse.refine.network.plan import Network, plan_network, view_grid
from atlasfuse.refine.network.sampling import slices_at
from atlasfuse.refine.network.scans import Lesson, Pose, Prior
from atlasfuse.refine.network.training import train_network
from atlasfuse.refine.network.unet import build, to_arrays
from atlasfuse.steps.checkpoints import resumable


def lesson(seed, **more):
    one, truth = scan(seed)
    return Lesson(one.sight(), truth.data, **more)


def small_plan(lessons, organ_count=2, **changes):
    plan = plan_network(lessons, [], organ_count, 1)
    return replace(plan, **{"widths": (8, 16), "side": 16, "steps": 12, **changes})


def test_the_optimizer_never_emulates_bfloat16(monkeypatch):
    """It would still learn, in three times the time."""
    kinds = set()

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            kinds.add(getattr(result, "dtype", None))
            return result

    monkeypatch.setattr(optimizer, "has_bfloat16", lambda: False)
    model = build(small_plan([lesson(0)]))
    with Watching():
        optimizer.Optimizer(model).step([torch.ones_like(one) for one in model.parameters()], 1)
    assert torch.float32 in kinds and torch.bfloat16 not in kinds


def test_slices_match_scipy():
    random = np.random.default_rng(0)
    image = Volume(random.integers(1, 256, (9, 10, 11, 2), np.uint8), scaling([2, 1, 1]))
    at = random.uniform(2, 6, (3, 50)).astype(np.float32)
    levels = np.tile(np.arange(256, dtype=np.float32), (2, 1))
    found = slices_at(image, at, np.array([[0, 0, 0], [3, 0, 0]]), levels)
    expected = [
        ndimage.map_coordinates(np.float32(channel.data), at + np.c_[[step, 0, 0]], order=1)
        for channel in image.channels
        for step in (0, 1.5)
    ]
    np.testing.assert_allclose(found.T, expected, atol=0.501)


def test_the_prior_keeps_the_two_likeliest_organs():
    shares = np.random.default_rng(0).dirichlet([1] * 4, GRID.shape).astype(np.float32)
    organs = {300 + at: OrganMap(GRID.whole, shares[..., at]) for at in range(4)}
    prior = Prior.of([Posterior(GRID, organs, joint=True)])
    kept = np.take_along_axis(shares, prior.organs - 300, axis=-1)
    np.testing.assert_allclose(kept, np.sort(shares)[..., :1:-1], atol=0.01)
    np.testing.assert_allclose((prior.weights / 255) ** 2, kept, atol=0.01)


def test_a_mirrored_patch_swaps_the_twins():
    """The second ball, which is the brighter, lies to the left."""
    one = lesson(0)
    plan = small_plan([one], views=1, side=48, twins=(0, 2, 1))
    patches = draw_patches([PatchSource(one, plan)] * 60, plan, np.random.default_rng(0))
    brighter = set()
    for image, candidates, truth in zip(
        patches.images, patches.candidates, patches.truth, strict=True
    ):
        organs = np.where(truth < 0, 0, candidates[truth]).reshape(48, 48)
        if {1, 2} <= set(organs.ravel()):
            assert np.nonzero(organs == 2)[1].mean() > np.nonzero(organs == 1)[1].mean()
            brighter.add(max((1, 2), key=lambda organ: image[organs == organ, 0].mean()))
    assert brighter == {1, 2}


@pytest.mark.parametrize(
    ("truth", "abstains", "hosts", "is_wrong"),
    [
        (0, False, False, True),
        (0, True, False, False),
        (1, True, False, True),
        (1, True, True, False),
    ],
)
def test_finding_an_organ_is_no_fault_where_it_may_be_undrawn(truth, abstains, hosts, is_wrong):
    logits = torch.tensor([0.0, 0, 30]).view(1, 3, 1).expand(4, 3, 1)
    flags = (torch.tensor([row] * 4) for row in ([False, False, abstains], [True, hosts, False]))
    loss = patch_loss(logits, torch.arange(3).expand(4, 3), torch.full((4, 1), truth), *flags, 2)
    assert (loss > 10) == is_wrong


def test_an_absent_organ_is_not_abstained_on():
    one = replace(lesson(0), labels=np.uint8(lesson(0).labels == 1))
    plan = small_plan([one])
    assert PatchSource(one, plan).abstains.tolist() == [False, False, True]
    assert not PatchSource(replace(one, absent=(2,)), plan).abstains.any()


def test_the_plan_follows_the_cohort():
    cubes = lesson(0)
    image = Volume(cubes.sight.image.data, scaling([1.5, 8, 1.5]))
    slices = replace(cubes, sight=replace(cubes.sight, image=image))
    assert plan_network([cubes], [], 2, 1).views == 3
    plan = plan_network([slices], [], 2, 1)
    assert (plan.views, plan.pixel, sorted(plan.offsets)) == (1, 1.5, [-16, -8, 0, 8, 16])
    assert view_grid(slices.sight, plan).spacing.tolist() == [8, 1.5, 1.5]
    few, many, quick = (
        plan_network([cubes] * count, [], 2, effort).steps
        for count, effort in ((3, 1), (20, 1), (20, 0.2))
    )
    assert few < many and quick == pytest.approx(many / 5, abs=1)


@pytest.mark.parametrize("views", [1, 3])
def test_a_turned_scan_gives_the_same_voxels(views):
    one, turn = lesson(0), np.eye(4)
    turn[:3, :3] = rotation_about(np.array([0, np.pi / 2, 0])) @ rotation_about(np.r_[np.pi, 0, 0])
    plan, sight = small_plan([one], views=views), one.sight
    network = Network(plan, to_arrays(build(plan).state_dict()))
    turned = replace(
        sight,
        image=Volume(sight.image.data, turn),
        prior=replace(sight.prior, affine=turn),
        pose=Pose(turn[:3, :3], 0),
    )
    first, second = (predict(network, each, GRID.whole).labels() for each in (sight, turned))
    assert first.any() and (first != second).mean() < 1e-3


def test_hundreds_of_organs_cost_what_a_slice_holds():
    labels = np.kron(np.arange(1, 397).reshape(6, 6, 11), np.ones((4, 4, 4))).astype(np.uint16)
    sight = sight_of_lone_atlas(lesson(0).sight.image, Volume(labels, GRID.affine))
    lessons = [Lesson(sight, labels, is_own_prior=True)]
    plan = small_plan(lessons, 396, steps=2)
    assert plan.candidates < 50
    network, _ = train_network(plan, lessons, [False])
    found = predict(network, sight, GRID.whole).labels()
    assert (found == labels)[found > 0].mean() > 0.95 and len(np.unique(found)) > 200
    # However sure it is of an organ everywhere, the organ's map stays near its prior.
    network.weights["organ_biases"][1] = 100
    assert 4**3 < predict(network, sight, GRID.whole).organs[1].values.size < 12**3


def test_training_repeats_with_more_threads_and_after_a_kill(tmp_path, monkeypatch, capsys):
    lessons, file = [lesson(0), lesson(1)], tmp_path / "checkpoint"
    course = small_plan(lessons), lessons, [False, True]
    whole = train_network(*course)

    def dying(done, *more):
        after_step(done, *more)
        if done == 7:
            raise KeyboardInterrupt

    monkeypatch.setenv("ATLASFUSE_THREADS", "2")
    with pytest.raises(KeyboardInterrupt), resumable(str(file)) as (resume, after_step):
        train_network(*course, resume=resume, after_step=dying)
    with resumable(str(file)) as (resume, after_step):
        resumed = train_network(*course, resume=resume, after_step=after_step)
    assert "resumed at step" in capsys.readouterr().out and not file.exists()
    for ours, theirs in zip(whole, resumed, strict=True):
        np.testing.assert_equal(ours.weights, theirs.weights)


def test_the_first_round_does_not_see_what_is_held_out():
    lessons = [lesson(0), lesson(1)]
    spoiled = [lessons[0], replace(lessons[1], labels=np.roll(lessons[1].labels, 5, axis=1))]
    plan = small_plan(lessons)
    (final, first), (other_final, other_first) = (
        train_network(plan, given, [False, True]) for given in (lessons, spoiled)
    )
    np.testing.assert_equal(first.weights, other_first.weights)
    assert not np.array_equal(final.weights["stem.weight"], other_final.weights["stem.weight"])


@pytest.fixture(scope="module")
def from_one_atlas():
    return train([scan(0)], [scan(seed)[0] for seed in (1, 2)], effort=0.8)


def test_one_atlas_is_enough_but_gives_no_confidence(from_one_atlas, tmp_path):
    save(tmp_path / "corrector.npz", from_one_atlas)
    new, truth = scan(9)
    result = correct(new, load(tmp_path / "corrector.npz", Corrector))
    for organ in CENTRES:
        before, after = (one.labels(GRID) == organ for one in (new.evidence.fusion, result))
        assert dice(after, truth.data == organ) > dice(before, truth.data == organ) + 0.1
        assert 0.6 < result.agreement[organ] < 0.9
    assert result.confidence == {}


def test_an_organ_that_the_atlases_missed_is_found(from_one_atlas):
    new, truth = scan(9)
    missed = fused(new.image.data, {1: new.evidence.fusion.organs[1]})
    result = correct(missed, from_one_atlas)
    assert dice(result.labels(GRID) == 2, truth.data == 2) > 0.8
    assert result.agreement[2] == 0


def test_a_warm_start_is_short_and_keeps_what_was_learned(from_one_atlas):
    updated = train([scan(0), scan(3)], effort=0.8, earlier=from_one_atlas)
    before, after = from_one_atlas.network, updated.network
    assert after.plan.steps < before.plan.steps / 3
    assert not np.array_equal(after.weights["stem.weight"], before.weights["stem.weight"])
    new, truth = scan(9)
    earlier, later = (correct(new, one).labels(GRID) == 1 for one in (from_one_atlas, updated))
    assert dice(later, truth.data == 1) > dice(earlier, truth.data == 1) - 0.02


def test_only_the_network_itself_imports_pytorch():
    code = "import sys, atlasfuse.api, atlasfuse.steps.refine; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
