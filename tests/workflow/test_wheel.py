"""The wheel, outside the checkout. It borrows only the other libraries from our environment."""

import os
import sys

from runs import BIN, atlasfuse, execute, read_table, result, voxels, write_table

from atlasfuse.bundle import ROOT


def test_the_wheel_segments_and_evaluates(subjects, preset, tmp_path):
    site, output = tmp_path / "site", tmp_path / "out"
    execute(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], 0, cwd=ROOT
    )
    (wheel,) = tmp_path.glob("*.whl")
    install = ["pip", "install", "--offline", "--no-deps", "--python", sys.executable]
    execute([BIN / "uv", *install, "--target", site, wheel], 0)
    installed = {"program": site / "bin" / "atlasfuse", "cwd": tmp_path}
    installed["env"] = {**os.environ, "PYTHONPATH": str(site)}
    sheet = write_table(tmp_path / "subjects.tsv", subjects[:2])
    options = ["--preset", preset, "--method", "mv", "--cores", 1, "-o", output]

    run = atlasfuse("evaluate", sheet, *options, **installed)
    assert str(site / "atlasfuse" / "bundled" / "Snakefile") in run.log
    assert len(read_table(output / "tables" / "metrics.tsv")) == 4
    atlasfuse("segment", subjects[4]["image"], "--atlases", sheet, *options, **installed)
    assert voxels(result(output, "phantom005")).any()
    environments = site / "atlasfuse" / "bundled" / "envs"
    assert (environments / "select.yaml").read_text() == (ROOT / "envs/select.yaml").read_text()
