"""The learned method: training, libraries, and that a target's labels teach it nothing."""

import gc

import numpy as np
import pytest
import SimpleITK as sitk
from runs import atlasfuse, dice, read_table, result, voxels, write_table, write_yaml
from threadpoolctl import threadpool_limits

from atlasfuse import Segmenter
from atlasfuse.core.atlases import WarpedAtlases
from atlasfuse.errors import InputError
from atlasfuse.formats.archive import load
from atlasfuse.refine.corrector import Corrector
from atlasfuse.runners.run import Run
from atlasfuse.settings import load_settings

BRIEF = {"effort": "quick"}


@pytest.fixture(scope="module")
def segmented(subjects, preset, tmp_path_factory):
    """The fifth phantom, by the default method, from a library of the other four."""
    folder = tmp_path_factory.mktemp("refined")
    sheet = write_table(folder / "four.tsv", subjects[:4])
    how = ["--preset", preset, "--config", write_yaml(folder / "brief.yaml", BRIEF)]
    training = atlasfuse("train", sheet, "-o", folder / "made", *how)
    library = folder / "library"
    library.mkdir()
    for name in ("library.json", "store"):
        (folder / "made" / name).rename(library / name)
    run = atlasfuse("segment", subjects[4]["image"], "--atlases", library, "-o", folder / "out")
    return folder, training, run


def test_a_moved_library_segments_without_training_again(subjects, segmented):
    folder, training, run = segmented
    assert "Expected Dice" in training.text
    log = next(folder.glob("made/logs/train_refine_refined/*.log")).read_text()
    assert "Training the network: 100% done" in log
    expected = read_table(folder / "made" / "tables" / "expected_dice.tsv")
    assert [row["organ"] for row in expected] == ["liver", "spleen"]
    assert training.work["train_refine_refined"] == run.work["refine_refined"] == 1
    assert "train_refine_refined" not in run.work
    assert load(next(folder.glob("library/store/train_corrector/*.npz")), Corrector).network
    found = voxels(result(folder / "out", subjects[4]["subject"], "refined"))
    true_dice = dice(found == 6, voxels(subjects[4]["labels"]) == 6)
    liver = read_table(folder / "out" / "tables" / "volumes.tsv")[0]
    assert true_dice > 0.85
    assert float(liver["confidence"]) == pytest.approx(true_dice, abs=0.08)


def test_the_api_learns_the_same_whatever_threads_blas_has(subjects, preset, segmented):
    pairs = [[sitk.ReadImage(row[key]) for key in ("image", "labels")] for row in subjects]
    with threadpool_limits(2, "blas"):
        ours = voxels(Segmenter(pairs[:4], preset, BRIEF).segment(pairs[4][0]))
    theirs = voxels(result(segmented[0] / "out", subjects[4]["subject"], "refined"))
    np.testing.assert_array_equal(ours, theirs)


def test_the_api_loads_a_library_and_trains_nothing(subjects, segmented, monkeypatch):
    monkeypatch.setattr("atlasfuse.refine.training.train_corrector", pytest.fail)
    segmenter = Segmenter.load(segmented[0] / "library")
    other = segmenter.segment(sitk.ReadImage(subjects[3]["image"]))
    assert dice(voxels(other) == 6, voxels(subjects[3]["labels"]) == 6) > 0.85
    ours = voxels(segmenter.segment(sitk.ReadImage(subjects[4]["image"])))
    theirs = voxels(result(segmented[0] / "out", subjects[4]["subject"], "refined"))
    np.testing.assert_array_equal(ours, theirs)


def test_a_scan_s_arrays_do_not_wait_for_the_garbage_collector(subjects, segmented):
    def held():
        return sum(type(one) is WarpedAtlases for one in gc.get_objects())

    segmenter = Segmenter.load(segmented[0] / "library")
    gc.disable()
    try:
        before = held()
        segmenter.segment(sitk.ReadImage(subjects[4]["image"]), "jlf")
        assert held() == before
    finally:
        gc.enable()


def test_one_atlas_and_unlabelled_scans_make_a_library_without_a_confidence(
    subjects, preset, tmp_path
):
    (tmp_path / "broken.nii").write_text("no scan")
    unlabelled = [{**row, "labels": ""} for row in subjects[1:4]]
    unlabelled[2]["image"] = tmp_path / "broken.nii"
    sheet, library = (
        write_table(tmp_path / "s.tsv", [subjects[0], *unlabelled]),
        tmp_path / "library",
    )
    training = atlasfuse("train", sheet, "-o", library, "--preset", preset, "--effort", "quick")
    assert "cannot be estimated" in training.text and "Expected Dice" not in training.text
    assert f"The unlabelled scan {subjects[3]['subject']} is not used" in training.text
    assert training.work["fuse_jlf"] == 2
    # A scan that the library has learned from, without its labels, is a new scan like any other.
    run = atlasfuse("segment", subjects[1]["image"], "--atlases", library, "-o", tmp_path / "out")
    assert "train_refine_refined" not in run.work and "cannot be estimated" in run.text
    found = voxels(result(tmp_path / "out", subjects[1]["subject"], "refined"))
    assert dice(found == 6, voxels(subjects[1]["labels"]) == 6) > 0.8
    volumes = read_table(tmp_path / "out" / "tables" / "volumes.tsv")
    assert [row["confidence"] for row in volumes] == ["NA", "NA"]


def test_the_old_setting_says_what_replaces_it():
    with pytest.raises(InputError, match="network_patches has been replaced by effort"):
        load_settings({"steps": {"refine": {"correct": {"network_patches": 400}}}})


def test_nothing_that_a_target_depends_on_reads_its_labels(subjects, preset, tmp_path):
    config = {"preset": str(preset), "output": str(tmp_path)}
    plan = Run({**config, "subjects": str(write_table(tmp_path / "s.tsv", subjects))}, 1).plan
    assert len(plan.targets) == 5
    for method in plan.methods:
        for name, chain in plan.targets.items():
            tasks = plan.automatic(method, chain).upstream(lambda task: False)
            read = {task.arguments.get("labels") for task in tasks} - {None}
            assert read == {str(row["labels"]) for row in subjects if row["subject"] != name}
