"""One library, moved and read-only, segments one scan in many guises beside several bad files."""

import json
import shutil
from types import SimpleNamespace

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from runs import atlasfuse, dice, read_table, result, voxels, write_table
from sample_files import PATIENT_ID, PATIENT_NAME, save_series

TURNED, FAR, SKEWED, DICOM = "007", "NA", 'é <b>it\'s "a".v1 $x', "series"
BAD = ["empty", "cut", "blank", "huge", "missing"]


def write_guises(folder, source):
    image = sitk.ReadImage(source)
    sitk.WriteImage(sitk.DICOMOrient(image, "AIL"), folder / f"{TURNED}.nrrd")
    far = sitk.Cast(image, sitk.sitkFloat32)
    far.SetOrigin((9000.3, -7000.1, 12345.6))
    sitk.WriteImage(far, folder / f"{FAR}.mha")
    nifti = nibabel.load(source)
    skew = np.eye(4)
    skew[0, 1] = skew[1, 2] = 5e-4
    skewed = nibabel.Nifti1Image(np.asanyarray(nifti.dataobj), skew @ nifti.affine)
    nibabel.save(skewed, folder / f"{SKEWED}.nii.gz")
    lps = sitk.DICOMOrient(image, "LPS")
    origins = [lps.TransformIndexToPhysicalPoint((0, 0, z)) for z in range(lps.GetDepth())]
    steps = [f"{step:.5f}" for step in lps.GetSpacing()[1::-1]]
    save_series(folder / DICOM, np.maximum(voxels(lps), -1024), origins, PixelSpacing=steps)
    return [folder / name for name in (f"{TURNED}.nrrd", f"{FAR}.mha", f"{SKEWED}.nii.gz")]


def write_bad_files(folder, source):
    (folder / "empty.nii").touch()
    (folder / "cut.nii.gz").write_bytes(source.read_bytes()[:5000])
    blank = nibabel.Nifti1Image(np.zeros((9, 9, 9), np.int16), np.eye(4))
    nibabel.save(blank, folder / "blank.nii")
    blank.header.set_data_shape((30000, 30000, 30000))
    (folder / "huge.nii").write_bytes(blank.header.binaryblock + bytes(1000))
    return [folder / (f"{name}.nii.gz" if name == "cut" else f"{name}.nii") for name in BAD]


def states(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


@pytest.fixture(scope="module")
def project(tmp_path_factory, subjects, preset):
    folder = tmp_path_factory.mktemp("segment") / 'Zoë\'s <b> "files" v1.2'
    scans, library, output = folder / "scans", folder / "moved", folder / "out {1}"
    scans.mkdir(parents=True)
    sheet = write_table(folder / "atlases.tsv", subjects[:3])
    atlasfuse("train", sheet, "-o", folder / "trained", "--preset", preset, "--cores", 1)
    library.mkdir()
    shutil.copytree(folder / "trained" / "store", library / "store")
    shutil.copy(folder / "trained" / "library.json", library)
    good = write_guises(scans, subjects[4]["image"])
    bad = write_bad_files(scans, subjects[4]["image"])
    for file in (*library.rglob("*.*"), *scans.glob("*.*")):
        file.chmod(0o444)
    before = states(library) | states(scans)

    def segment(*arguments, into=output, status=0):
        common = ["--atlases", library, "-o", into, "--method", "mv", "--cores", 1]
        return atlasfuse("segment", *arguments, *common, status=status)

    first = segment(*good, *bad, status=1)
    exports = ["dicom_seg", "rtstruct", "seg_nrrd", "posteriors"]
    second = segment(scans / DICOM, *(f"--export={kind}" for kind in exports))
    untouched = before == states(library) | states(scans)
    return SimpleNamespace(**locals())


def test_each_bad_scan_gets_one_message_and_the_others_finish(project):
    assert len(project.first.errors) == len(BAD)
    for file in project.bad:
        assert sum(str(file) in line for line in project.first.errors) == 1
    written = {file.name for file in (project.output / "segmentations" / "mv").iterdir()}
    assert written == {f"{name}.nii.gz" for name in (TURNED, FAR, SKEWED, DICOM)}


def test_every_guise_gets_the_same_good_labels(project, subjects):
    truth, reference = voxels(subjects[4]["labels"]), voxels(result(project.output, TURNED))
    assert dice(reference == 6, truth == 6) > 0.8
    skewed = nibabel.load(result(project.output, SKEWED))
    assert np.array_equal(skewed.affine, nibabel.load(project.good[2]).affine)
    others = [voxels(result(project.output, name)) for name in (FAR, DICOM)]
    others.append(np.asanyarray(nibabel.as_closest_canonical(skewed).dataobj).T[:, ::-1, ::-1])
    for other in others:
        assert min(dice(other == value, reference == value) for value in (1, 6)) >= 0.98


def test_a_further_scan_keeps_the_others_and_their_names(project):
    assert project.second.work["register_batch"] == project.second.work["prepare_image"] == 1
    rows = read_table(project.output / "tables" / "volumes.tsv")
    assert {row["subject"] for row in rows} == {TURNED, FAR, SKEWED, DICOM}
    page = (project.output / "report.html").read_text()
    assert "&lt;b&gt;it" in page and "<b>it" not in page


def test_inputs_and_library_are_not_written_to(project):
    assert project.untouched
    assert "prepare_labels" not in project.first.work


def test_exports_hold_the_labels_and_refer_to_the_series(project):
    folder, labels = project.output / "exports" / "mv", voxels(result(project.output, DICOM))
    segmentation = pydicom.dcmread(folder / f"{DICOM}.seg.dcm")
    assert segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.3.1"
    assert np.count_nonzero(segmentation.pixel_array) == np.count_nonzero(labels)
    structures = pydicom.dcmread(folder / f"{DICOM}.rtstruct.dcm").StructureSetROISequence
    assert [one.ROIName for one in structures] == ["liver", "spleen"]
    assert np.array_equal(voxels(folder / f"{DICOM}.seg.nrrd") > 0, labels > 0)
    posteriors = nibabel.load(folder / f"{DICOM}.posteriors.nii.gz").get_fdata()
    assert posteriors.shape[3] == 2 and posteriors.max() == pytest.approx(1)


def test_no_patient_reaches_a_log_a_table_or_the_report(project):
    texts = [project.second.text.encode()]
    texts += [
        file.read_bytes()
        for file in project.output.rglob("*")
        if file.is_file() and file.suffix != ".dcm"
    ]
    assert not any(word.encode() in text for word in (PATIENT_NAME, PATIENT_ID) for text in texts)


def test_a_replaced_scan_is_redone_and_a_spoiled_one_withdrawn(project, subjects, tmp_path):
    scan, output = tmp_path / "scan.nii.gz", tmp_path / "second_project"
    shutil.copy2(subjects[4]["image"], scan)
    project.segment(scan, into=output)
    assert np.array_equal(voxels(result(output, "scan")), voxels(result(project.output, TURNED)))
    shutil.copy2(subjects[3]["image"], scan)
    project.segment(scan, into=output)
    assert dice(voxels(result(output, "scan")) == 6, voxels(subjects[3]["labels"]) == 6) > 0.8

    scan.write_bytes(b"")
    project.segment(scan, subjects[4]["image"], into=output, status=1)
    assert not result(output, "scan").exists()


def test_adding_an_atlas_prepares_only_that_one(project, subjects, preset):
    library = project.folder / "trained"
    (library / "store" / "mine.npz").touch()
    write_table(project.sheet, subjects[:4])
    run = atlasfuse("train", project.sheet, "-o", library, "--preset", preset, "--cores", 1)
    assert [run.work[rule] for rule in ("prepare_image", "prepare_labels")] == [1, 1]
    assert "4 atlases" in run.text
    listed = json.loads((library / "library.json").read_text())["files"]
    stored = {str(file.relative_to(library)) for file in library.glob("store/**/*.npz")}
    assert stored == {*listed, "store/mine.npz"}
