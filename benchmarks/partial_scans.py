"""What a scan loses when it holds only 30 slices. The library must not hold the subject.

python benchmarks/partial_scans.py LIBRARY IMAGE LABELS FOLDER

The cuts lie at the top of the labels, at their middle, and at the bottom of the scan. Each is
scored beside the same slices of the whole scan's result.
"""

import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np

SLICES = 30

library, image_file, labels_file, folder = map(Path, sys.argv[1:])
image, truth = nibabel.load(image_file), np.asarray(nibabel.load(labels_file).dataobj)
levels = np.flatnonzero(truth.any(axis=(0, 1)))
starts = {"top": levels[-1] + 1 - SLICES, "middle": int(levels.mean()) - SLICES // 2, "bottom": 0}
cuts = {name: slice(start, start + SLICES) for name, start in starts.items()}
folder.mkdir(parents=True, exist_ok=True)
for name, cut in {"whole": slice(None), **cuts}.items():
    nibabel.save(image.slicer[:, :, cut], folder / f"{name}.nii")
command = [Path(sys.executable).with_name("atlasfuse"), "segment", *folder.glob("*.nii")]
subprocess.run([*command, "--atlases", library, "-o", folder / "out"], check=True)


def found_in(name: str) -> np.ndarray:
    return np.asarray(nibabel.load(next(folder.glob(f"out/segmentations/*/{name}.nii.gz"))).dataobj)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * (first & second).sum() / (first.sum() + second.sum())


print("cut\tlabel\tvoxels\tdice_in_cut\tdice_in_whole")
for name, cut in cuts.items():
    alone, within, true = found_in(name), found_in("whole")[:, :, cut], truth[:, :, cut]
    for value in np.union1d(np.unique(true), np.unique(alone))[1:]:
        mask = true == value
        scores = [dice(found == value, mask) if mask.any() else np.nan for found in (alone, within)]
        print(f"{name}\t{value}\t{mask.sum()}\t{scores[0]:.3f}\t{scores[1]:.3f}")
