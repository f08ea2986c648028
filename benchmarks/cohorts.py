"""Dice and cost of `refined` on every cohort, as a user gets them from `init`, `train`, `segment`.

python benchmarks/cohorts.py DATA FOLDER [--cohorts NAME ...] [--atlases 1 3 5 all] [--effort E]
                             [--folds 3]

DATA has a folder with a `subjects.tsv` for each cohort. Every third scan of a sheet, from the
first, is a target, and training never sees it. Of the others, an even sample are the atlases and
the rest are unlabelled. With `--folds 3`, every scan takes its turn as a target. A run that is
finished is kept in FOLDER, and not measured again.
"""

import argparse
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
from commands import run_atlasfuse

from atlasfuse.evaluate.metrics import score_organs
from atlasfuse.formats.structures import read_organs
from atlasfuse.intake.sheet import Row, read_sheet, write_sheet
from atlasfuse.settings import load_settings

# The others get the preset that `init` proposes.
PRESETS = {"abdomen": "abdomen_ct", "brain": "brain_parcels_mr"}
SMALL_COHORTS = ("heart", "hippocampus", "abdomen_mr", "parotid")
XU_SLAB = {"abdomen": ["liver", "spleen", "right_kidney", "left_kidney"]}
METHODS = ("jlf", "refined")


def split(sheet: Path, fold: int = 0) -> tuple[list[Row], list[Row]]:
    """The targets, and the scans that training may see."""
    rows = read_sheet(sheet)
    return rows[fold::3], [row for at, row in enumerate(rows) if at % 3 != fold]


def targets_of(run: Path, data: Path) -> list[Row]:
    """With their labels."""
    return split(data / run.name.partition("-")[0] / "subjects.tsv")[0]


def propose_preset(atlases: list[Row], folder: Path) -> str:
    for row in atlases:
        for kind, file in (("images", row.image), ("labels", row.labels)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            (folder / kind / f"{row.subject}.nii.gz").symlink_to(file)
    run_atlasfuse("init", folder)
    return str(folder / "preset.yaml")


def scores_of(
    method: str, targets: list[Row], output: Path, preset: str, slab: list[str]
) -> pd.DataFrame:
    """A result that was refused counts like any other."""
    anatomy, rows = load_settings({"preset": preset}).anatomy, []
    for row in targets:
        (file,) = output.glob(f"*/{method}/{row.subject}.nii.gz")
        found, truth = (read_organs(one, row.image, anatomy).numbers for one in (file, row.labels))
        scores = score_organs(found, truth, anatomy, 1, slab)
        rows += [{"subject": row.subject, **score} for score in scores]
    return pd.DataFrame(rows)


def measure(sheet: Path, fold: int, count: str, effort: str, folder: Path) -> dict[str, float]:
    """The sizes and costs. The scores go to a file for each method."""
    cohort, (targets, others) = sheet.parent.name, split(sheet, fold)
    size = len(others) if count == "all" else int(count)
    atlases = [others[(2 * at + 1) * len(others) // (2 * size)] for at in range(size)]
    unlabelled = [replace(row, labels=None) for row in others if row not in atlases]
    preset = PRESETS.get(cohort) or propose_preset(atlases, folder / "cohort")
    write_sheet(folder / "training.tsv", [*atlases, *unlabelled])
    write_sheet(folder / "targets.tsv", [replace(row, labels=None) for row in targets])
    library, output, one_core = folder / "library", folder / "out", ("--cores", 1)
    settings = ("--preset", preset, "--effort", effort)
    training = run_atlasfuse("train", folder / "training.tsv", "-o", library, *settings, *one_core)
    how = ("--atlases", library, "-o", output, *one_core, *(f"--method={one}" for one in METHODS))
    segmenting = run_atlasfuse("segment", folder / "targets.tsv", *how, may_fail=True)
    for method in METHODS:
        scores = scores_of(method, targets, output, preset, XU_SLAB.get(cohort, []))
        scores.to_csv(folder / f"{method}.tsv", sep="\t", index=False)
    return {
        "atlases": len(atlases),
        "unlabelled": len(unlabelled),
        "train_cpu_min": training.cpu_s / 60,
        "scan_cpu_s": segmenting.cpu_s / len(targets),
        "peak_gb": max(training.peak_mb, segmenting.peak_mb) / 1024,
    }


def summary(folders: list[Path]) -> dict[str, float]:
    """The scores of all folds' targets together, and the largest of their sizes and costs."""
    runs = pd.DataFrame(json.loads((folder / "row.json").read_text()) for folder in folders)
    row = runs.max().to_dict()
    for method in METHODS:
        scores = pd.concat(pd.read_csv(folder / f"{method}.tsv", sep="\t") for folder in folders)
        row[method] = scores.groupby("organ")["dsc"].mean().mean()
    return row | {"worst": scores.groupby("subject")["dsc"].mean().min()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cohorts", nargs="+", default=[*SMALL_COHORTS, *PRESETS])
    parser.add_argument("--atlases", nargs="+", help="default: a curve for each small cohort")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--folds", type=int, choices=(1, 2, 3), default=1)
    given, table = parser.parse_args(), []
    for cohort in given.cohorts:
        curve = ["1", "3", "5", "all"] if cohort in SMALL_COHORTS else ["all"]
        for count in given.atlases or curve:
            name = given.folder.absolute() / f"{cohort}-{count}-{given.effort}"
            folders = [name, *(Path(f"{name}-fold{fold}") for fold in range(1, given.folds))]
            for fold, folder in enumerate(folders):
                if not (kept := folder / "row.json").exists():
                    # The CPU time of a run that was resumed would be too low.
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir(parents=True)
                    sheet = given.data.absolute() / cohort / "subjects.tsv"
                    kept.write_text(json.dumps(measure(sheet, fold, count, given.effort, folder)))
            table.append({"cohort": cohort, **summary(folders)})
    print(pd.DataFrame(table).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
